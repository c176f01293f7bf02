# The built-in stack for Kubernetes 1.35. Its chart versions never change once released.
extends: base
addons:
  argo-cd:
    version: "9.5.11"
    requires: {kubernetes: ">=1.32 <=1.35"}
  argo-rollouts:
    version: "2.41.0"
    requires: {kubernetes: ">=1.31 <=1.35"}
    variants:
      - when: {version: "2.41.0", kubernetes: ">=1.35"}
        warning: >-
          Upstream tests argo-rollouts chart 2.41.0 only up to Kubernetes 1.34.
  aws-ebs-csi-driver:
    version: "2.57.1"
    requires: {kubernetes: ">=1.17"}
  aws-efs-csi-driver:
    version: "3.4.1"
    requires: {kubernetes: ">=1.17"}
  aws-for-fluent-bit:
    version: "0.2.0"
  aws-load-balancer-controller:
    version: "3.2.2"
    requires: {kubernetes: ">=1.22"}
  cert-manager:
    version: "v1.20.3"
    requires: {kubernetes: ">=1.32 <=1.35"}
  cilium:
    version: "1.19.6"
    requires: {kubernetes: ">=1.32 <=1.35"}
  cluster-autoscaler:
    version: "9.59.0"
    requires: {kubernetes: ">=1.35 <=1.35"}
    values:
      # The image's minor must be the cluster's.
      image: {tag: "v1.35.2"}
  crossplane:
    version: "2.2.2"
  external-dns:
    version: "1.21.1"
    requires: {kubernetes: ">=1.21"}
  external-secrets:
    version: "2.8.0"
    requires: {kubernetes: ">=1.35 <=1.36"}
  gatekeeper:
    version: "3.22.2"
  gpu-operator:
    version: "v26.3.3"
    requires: {kubernetes: ">=1.32 <=1.36"}
    values:
      # Argo CD runs delete hooks even for an addon that is kept, and this one would strip the nodes' labels.
      node-feature-discovery: {postDeleteCleanup: false}
  ingress-nginx:
    version: "4.15.1"
    requires: {kubernetes: ">=1.31 <=1.35"}
  karpenter:
    version: "1.9.2"
    requires: {kubernetes: ">=1.26 <=1.35"}
  keda:
    version: "2.20.2"
    requires: {kubernetes: ">=1.33 <=1.35"}
  kube-prometheus-stack:
    version: "82.18.0"
    requires: {kubernetes: ">=1.25"}
  kyverno:
    version: "3.8.2"
    requires: {kubernetes: ">=1.33 <=1.35"}
  metrics-server:
    version: "3.13.1"
    requires: {kubernetes: ">=1.31"}
  secrets-store-csi-driver:
    version: "1.6.0"
    requires: {kubernetes: ">=1.30"}
  traefik:
    version: "39.0.9"
    requires: {kubernetes: ">=1.22"}
  velero:
    version: "12.1.0"
    requires: {kubernetes: ">=1.33 <=1.35"}
  vpa:
    version: "4.11.0"
    requires: {kubernetes: ">=1.28"}
