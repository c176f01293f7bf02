# The built-in stack for Kubernetes 1.30. Its chart versions never change once released.
extends: base
addons:
  argo-cd:
    version: "7.7.23"
    requires: {kubernetes: ">=1.27 <=1.30"}
  argo-rollouts:
    version: "2.39.6"
    requires: {kubernetes: ">=1.28 <=1.31"}
  aws-ebs-csi-driver:
    version: "2.33.0"
    requires: {kubernetes: ">=1.17"}
  aws-efs-csi-driver:
    version: "3.0.8"
    requires: {kubernetes: ">=1.17"}
  aws-for-fluent-bit:
    version: "0.1.34"
  aws-load-balancer-controller:
    version: "1.8.1"
    requires: {kubernetes: ">=1.22"}
  cert-manager:
    version: "v1.15.5"
    requires: {kubernetes: ">=1.25 <=1.32"}
  cilium:
    version: "1.16.19"
    requires: {kubernetes: ">=1.27 <=1.30"}
  cluster-autoscaler:
    version: "9.37.0"
    requires: {kubernetes: ">=1.30 <=1.30"}
    values:
      # The image's minor must be the cluster's.
      image: {tag: "v1.30.7"}
  crossplane:
    version: "1.16.5"
  external-dns:
    version: "1.15.0"
    requires: {kubernetes: ">=1.19 <=1.32"}
  external-secrets:
    version: "0.10.7"
    requires: {kubernetes: ">=1.19 <=1.31"}
  gatekeeper:
    version: "3.17.2"
    requires: {kubernetes: ">=1.27 <=1.30"}
  gpu-operator:
    version: "v24.6.2"
    requires: {kubernetes: ">=1.23 <=1.30"}
  ingress-nginx:
    version: "4.11.8"
    requires: {kubernetes: ">=1.26 <=1.30"}
  karpenter:
    version: "1.1.10"
    requires: {kubernetes: ">=1.25 <=1.31"}
  keda:
    version: "2.15.2"
    requires: {kubernetes: ">=1.28 <=1.30"}
  kube-prometheus-stack:
    version: "62.7.0"
    requires: {kubernetes: ">=1.19"}
  kyverno:
    version: "3.3.9"
    requires: {kubernetes: ">=1.28 <=1.31"}
  metrics-server:
    version: "3.12.2"
    requires: {kubernetes: ">=1.27"}
  secrets-store-csi-driver:
    version: "1.4.8"
    requires: {kubernetes: ">=1.16"}
  traefik:
    version: "30.1.0"
    requires: {kubernetes: ">=1.22"}
  velero:
    version: "8.7.2"
    requires: {kubernetes: ">=1.28 <=1.31"}
  vpa:
    version: "4.6.0"
    requires: {kubernetes: ">=1.25"}
