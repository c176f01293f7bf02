kubernetesVersion: "1.30"
environment: dev
facts:
  type_code: kind
  ingress_class: traefik
addons:
  traefik:
    enabled: true
