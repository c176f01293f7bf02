addons:
  cert-manager:
    values:
      global:
        logLevel: 4
