kubernetesVersion: v1.30.4-eks-a737599
environment: staging
labels: {region: eu-west-1}
facts:
  type_code: eks
  aws_cluster_name: staging-1
  aws_region: eu-west-1
  aws_vpc_id: vpc-0def
