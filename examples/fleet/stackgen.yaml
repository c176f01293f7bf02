apiVersion: stackgen/v1
name: example
engine: argocd
# dev runs the editable stacks. The others run the revisions that their files pin.
promotion: [dev, staging, prod]
gitops:
  branch: main
  git:
    repositoryUrl: ssh://git@example.com/acme/fleet.git
