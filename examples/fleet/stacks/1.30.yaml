extends: base
addons:
  cert-manager:
    version: v1.16.5  # staging and prod are still on v1.15.5
  metrics-server:
    version: 3.12.2
