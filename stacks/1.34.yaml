# The built-in stack for Kubernetes 1.34. Its chart versions never change once released.
extends: base
addons:
  argo-cd:
    version: "9.3.7"
    requires: {kubernetes: ">=1.31 <=1.34"}
  argo-rollouts:
    version: "2.41.0"
    requires: {kubernetes: ">=1.31 <=1.34"}
  aws-ebs-csi-driver:
    version: "2.54.1"
    requires: {kubernetes: ">=1.17"}
  aws-efs-csi-driver:
    version: "3.3.0"
    requires: {kubernetes: ">=1.17"}
  aws-for-fluent-bit:
    version: "0.1.35"
  aws-load-balancer-controller:
    version: "1.17.1"
    requires: {kubernetes: ">=1.22"}
  cert-manager:
    version: "v1.19.6"
    requires: {kubernetes: ">=1.31 <=1.35"}
  cilium:
    version: "1.19.6"
    requires: {kubernetes: ">=1.32 <=1.35"}
  cluster-autoscaler:
    version: "9.53.0"
    requires: {kubernetes: ">=1.34 <=1.34"}
    values:
      # The image's minor must be the cluster's.
      image: {tag: "v1.34.5"}
  crossplane:
    version: "2.1.6"
  external-dns:
    version: "1.20.0"
    requires: {kubernetes: ">=1.21"}
  external-secrets:
    version: "1.3.2"
    requires: {kubernetes: ">=1.34 <=1.34"}
  gatekeeper:
    version: "3.21.1"
  gpu-operator:
    version: "v25.10.1"
    requires: {kubernetes: ">=1.30 <=1.35"}
    values:
      # Argo CD runs delete hooks even for an addon that is kept, and this one would strip the nodes' labels.
      node-feature-discovery: {postDeleteCleanup: false}
  ingress-nginx:
    version: "4.14.5"
    requires: {kubernetes: ">=1.30 <=1.34"}
  karpenter:
    version: "1.8.8"
    requires: {kubernetes: ">=1.26 <=1.34"}
  keda:
    version: "2.19.0"
    requires: {kubernetes: ">=1.32 <=1.34"}
  kube-prometheus-stack:
    version: "79.12.0"
    requires: {kubernetes: ">=1.25"}
  kyverno:
    version: "3.6.4"
    requires: {kubernetes: ">=1.31 <=1.34"}
  metrics-server:
    version: "3.13.1"
    requires: {kubernetes: ">=1.31"}
  secrets-store-csi-driver:
    version: "1.5.6"
    requires: {kubernetes: ">=1.16"}
  traefik:
    version: "37.4.0"
    requires: {kubernetes: ">=1.22"}
  velero:
    version: "12.1.0"
    requires: {kubernetes: ">=1.33 <=1.35"}
  vpa:
    version: "4.10.2"
    requires: {kubernetes: ">=1.28"}
