# The built-in stack for Kubernetes 1.29. Its chart versions never change once released.
extends: base
addons:
  argo-cd:
    version: "7.6.12"
    requires: {kubernetes: ">=1.26 <=1.29"}
  argo-rollouts:
    version: "2.37.8"
    requires: {kubernetes: ">=1.24 <=1.29"}
  aws-ebs-csi-driver:
    version: "2.29.1"
    requires: {kubernetes: ">=1.17"}
  aws-efs-csi-driver:
    version: "2.5.7"
    requires: {kubernetes: ">=1.17"}
  aws-for-fluent-bit:
    version: "0.1.32"
  aws-load-balancer-controller:
    version: "1.7.1"
    requires: {kubernetes: ">=1.22"}
  cert-manager:
    version: "v1.14.7"
    requires: {kubernetes: ">=1.24 <=1.31"}
  cilium:
    version: "1.15.19"
    requires: {kubernetes: ">=1.26 <=1.29"}
  cluster-autoscaler:
    version: "9.36.0"
    requires: {kubernetes: ">=1.29 <=1.29"}
    values:
      # The image's minor must be the cluster's.
      image: {tag: "v1.29.5"}
  crossplane:
    version: "1.15.4"
  external-dns:
    version: "1.14.5"
    requires: {kubernetes: ">=1.19 <=1.32"}
  external-secrets:
    version: "0.9.20"
    requires: {kubernetes: ">=1.19 <=1.30"}
  gatekeeper:
    version: "3.16.3"
    requires: {kubernetes: ">=1.26 <=1.29"}
  gpu-operator:
    version: "v24.3.0"
    requires: {kubernetes: ">=1.22 <=1.30"}
  ingress-nginx:
    version: "4.11.8"
    requires: {kubernetes: ">=1.26 <=1.30"}
  karpenter:
    version: "1.0.14"
    requires: {kubernetes: ">=1.25 <=1.31"}
  keda:
    version: "2.14.2"
    requires: {kubernetes: ">=1.27 <=1.29"}
  kube-prometheus-stack:
    version: "58.7.2"
    requires: {kubernetes: ">=1.19"}
  kyverno:
    version: "3.2.8"
    requires: {kubernetes: ">=1.26 <=1.29"}
  metrics-server:
    version: "3.12.1"
    requires: {kubernetes: ">=1.27"}
  secrets-store-csi-driver:
    version: "1.4.8"
    requires: {kubernetes: ">=1.16"}
  traefik:
    version: "28.3.0"
    requires: {kubernetes: ">=1.22"}
  velero:
    version: "7.2.2"
    requires: {kubernetes: ">=1.27 <=1.29"}
  vpa:
    version: "4.4.6"
    requires: {kubernetes: ">=1.25"}
