# The built-in stack for Kubernetes 1.31. Its chart versions never change once released.
extends: base
addons:
  argo-cd:
    version: "7.9.1"
    requires: {kubernetes: ">=1.28 <=1.31"}
  argo-rollouts:
    version: "2.40.7"
    requires: {kubernetes: ">=1.28 <=1.31"}
  aws-ebs-csi-driver:
    version: "2.38.1"
    requires: {kubernetes: ">=1.17"}
  aws-efs-csi-driver:
    version: "3.1.4"
    requires: {kubernetes: ">=1.17"}
  aws-for-fluent-bit:
    version: "0.1.34"
  aws-load-balancer-controller:
    version: "1.10.1"
    requires: {kubernetes: ">=1.22"}
  cert-manager:
    version: "v1.16.5"
    requires: {kubernetes: ">=1.25 <=1.32"}
  cilium:
    version: "1.17.18"
    requires: {kubernetes: ">=1.21"}
  cluster-autoscaler:
    version: "9.44.0"
    requires: {kubernetes: ">=1.31 <=1.31"}
    values:
      # The image's minor must be the cluster's.
      image: {tag: "v1.31.5"}
  crossplane:
    version: "1.18.5"
  external-dns:
    version: "1.15.2"
    requires: {kubernetes: ">=1.19 <=1.32"}
  external-secrets:
    version: "0.13.0"
    requires: {kubernetes: ">=1.19 <=1.31"}
  gatekeeper:
    version: "3.18.3"
    requires: {kubernetes: ">=1.30 <=1.33"}
  gpu-operator:
    version: "v24.9.2"
    requires: {kubernetes: ">=1.24 <=1.31"}
  ingress-nginx:
    version: "4.12.8"
    requires: {kubernetes: ">=1.28 <=1.32"}
  karpenter:
    version: "1.2.8"
    requires: {kubernetes: ">=1.25 <=1.32"}
  keda:
    version: "2.16.1"
    requires: {kubernetes: ">=1.29 <=1.31"}
  kube-prometheus-stack:
    version: "66.7.1"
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
    version: "33.2.1"
    requires: {kubernetes: ">=1.22"}
  velero:
    version: "8.7.2"
    requires: {kubernetes: ">=1.28 <=1.31"}
  vpa:
    version: "4.7.2"
    requires: {kubernetes: ">=1.25"}
