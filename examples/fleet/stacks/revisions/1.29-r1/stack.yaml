# Frozen by `stackgen promote`. Do not edit: change the stack, and promote again.
apiVersion: stackgen/v1
addons:
  argo-cd:
    enabled: false
    aliases:
      - argocd
    repoUrl: https://argoproj.github.io/argo-helm
    chart: argo-cd
    version: 7.6.12
    namespace: argocd
    values:
      crds:
        install: true
      controller:
        serviceAccount:
          annotations:
            eks.amazonaws.com/role-arn: "${{ optional (default cluster.facts.argo_cd_iam_role_arn cluster.facts.argocd_iam_role_arn) }}"
      server:
        serviceAccount:
          annotations:
            eks.amazonaws.com/role-arn: "${{ optional (default cluster.facts.argo_cd_iam_role_arn cluster.facts.argocd_iam_role_arn) }}"
    requires:
      kubernetes: ">=1.26 <=1.29"
  argo-rollouts:
    enabled: false
    repoUrl: https://argoproj.github.io/argo-helm
    chart: argo-rollouts
    version: 2.37.8
    namespace: argo-rollouts
    values:
      installCRDs: true
    requires:
      kubernetes: ">=1.24 <=1.29"
  aws-ebs-csi-driver:
    enabled: false
    repoUrl: https://kubernetes-sigs.github.io/aws-ebs-csi-driver
    chart: aws-ebs-csi-driver
    version: 2.29.1
    namespace: kube-system
    values:
      controller:
        region: "${{ optional cluster.facts.aws_region }}"
        serviceAccount:
          annotations:
            eks.amazonaws.com/role-arn: "${{ optional cluster.facts.aws_ebs_csi_driver_iam_role_arn }}"
    requires:
      kubernetes: ">=1.17"
  aws-efs-csi-driver:
    enabled: false
    repoUrl: https://kubernetes-sigs.github.io/aws-efs-csi-driver
    chart: aws-efs-csi-driver
    version: 2.5.7
    namespace: kube-system
    values:
      controller:
        serviceAccount:
          name: "${{ default cluster.facts.aws_efs_csi_driver_controller_service_account \"efs-csi-controller-sa\" }}"
          annotations:
            eks.amazonaws.com/role-arn: "${{ optional cluster.facts.aws_efs_csi_driver_iam_role_arn }}"
      node:
        serviceAccount:
          name: "${{ default cluster.facts.aws_efs_csi_driver_node_service_account \"efs-csi-node-sa\" }}"
          annotations:
            eks.amazonaws.com/role-arn: "${{ optional cluster.facts.aws_efs_csi_driver_iam_role_arn }}"
    requires:
      kubernetes: ">=1.17"
  aws-for-fluent-bit:
    enabled: false
    aliases:
      - aws-for-fluentbit
    repoUrl: https://aws.github.io/eks-charts
    chart: aws-for-fluent-bit
    version: 0.1.32
    namespace: kube-system
    values:
      cloudWatchLogs:
        enabled: true
        region: "${{ cluster.facts.aws_region }}"
        logGroupName: "${{ optional (default cluster.facts.aws_for_fluent_bit_log_group_name cluster.facts.aws_for_fluentbit_log_group_name) }}"
      serviceAccount:
        name: "${{ default cluster.facts.aws_for_fluent_bit_service_account (default cluster.facts.aws_for_fluentbit_service_account \"aws-for-fluent-bit-sa\") }}"
        annotations:
          eks.amazonaws.com/role-arn: "${{ optional (default cluster.facts.aws_for_fluent_bit_iam_role_arn cluster.facts.aws_for_fluentbit_iam_role_arn) }}"
  aws-load-balancer-controller:
    enabled: false
    repoUrl: https://aws.github.io/eks-charts
    chart: aws-load-balancer-controller
    version: 1.7.1
    namespace: kube-system
    values:
      clusterName: "${{ string cluster.facts.aws_cluster_name }}"
      region: "${{ optional cluster.facts.aws_region }}"
      vpcId: "${{ cluster.facts.aws_vpc_id }}"
      serviceAccount:
        name: "${{ default cluster.facts.aws_load_balancer_controller_service_account \"aws-load-balancer-controller-sa\" }}"
        annotations:
          eks.amazonaws.com/role-arn: "${{ optional cluster.facts.aws_load_balancer_controller_iam_role_arn }}"
    requires:
      kubernetes: ">=1.22"
    ignoreDifferences:
      - kind: Secret
        name: aws-load-balancer-tls
        jsonPointers:
          - /data
      - group: admissionregistration.k8s.io
        kind: MutatingWebhookConfiguration
        name: aws-load-balancer-webhook
        jqPathExpressions:
          - ".webhooks[].clientConfig.caBundle"
      - group: admissionregistration.k8s.io
        kind: ValidatingWebhookConfiguration
        name: aws-load-balancer-webhook
        jqPathExpressions:
          - ".webhooks[].clientConfig.caBundle"
  cert-manager:
    enabled: true
    repoUrl: https://charts.jetstack.io
    chart: cert-manager
    version: v1.14.7
    namespace: cert-manager
    values:
      serviceAccount:
        name: "${{ default cluster.facts.cert_manager_service_account \"cert-manager\" }}"
        annotations:
          eks.amazonaws.com/role-arn: "${{ optional cluster.facts.cert_manager_iam_role_arn }}"
    requires:
      kubernetes: ">=1.24 <=1.31"
    variants:
      - when:
          version: "<1.15.0-0"
        values:
          installCRDs: true
      - when:
          version: ">=1.15.0-0"
        values:
          crds:
            enabled: true
  cilium:
    enabled: false
    repoUrl: https://helm.cilium.io
    chart: cilium
    version: 1.15.19
    namespace: kube-system
    requires:
      kubernetes: ">=1.26 <=1.29"
    ignoreDifferences:
      - kind: Secret
        name: cilium-ca
        jsonPointers:
          - /data
      - kind: Secret
        name: hubble-server-certs
        jsonPointers:
          - /data
  cluster-autoscaler:
    enabled: false
    repoUrl: https://kubernetes.github.io/autoscaler
    chart: cluster-autoscaler
    version: 9.36.0
    namespace: kube-system
    values:
      autoDiscovery:
        clusterName: "${{ string cluster.facts.aws_cluster_name }}"
      awsRegion: "${{ cluster.facts.aws_region }}"
      rbac:
        serviceAccount:
          name: "${{ default cluster.facts.cluster_autoscaler_service_account \"cluster-autoscaler-sa\" }}"
          annotations:
            eks.amazonaws.com/role-arn: "${{ optional cluster.facts.cluster_autoscaler_iam_role_arn }}"
      image:
        tag: v1.29.5
    requires:
      kubernetes: ">=1.29 <=1.29"
  crossplane:
    enabled: false
    repoUrl: https://charts.crossplane.io/stable
    chart: crossplane
    version: 1.15.4
    namespace: crossplane-system
    ignoreDifferences:
      - group: apps
        kind: Deployment
        jqPathExpressions:
          - ".spec.template.spec.containers[].env[].valueFrom.resourceFieldRef.divisor"
          - ".spec.template.spec.initContainers[].env[].valueFrom.resourceFieldRef.divisor"
  external-dns:
    enabled: false
    repoUrl: https://kubernetes-sigs.github.io/external-dns
    chart: external-dns
    version: 1.14.5
    namespace: external-dns
    values:
      txtOwnerId: "${{ string (default cluster.facts.aws_cluster_name cluster.name) }}"
      policy: "${{ default cluster.facts.external_dns_policy \"upsert-only\" }}"
      serviceAccount:
        name: "${{ default cluster.facts.external_dns_service_account \"external-dns-sa\" }}"
        annotations:
          eks.amazonaws.com/role-arn: "${{ optional cluster.facts.external_dns_iam_role_arn }}"
    requires:
      kubernetes: ">=1.19 <=1.32"
    variants:
      - when:
          facts:
            external_dns_domain_filters: "*"
        warning: "The fact external_dns_domain_filters is not read. List the domains in values.domainFilters, or external-dns manages every zone it can reach."
  external-secrets:
    enabled: false
    repoUrl: https://charts.external-secrets.io
    chart: external-secrets
    version: 0.9.20
    namespace: external-secrets
    values:
      installCRDs: true
      serviceAccount:
        name: "${{ default cluster.facts.external_secrets_service_account \"external-secrets-sa\" }}"
        annotations:
          eks.amazonaws.com/role-arn: "${{ optional cluster.facts.external_secrets_iam_role_arn }}"
    requires:
      kubernetes: ">=1.19 <=1.30"
  gatekeeper:
    enabled: false
    repoUrl: https://open-policy-agent.github.io/gatekeeper/charts
    chart: gatekeeper
    version: 3.16.3
    namespace: gatekeeper-system
    requires:
      kubernetes: ">=1.26 <=1.29"
  gpu-operator:
    enabled: false
    repoUrl: https://helm.ngc.nvidia.com/nvidia
    chart: gpu-operator
    version: v24.3.0
    namespace: gpu-operator
    namespaceMetadata:
      labels:
        pod-security.kubernetes.io/enforce: privileged
    requires:
      kubernetes: ">=1.22 <=1.30"
    ignoreDifferences:
      - group: apps
        kind: DaemonSet
        name: gpu-operator-node-feature-discovery-worker
        jsonPointers:
          - /metadata/annotations
  ingress-nginx:
    enabled: false
    repoUrl: https://kubernetes.github.io/ingress-nginx
    chart: ingress-nginx
    version: 4.11.8
    namespace: ingress-nginx
    values:
      controller:
        service:
          type: "${{ default cluster.facts.ingress_nginx_service_type \"LoadBalancer\" }}"
    requires:
      kubernetes: ">=1.26 <=1.30"
    warning: "ingress-nginx is retired and has had no security fixes since March 2026. Move to another controller, such as traefik."
  karpenter:
    enabled: false
    repoUrl: oci://public.ecr.aws/karpenter
    chart: karpenter
    version: 1.0.14
    namespace: kube-system
    values:
      settings:
        clusterName: "${{ string cluster.facts.aws_cluster_name }}"
        interruptionQueue: "${{ optional cluster.facts.karpenter_sqs_queue_name }}"
      serviceAccount:
        name: "${{ default cluster.facts.karpenter_service_account \"karpenter\" }}"
        annotations:
          eks.amazonaws.com/role-arn: "${{ optional cluster.facts.karpenter_iam_role_arn }}"
    requires:
      kubernetes: ">=1.25 <=1.31"
    variants:
      - when:
          facts:
            karpenter_namespace: "*"
        namespace: "${{ cluster.facts.karpenter_namespace }}"
  keda:
    enabled: false
    repoUrl: https://kedacore.github.io/charts
    chart: keda
    version: 2.14.2
    namespace: keda
    values:
      crds:
        install: true
    requires:
      kubernetes: ">=1.27 <=1.29"
    variants:
      - when:
          facts:
            keda_iam_role_arn: "*"
        values:
          podIdentity:
            aws:
              irsa:
                enabled: true
                roleArn: "${{ cluster.facts.keda_iam_role_arn }}"
  kube-prometheus-stack:
    enabled: false
    repoUrl: https://prometheus-community.github.io/helm-charts
    chart: kube-prometheus-stack
    version: 58.7.2
    namespace: kube-prometheus-stack
    values:
      crds:
        enabled: true
    requires:
      kubernetes: ">=1.19"
    variants:
      - when:
          version: ">=79.0.0-0"
        ignoreDifferences:
          - kind: Secret
            name: kube-prometheus-stack-grafana
            jsonPointers:
              - /data/admin-password
          - group: apps
            kind: Deployment
            name: kube-prometheus-stack-grafana
            jsonPointers:
              - "/spec/template/metadata/annotations/checksum~1secret"
  kyverno:
    enabled: false
    repoUrl: https://kyverno.github.io/kyverno
    chart: kyverno
    version: 3.2.8
    namespace: kyverno
    values:
      crds:
        install: true
      config:
        preserve: false
    requires:
      kubernetes: ">=1.26 <=1.29"
    ignoreDifferences:
      - group: rbac.authorization.k8s.io
        kind: ClusterRole
        name: kyverno:admission-controller
        jsonPointers:
          - /rules
      - group: rbac.authorization.k8s.io
        kind: ClusterRole
        name: kyverno:background-controller
        jsonPointers:
          - /rules
      - group: rbac.authorization.k8s.io
        kind: ClusterRole
        name: kyverno:cleanup-controller
        jsonPointers:
          - /rules
      - group: rbac.authorization.k8s.io
        kind: ClusterRole
        name: kyverno:reports-controller
        jsonPointers:
          - /rules
    application:
      metadata:
        annotations:
          argocd.argoproj.io/compare-options: "ServerSideDiff=true,IncludeMutationWebhook=true"
    variants:
      - when:
          version: "<3.4.0-0"
        values:
          webhooksCleanup:
            image:
              repository: bitnamilegacy/kubectl
          policyReportsCleanup:
            image:
              repository: bitnamilegacy/kubectl
      - when:
          version: "<3.3.0-0"
        values:
          cleanupJobs:
            admissionReports:
              image:
                repository: bitnamilegacy/kubectl
            clusterAdmissionReports:
              image:
                repository: bitnamilegacy/kubectl
            ephemeralReports:
              image:
                repository: bitnamilegacy/kubectl
            clusterEphemeralReports:
              image:
                repository: bitnamilegacy/kubectl
            updateRequests:
              image:
                repository: bitnamilegacy/kubectl
  metrics-server:
    enabled: true
    repoUrl: https://kubernetes-sigs.github.io/metrics-server
    chart: metrics-server
    version: 3.12.1
    namespace: kube-system
    requires:
      kubernetes: ">=1.27"
  secrets-store-csi-driver:
    enabled: false
    repoUrl: https://kubernetes-sigs.github.io/secrets-store-csi-driver/charts
    chart: secrets-store-csi-driver
    version: 1.4.8
    namespace: kube-system
    requires:
      kubernetes: ">=1.16"
  traefik:
    enabled: false
    repoUrl: https://traefik.github.io/charts
    chart: traefik
    version: 28.3.0
    namespace: traefik
    requires:
      kubernetes: ">=1.22"
  velero:
    enabled: false
    repoUrl: https://vmware-tanzu.github.io/helm-charts
    chart: velero
    version: 7.2.2
    namespace: velero
    values:
      upgradeCRDs: false
      configuration:
        backupStorageLocation: []
        volumeSnapshotLocation: []
      serviceAccount:
        server:
          name: "${{ default cluster.facts.velero_service_account \"velero-server\" }}"
          annotations:
            eks.amazonaws.com/role-arn: "${{ optional cluster.facts.velero_iam_role_arn }}"
    requires:
      kubernetes: ">=1.27 <=1.29"
    variants:
      - when:
          version: "<10.1.2"
        values:
          kubectl:
            image:
              repository: docker.io/bitnamilegacy/kubectl
      - when:
          not:
            facts:
              velero_backup_s3_bucket_name: "*"
              aws_region: "*"
        warning: "Velero backs up nothing until it has storage. For S3, set the facts velero_backup_s3_bucket_name and aws_region; otherwise set configuration.backupStorageLocation and a provider plugin in initContainers under values."
      - when:
          facts:
            velero_backup_s3_bucket_name: "*"
            aws_region: "*"
        values:
          credentials:
            useSecret: false
          configuration:
            backupStorageLocation:
              - name: default
                provider: aws
                bucket: "${{ string cluster.facts.velero_backup_s3_bucket_name }}"
                prefix: "${{ optional cluster.facts.velero_backup_s3_bucket_prefix }}"
                config:
                  region: "${{ cluster.facts.aws_region }}"
            volumeSnapshotLocation:
              - name: default
                provider: aws
                config:
                  region: "${{ cluster.facts.aws_region }}"
      - when:
          version: "<8.0.0"
          facts:
            velero_backup_s3_bucket_name: "*"
            aws_region: "*"
        values:
          initContainers:
            - name: velero-plugin-for-aws
              image: velero/velero-plugin-for-aws:v1.10.1
              volumeMounts:
                - name: plugins
                  mountPath: /target
      - when:
          version: ">=8.0.0 <9.0.0"
          facts:
            velero_backup_s3_bucket_name: "*"
            aws_region: "*"
        values:
          initContainers:
            - name: velero-plugin-for-aws
              image: velero/velero-plugin-for-aws:v1.11.1
              volumeMounts:
                - name: plugins
                  mountPath: /target
      - when:
          version: ">=9.0.0 <11.0.0"
          facts:
            velero_backup_s3_bucket_name: "*"
            aws_region: "*"
        values:
          initContainers:
            - name: velero-plugin-for-aws
              image: velero/velero-plugin-for-aws:v1.12.2
              volumeMounts:
                - name: plugins
                  mountPath: /target
      - when:
          version: ">=11.0.0 <12.0.0"
          facts:
            velero_backup_s3_bucket_name: "*"
            aws_region: "*"
        values:
          initContainers:
            - name: velero-plugin-for-aws
              image: velero/velero-plugin-for-aws:v1.13.2
              volumeMounts:
                - name: plugins
                  mountPath: /target
      - when:
          version: ">=12.0.0"
          facts:
            velero_backup_s3_bucket_name: "*"
            aws_region: "*"
        values:
          initContainers:
            - name: velero-plugin-for-aws
              image: velero/velero-plugin-for-aws:v1.14.1
              volumeMounts:
                - name: plugins
                  mountPath: /target
  vpa:
    enabled: false
    repoUrl: https://charts.fairwinds.com/stable
    chart: vpa
    version: 4.4.6
    namespace: vpa
    requires:
      kubernetes: ">=1.25"
    dependsOn:
      - metrics-server
