apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata:
  name: letsencrypt
spec:
  acme:
    server: ${{ cluster.facts.acme_server }}
    email: platform+${{ cluster.name }}@example.com
    privateKeySecretRef:
      name: letsencrypt-account
    solvers:
      - http01:
          ingress:
            ingressClassName: ${{ cluster.facts.ingress_class }}
