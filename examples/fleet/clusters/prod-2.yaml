kubernetesVersion: "1.29"
environment: prod
engine: flux
flux: {version: "2.4"}  # the newest that runs on Kubernetes 1.29
labels: {region: us-east-1}
facts:
  type_code: eks
  aws_cluster_name: prod-2
  aws_region: us-east-1
  aws_vpc_id: vpc-0123
