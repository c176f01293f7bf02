facts:
  acme_server: https://acme-staging-v02.api.letsencrypt.org/directory
  ingress_class: alb
addons:
  cert-manager:
    resources:
      # Applied after the chart, which brings the ClusterIssuer kind.
      issuer:
        file: files/cluster-issuer.yaml
