when:
  facts: {type_code: eks}
addons:
  aws-load-balancer-controller:
    enabled: true
