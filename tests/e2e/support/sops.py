"""A Secret that sops encrypted with age, and the key for it. The key was made for this file, and guards nothing."""

AGE_KEY = "AGE-SECRET-KEY-1WUEDCWW46YSKZPZL4RG9N59WMRTQTQGLP07UC6XLKCYV06L6M4DQZYXTVP"
# Its `password` is "opened".
ENCRYPTED_SECRET = """\
apiVersion: v1
kind: Secret
metadata:
    name: sealed
stringData:
    password: ENC[AES256_GCM,data:hyqU18e6,iv:13dtVpV1Ln4T9jpZf0/jvPxprFuVvDrzBS8kOE6LcBA=,tag:1IbQET2+CNvfgIZqmbPhRQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBHME5Hb1g5MG1HNFEvelpO
            SHpUVmw5aFJHSENjZ3VuYkRxV0VDNXN0dUJnCmpvWnoxRElSektPejcrUm5xNjBS
            OEI4TzlPcnpYZ09RaGEwZFBuOEJYemsKLS0tIG9BSWZvalRpdkppV0hSemh1UExB
            d1FGeWptSDFBd0tqMEN5U0VHYjZQZ2cKoeClmYKH/VEPXO0Ih/mBBze+o4EeB9BD
            eUYy9OK9wrTpFVXlfBPrNppPwDYvU47kG/wqanq3oslLSO+fhS+8+w==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1nq6xed3gnq3andgz9y60anre23vr02mn4sshmh23kc5w7yz73vesmt7nlv
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-26T10:40:35Z"
    mac: ENC[AES256_GCM,data:+U04AdeMPHyN0RYUPLgZiG3QXOLIsk4SA3zFZlLXXpZSmT4XLcrhjt25QztbySIIa9NPHR2Iw9QzZzC1ZqFizRKU29sX44+hGVtINVP3wiexJ/g1mtj3whcbzddJT5iZnNzfhG4eF2byFCgp6zCZ9yL/a2xlioAJFU9scgSx8wQ=,iv:XAiAUeEhVHpww5Qo/bP2Rhl8IBuIfRh0+YAFgnfxjhk=,tag:CxEPDcrZZ1xXK3qDUo+q/Q==,type:str]
    version: 3.13.1
"""
