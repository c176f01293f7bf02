# What the stacks of all Kubernetes minors share.
extends: builtin
addons:
  cert-manager:
    enabled: true
  metrics-server:
    enabled: true
