kubernetesVersion: "1.30"
environment: prod
tenant: payments
labels: {region: eu-west-1}
facts:
  type_code: eks
  aws_cluster_name: prod-1
  aws_region: eu-west-1
  aws_vpc_id: vpc-0abc
  aws_load_balancer_controller_iam_role_arn: arn:aws:iam::012345678901:role/prod-1-alb
addons:
  cert-manager:
    values:
      replicaCount: 3
