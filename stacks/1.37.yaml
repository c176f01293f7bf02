# The built-in stack for Kubernetes 1.37. Its chart versions never change once released.
extends: base
addons:
  argo-cd:
    version: "10.18.3"
    requires: {kubernetes: ">=1.34 <=1.37"}
  argo-rollouts:
    version: "2.41.0"
    requires: {kubernetes: ">=1.31 <=1.37"}
    variants:
      - when: {version: "2.41.0", kubernetes: ">=1.35"}
        warning: >-
          Upstream tests argo-rollouts chart 2.41.0 only up to Kubernetes 1.34.
  aws-ebs-csi-driver:
    version: "2.64.0"
    requires: {kubernetes: ">=1.17"}
  aws-efs-csi-driver:
    version: "4.4.1"
    requires: {kubernetes: ">=1.17"}
  aws-for-fluent-bit:
    version: "0.2.0"
  aws-load-balancer-controller:
    version: "3.5.0"
    requires: {kubernetes: ">=1.22"}
  cert-manager:
    version: "v1.21.3"
    requires: {kubernetes: ">=1.33 <=1.37"}
    variants:
      - when: {version: "v1.21.3", kubernetes: ">=1.37"}
        warning: >-
          Upstream tests cert-manager chart v1.21.3 only up to Kubernetes 1.36.
  cilium:
    version: "1.20.5"
    requires: {kubernetes: ">=1.33 <=1.37"}
    variants:
      - when: {version: "1.20.5", kubernetes: ">=1.37"}
        warning: >-
          Upstream tests cilium chart 1.20.5 only up to Kubernetes 1.36.
  cluster-autoscaler:
    version: "9.61.0"
    requires: {kubernetes: ">=1.37 <=1.37"}
    values:
      # The image's minor must be the cluster's.
      image: {tag: "v1.37.0"}
  crossplane:
    version: "2.3.4"
  external-dns:
    version: "1.21.1"
    requires: {kubernetes: ">=1.21"}
  external-secrets:
    version: "2.14.0"
    requires: {kubernetes: ">=1.37 <=1.37"}
  gatekeeper:
    version: "3.23.0"
  gpu-operator:
    version: "v26.7.3"
    requires: {kubernetes: ">=1.33 <=1.37"}
    values:
      # Argo CD runs delete hooks even for an addon that is kept, and this one would strip the nodes' labels.
      node-feature-discovery: {postDeleteCleanup: false}
    variants:
      - when: {version: "v26.7.3", kubernetes: ">=1.37"}
        warning: >-
          Upstream lists gpu-operator v26.7.0 only up to Kubernetes 1.36, and chart v26.7.3 is not known to go further.
  ingress-nginx:
    version: "4.15.1"
    requires: {kubernetes: ">=1.31 <=1.37"}
    variants:
      - when: {version: "4.15.1", kubernetes: ">=1.36"}
        warning: >-
          ingress-nginx is retired and has had no security fixes since March 2026, and no release was tested on
          Kubernetes 1.36 or later. Move to another controller, such as traefik.
  karpenter:
    version: "1.15.2"
    requires: {kubernetes: ">=1.31 <=1.37"}
  keda:
    version: "2.21.0"
    requires: {kubernetes: ">=1.34 <=1.37"}
    variants:
      - when: {version: "2.21.0", kubernetes: ">=1.37"}
        warning: >-
          Upstream tests keda chart 2.21.0 only up to Kubernetes 1.36.
  kube-prometheus-stack:
    version: "88.5.3"
    requires: {kubernetes: ">=1.25"}
  kyverno:
    version: "3.9.2"
    requires: {kubernetes: ">=1.33 <=1.37"}
    variants:
      - when: {version: "3.9.2", kubernetes: ">=1.36"}
        warning: >-
          Upstream tests kyverno chart 3.9.2 only up to Kubernetes 1.35.
  metrics-server:
    version: "3.13.1"
    requires: {kubernetes: ">=1.31"}
  secrets-store-csi-driver:
    version: "1.6.0"
    requires: {kubernetes: ">=1.30"}
  traefik:
    version: "41.3.0"
    requires: {kubernetes: ">=1.25"}
  velero:
    version: "12.1.0"
    requires: {kubernetes: ">=1.33 <=1.37"}
    variants:
      - when: {version: "12.1.0", kubernetes: ">=1.36"}
        warning: >-
          Upstream tests velero chart 12.1.0 only up to Kubernetes 1.35.
      # A later warning replaces an earlier one, so this repeats the one about storage.
      - when:
          version: "12.1.0"
          kubernetes: ">=1.36"
          not:
            facts: {velero_backup_s3_bucket_name: "*", aws_region: "*"}
        warning: >-
          Velero backs up nothing until it has storage. For S3, set the facts velero_backup_s3_bucket_name and
          aws_region; otherwise set configuration.backupStorageLocation and a provider plugin in initContainers under
          values. Upstream tests velero chart 12.1.0 only up to Kubernetes 1.35.
  vpa:
    version: "5.0.0"
    requires: {kubernetes: ">=1.28"}
