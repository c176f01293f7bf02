# What the built-in stacks of all Kubernetes minors share; each minor's file adds the chart versions.
# Fact names and default service account names are GitOps Bridge's, so the IAM roles made by its Terraform fit.
addons:
  argo-cd:
    enabled: false
    aliases: [argocd]
    repoUrl: https://argoproj.github.io/argo-helm
    chart: argo-cd
    namespace: argocd
    values:
      crds:
        install: true
      controller:
        serviceAccount:
          annotations:
            eks.amazonaws.com/role-arn: ${{ optional (default cluster.facts.argo_cd_iam_role_arn cluster.facts.argocd_iam_role_arn) }}
      server:
        serviceAccount:
          annotations:
            eks.amazonaws.com/role-arn: ${{ optional (default cluster.facts.argo_cd_iam_role_arn cluster.facts.argocd_iam_role_arn) }}

  argo-rollouts:
    enabled: false
    repoUrl: https://argoproj.github.io/argo-helm
    chart: argo-rollouts
    namespace: argo-rollouts
    values:
      installCRDs: true

  aws-ebs-csi-driver:
    enabled: false
    repoUrl: https://kubernetes-sigs.github.io/aws-ebs-csi-driver
    chart: aws-ebs-csi-driver
    namespace: kube-system
    values:
      controller:
        region: ${{ optional cluster.facts.aws_region }}
        serviceAccount:
          annotations:
            eks.amazonaws.com/role-arn: ${{ optional cluster.facts.aws_ebs_csi_driver_iam_role_arn }}

  aws-efs-csi-driver:
    enabled: false
    repoUrl: https://kubernetes-sigs.github.io/aws-efs-csi-driver
    chart: aws-efs-csi-driver
    namespace: kube-system
    values:
      controller:
        serviceAccount:
          name: ${{ default cluster.facts.aws_efs_csi_driver_controller_service_account "efs-csi-controller-sa" }}
          annotations:
            eks.amazonaws.com/role-arn: ${{ optional cluster.facts.aws_efs_csi_driver_iam_role_arn }}
      node:
        serviceAccount:
          name: ${{ default cluster.facts.aws_efs_csi_driver_node_service_account "efs-csi-node-sa" }}
          annotations:
            eks.amazonaws.com/role-arn: ${{ optional cluster.facts.aws_efs_csi_driver_iam_role_arn }}

  aws-for-fluent-bit:
    enabled: false
    aliases: [aws-for-fluentbit]
    repoUrl: https://aws.github.io/eks-charts
    chart: aws-for-fluent-bit
    namespace: kube-system
    values:
      cloudWatchLogs:
        enabled: true
        # Required: the chart would otherwise send logs to us-east-1.
        region: ${{ cluster.facts.aws_region }}
        logGroupName: ${{ optional (default cluster.facts.aws_for_fluent_bit_log_group_name cluster.facts.aws_for_fluentbit_log_group_name) }}
      serviceAccount:
        name: ${{ default cluster.facts.aws_for_fluent_bit_service_account (default cluster.facts.aws_for_fluentbit_service_account "aws-for-fluent-bit-sa") }}
        annotations:
          eks.amazonaws.com/role-arn: ${{ optional (default cluster.facts.aws_for_fluent_bit_iam_role_arn cluster.facts.aws_for_fluentbit_iam_role_arn) }}

  aws-load-balancer-controller:
    enabled: false
    repoUrl: https://aws.github.io/eks-charts
    chart: aws-load-balancer-controller
    namespace: kube-system
    values:
      clusterName: ${{ string cluster.facts.aws_cluster_name }}
      region: ${{ optional cluster.facts.aws_region }}
      # Required: pods often cannot reach instance metadata to look it up.
      vpcId: ${{ cluster.facts.aws_vpc_id }}
      serviceAccount:
        name: ${{ default cluster.facts.aws_load_balancer_controller_service_account "aws-load-balancer-controller-sa" }}
        annotations:
          eks.amazonaws.com/role-arn: ${{ optional cluster.facts.aws_load_balancer_controller_iam_role_arn }}
    # Every render makes a new webhook certificate. The number of webhooks varies, hence jq.
    ignoreDifferences:
      - kind: Secret
        name: aws-load-balancer-tls
        jsonPointers: [/data]
      - group: admissionregistration.k8s.io
        kind: MutatingWebhookConfiguration
        name: aws-load-balancer-webhook
        jqPathExpressions: [".webhooks[].clientConfig.caBundle"]
      - group: admissionregistration.k8s.io
        kind: ValidatingWebhookConfiguration
        name: aws-load-balancer-webhook
        jqPathExpressions: [".webhooks[].clientConfig.caBundle"]

  cert-manager:
    enabled: false
    repoUrl: https://charts.jetstack.io
    chart: cert-manager
    namespace: cert-manager
    values:
      serviceAccount:
        name: ${{ default cluster.facts.cert_manager_service_account "cert-manager" }}
        annotations:
          eks.amazonaws.com/role-arn: ${{ optional cluster.facts.cert_manager_iam_role_arn }}
    # CRDs are off by default. The switch was renamed in 1.15, and the chart refuses both at once.
    variants:
      - when: {version: "<1.15.0-0"}
        values:
          installCRDs: true
      - when: {version: ">=1.15.0-0"}
        values:
          crds:
            enabled: true

  cilium:
    enabled: false
    repoUrl: https://helm.cilium.io
    chart: cilium
    namespace: kube-system
    # Every render makes a new CA and Hubble certificate.
    ignoreDifferences:
      - kind: Secret
        name: cilium-ca
        jsonPointers: [/data]
      - kind: Secret
        name: hubble-server-certs
        jsonPointers: [/data]

  cluster-autoscaler:
    enabled: false
    repoUrl: https://kubernetes.github.io/autoscaler
    chart: cluster-autoscaler
    namespace: kube-system
    values:
      autoDiscovery:
        clusterName: ${{ string cluster.facts.aws_cluster_name }}
      awsRegion: ${{ cluster.facts.aws_region }}
      rbac:
        serviceAccount:
          name: ${{ default cluster.facts.cluster_autoscaler_service_account "cluster-autoscaler-sa" }}
          annotations:
            eks.amazonaws.com/role-arn: ${{ optional cluster.facts.cluster_autoscaler_iam_role_arn }}

  crossplane:
    enabled: false
    repoUrl: https://charts.crossplane.io/stable
    chart: crossplane
    namespace: crossplane-system
    # The API server rewrites these divisors.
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
    namespace: external-dns
    values:
      # Unique per cluster, or clusters that share a zone take over each other's records.
      txtOwnerId: ${{ string (default cluster.facts.aws_cluster_name cluster.name) }}
      policy: ${{ default cluster.facts.external_dns_policy "upsert-only" }}
      serviceAccount:
        name: ${{ default cluster.facts.external_dns_service_account "external-dns-sa" }}
        annotations:
          eks.amazonaws.com/role-arn: ${{ optional cluster.facts.external_dns_iam_role_arn }}
    variants:
      # GitOps Bridge keeps this list as text, which no expression can split.
      - when:
          facts: {external_dns_domain_filters: "*"}
        warning: >-
          The fact external_dns_domain_filters is not read. List the domains in values.domainFilters,
          or external-dns manages every zone it can reach.

  external-secrets:
    enabled: false
    repoUrl: https://charts.external-secrets.io
    chart: external-secrets
    namespace: external-secrets
    values:
      installCRDs: true
      serviceAccount:
        name: ${{ default cluster.facts.external_secrets_service_account "external-secrets-sa" }}
        annotations:
          eks.amazonaws.com/role-arn: ${{ optional cluster.facts.external_secrets_iam_role_arn }}

  gatekeeper:
    enabled: false
    repoUrl: https://open-policy-agent.github.io/gatekeeper/charts
    chart: gatekeeper
    namespace: gatekeeper-system

  gpu-operator:
    enabled: false
    repoUrl: https://helm.ngc.nvidia.com/nvidia
    chart: gpu-operator
    namespace: gpu-operator
    # The driver and toolkit pods are privileged.
    namespaceMetadata:
      labels:
        pod-security.kubernetes.io/enforce: privileged
    ignoreDifferences:
      - group: apps
        kind: DaemonSet
        name: gpu-operator-node-feature-discovery-worker
        jsonPointers: [/metadata/annotations]

  ingress-nginx:
    enabled: false
    repoUrl: https://kubernetes.github.io/ingress-nginx
    chart: ingress-nginx
    namespace: ingress-nginx
    warning: >-
      ingress-nginx is retired and has had no security fixes since March 2026.
      Move to another controller, such as traefik.
    values:
      controller:
        service:
          type: ${{ default cluster.facts.ingress_nginx_service_type "LoadBalancer" }}

  karpenter:
    enabled: false
    repoUrl: oci://public.ecr.aws/karpenter
    chart: karpenter
    namespace: kube-system
    values:
      settings:
        clusterName: ${{ string cluster.facts.aws_cluster_name }}
        interruptionQueue: ${{ optional cluster.facts.karpenter_sqs_queue_name }}
      serviceAccount:
        name: ${{ default cluster.facts.karpenter_service_account "karpenter" }}
        annotations:
          eks.amazonaws.com/role-arn: ${{ optional cluster.facts.karpenter_iam_role_arn }}
    variants:
      # GitOps Bridge's role trusts the namespace in this fact, by default karpenter.
      - when:
          facts: {karpenter_namespace: "*"}
        namespace: ${{ cluster.facts.karpenter_namespace }}

  keda:
    enabled: false
    repoUrl: https://kedacore.github.io/charts
    chart: keda
    namespace: keda
    values:
      crds:
        install: true
    variants:
      - when:
          facts: {keda_iam_role_arn: "*"}
        values:
          podIdentity:
            aws:
              irsa:
                enabled: true
                roleArn: ${{ cluster.facts.keda_iam_role_arn }}

  kube-prometheus-stack:
    enabled: false
    repoUrl: https://prometheus-community.github.io/helm-charts
    chart: kube-prometheus-stack
    namespace: kube-prometheus-stack
    values:
      crds:
        enabled: true
    variants:
      # From 79 every render makes a new Grafana password, and its checksum would restart the pod.
      - when: {version: ">=79.0.0-0"}
        ignoreDifferences:
          - kind: Secret
            name: kube-prometheus-stack-grafana
            jsonPointers: [/data/admin-password]
          - group: apps
            kind: Deployment
            name: kube-prometheus-stack-grafana
            jsonPointers: [/spec/template/metadata/annotations/checksum~1secret]

  kyverno:
    enabled: false
    repoUrl: https://kyverno.github.io/kyverno
    chart: kyverno
    namespace: kyverno
    values:
      crds:
        install: true
      # Kyverno's advice for Argo CD, as is the annotation below.
      config:
        preserve: false
      # Argo CD runs delete hooks even for an addon that is kept, and this one would scale Kyverno to zero.
      webhooksCleanup:
        enabled: false
    application:
      metadata:
        annotations:
          argocd.argoproj.io/compare-options: ServerSideDiff=true,IncludeMutationWebhook=true
    # Kubernetes fills in the rules of aggregated roles.
    ignoreDifferences:
      - group: rbac.authorization.k8s.io
        kind: ClusterRole
        name: "kyverno:admission-controller"
        jsonPointers: [/rules]
      - group: rbac.authorization.k8s.io
        kind: ClusterRole
        name: "kyverno:background-controller"
        jsonPointers: [/rules]
      - group: rbac.authorization.k8s.io
        kind: ClusterRole
        name: "kyverno:cleanup-controller"
        jsonPointers: [/rules]
      - group: rbac.authorization.k8s.io
        kind: ClusterRole
        name: "kyverno:reports-controller"
        jsonPointers: [/rules]
    # These charts run bitnami/kubectl, which was withdrawn.
    variants:
      - when: {version: "<3.4.0-0"}
        values:
          webhooksCleanup:
            image: {repository: bitnamilegacy/kubectl}
          policyReportsCleanup:
            image: {repository: bitnamilegacy/kubectl}
      - when: {version: "<3.3.0-0"}
        values:
          cleanupJobs:
            admissionReports:
              image: {repository: bitnamilegacy/kubectl}
            clusterAdmissionReports:
              image: {repository: bitnamilegacy/kubectl}
            ephemeralReports:
              image: {repository: bitnamilegacy/kubectl}
            clusterEphemeralReports:
              image: {repository: bitnamilegacy/kubectl}
            updateRequests:
              image: {repository: bitnamilegacy/kubectl}

  metrics-server:
    enabled: false
    repoUrl: https://kubernetes-sigs.github.io/metrics-server
    chart: metrics-server
    namespace: kube-system

  secrets-store-csi-driver:
    enabled: false
    repoUrl: https://kubernetes-sigs.github.io/secrets-store-csi-driver/charts
    chart: secrets-store-csi-driver
    namespace: kube-system

  traefik:
    enabled: false
    repoUrl: https://traefik.github.io/charts
    chart: traefik
    namespace: traefik

  velero:
    enabled: false
    repoUrl: https://vmware-tanzu.github.io/helm-charts
    chart: velero
    namespace: velero
    values:
      # Both engines upgrade crds/ themselves, so the chart's hook Job and its kubectl image are not needed.
      upgradeCRDs: false
      # The chart's defaults are blank locations, which are invalid.
      configuration:
        backupStorageLocation: []
        volumeSnapshotLocation: []
      serviceAccount:
        server:
          name: ${{ default cluster.facts.velero_service_account "velero-server" }}
          annotations:
            eks.amazonaws.com/role-arn: ${{ optional cluster.facts.velero_iam_role_arn }}
    variants:
      # bitnami/kubectl was withdrawn; this is for those who switch a hook Job on.
      - when: {version: "<10.1.2"}
        values:
          kubectl:
            image: {repository: docker.io/bitnamilegacy/kubectl}
      - when:
          not:
            facts: {velero_backup_s3_bucket_name: "*", aws_region: "*"}
        warning: >-
          Velero backs up nothing until it has storage. For S3, set the facts velero_backup_s3_bucket_name and aws_region;
          otherwise set configuration.backupStorageLocation and a provider plugin in initContainers under values.
      - when:
          facts: {velero_backup_s3_bucket_name: "*", aws_region: "*"}
        values:
          credentials:
            useSecret: false
          configuration:
            backupStorageLocation:
              - name: default
                provider: aws
                bucket: ${{ string cluster.facts.velero_backup_s3_bucket_name }}
                prefix: ${{ optional cluster.facts.velero_backup_s3_bucket_prefix }}
                config:
                  region: ${{ cluster.facts.aws_region }}
            volumeSnapshotLocation:
              - name: default
                provider: aws
                config:
                  region: ${{ cluster.facts.aws_region }}
      # Each Velero minor has its own plugin minor.
      - when:
          version: "<8.0.0"
          facts: {velero_backup_s3_bucket_name: "*", aws_region: "*"}
        values:
          initContainers:
            - name: velero-plugin-for-aws
              image: velero/velero-plugin-for-aws:v1.10.1
              volumeMounts: [{name: plugins, mountPath: /target}]
      - when:
          version: ">=8.0.0 <9.0.0"
          facts: {velero_backup_s3_bucket_name: "*", aws_region: "*"}
        values:
          initContainers:
            - name: velero-plugin-for-aws
              image: velero/velero-plugin-for-aws:v1.11.1
              volumeMounts: [{name: plugins, mountPath: /target}]
      - when:
          version: ">=9.0.0 <11.0.0"
          facts: {velero_backup_s3_bucket_name: "*", aws_region: "*"}
        values:
          initContainers:
            - name: velero-plugin-for-aws
              image: velero/velero-plugin-for-aws:v1.12.2
              volumeMounts: [{name: plugins, mountPath: /target}]
      - when:
          version: ">=11.0.0 <12.0.0"
          facts: {velero_backup_s3_bucket_name: "*", aws_region: "*"}
        values:
          initContainers:
            - name: velero-plugin-for-aws
              image: velero/velero-plugin-for-aws:v1.13.2
              volumeMounts: [{name: plugins, mountPath: /target}]
      - when:
          version: ">=12.0.0"
          facts: {velero_backup_s3_bucket_name: "*", aws_region: "*"}
        values:
          initContainers:
            - name: velero-plugin-for-aws
              image: velero/velero-plugin-for-aws:v1.14.1
              volumeMounts: [{name: plugins, mountPath: /target}]

  vpa:
    enabled: false
    repoUrl: https://charts.fairwinds.com/stable
    chart: vpa
    namespace: vpa
    # The recommender reads the resource metrics API.
    dependsOn: [metrics-server]
