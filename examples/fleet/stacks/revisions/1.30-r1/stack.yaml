apiVersion: stackgen/v1
addons:
  aws-load-balancer-controller:
    enabled: false
    repoUrl: https://aws.github.io/eks-charts
    chart: aws-load-balancer-controller
    namespace: kube-system
    values:
      clusterName: ${{ string cluster.facts.aws_cluster_name }}
      region: ${{ optional cluster.facts.aws_region }}
      vpcId: ${{ cluster.facts.aws_vpc_id }}
      serviceAccount:
        name: ${{ default cluster.facts.aws_load_balancer_controller_service_account "aws-load-balancer-controller-sa" }}
        annotations:
          eks.amazonaws.com/role-arn: ${{ optional cluster.facts.aws_load_balancer_controller_iam_role_arn }}
    ignoreDifferences:
    - kind: Secret
      name: aws-load-balancer-tls
      jsonPointers:
      - /data
    - group: admissionregistration.k8s.io
      kind: MutatingWebhookConfiguration
      name: aws-load-balancer-webhook
      jqPathExpressions:
      - .webhooks[].clientConfig.caBundle
    - group: admissionregistration.k8s.io
      kind: ValidatingWebhookConfiguration
      name: aws-load-balancer-webhook
      jqPathExpressions:
      - .webhooks[].clientConfig.caBundle
    version: 1.8.1
    requires:
      kubernetes: '>=1.22'
  cert-manager:
    enabled: true
    repoUrl: https://charts.jetstack.io
    chart: cert-manager
    namespace: cert-manager
    values:
      serviceAccount:
        name: ${{ default cluster.facts.cert_manager_service_account "cert-manager" }}
        annotations:
          eks.amazonaws.com/role-arn: ${{ optional cluster.facts.cert_manager_iam_role_arn }}
    variants:
    - when:
        version: <1.15.0-0
      values:
        installCRDs: true
    - when:
        version: '>=1.15.0-0'
      values:
        crds:
          enabled: true
    version: v1.15.5
    requires:
      kubernetes: '>=1.25 <=1.32'
  metrics-server:
    enabled: true
    repoUrl: https://kubernetes-sigs.github.io/metrics-server
    chart: metrics-server
    namespace: kube-system
    version: 3.12.2
    requires:
      kubernetes: '>=1.27'
  traefik:
    enabled: false
    repoUrl: https://traefik.github.io/charts
    chart: traefik
    namespace: traefik
    version: 30.1.0
    requires:
      kubernetes: '>=1.22'
