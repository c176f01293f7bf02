# Copy the rules that you want into stackgen.yaml. docs/reference/rules.md explains the keys.
rules:
  - name: redundant-in-prod
    when: {environment: prod}
    addon: cert-manager
    require: values.replicaCount >= 2
    message: prod needs two replicas

  - name: certificates-in-prod
    when: {environment: prod}
    require: '"cert-manager" in cluster.addons'
    message: every cluster in prod runs cert-manager

  # A chart that lies in the fleet itself has no repository.
  - name: our-charts
    require: addon.repoUrl == "" || addon.repoUrl.startsWith("oci://registry.example.com/")
    message: charts come from our own registry

  - name: tenants-tune-ingress-only
    layers: tenants/*
    allow: ["addons.ingress-nginx.values.controller.config.*"]

  - name: versions-come-from-the-stack
    layers: clusters/*
    deny: [addons.*.version, addons.*.repoUrl, addons.*.chart]
    message: change the stack, and promote it

  # The rules below need --objects, or `checks: {objects: true}` for the gates.
  - name: our-registry
    objects: {kind: [Deployment, DaemonSet, StatefulSet]}
    require: images.all(i, i.startsWith("registry.example.com/"))
    severity: warning

  - name: no-cluster-admin
    objects: {kind: [ClusterRoleBinding, RoleBinding]}
    require: object.roleRef.name != "cluster-admin"
    message: bind a role that has only what the addon needs

  - name: no-privileged-containers
    objects: {kind: [Deployment, DaemonSet, StatefulSet, Job]}
    require: >-
      (object.spec.template.spec.containers + object.spec.template.spec.?initContainers.orValue([]))
      .all(c, !c.?securityContext.privileged.orValue(false))
    message: no container is privileged
