addons:
  cert-manager:
    values:
      podLabels:
        cost-center: payments
