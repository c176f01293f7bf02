extends: base
addons:
  cert-manager:
    version: v1.14.7
  metrics-server:
    version: 3.12.1
