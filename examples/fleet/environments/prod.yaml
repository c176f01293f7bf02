stacks:
  "1.29": 1.29-r1
  "1.30": 1.30-r1
facts:
  acme_server: https://acme-v02.api.letsencrypt.org/directory
addons:
  cert-manager:
    values:
      replicaCount: 2
