"""Fleets that the tests of both engines use."""

from textwrap import indent

from .documents import Object, dump, load_all
from .fleet import PROJECT, Fleet

BUILTIN_ADDONS = sorted(set(load_all((PROJECT / "stacks/base.yaml").read_text())[0]["addons"]) - {"*"})
AWS_FACTS = {
    "type_code": "eks",
    "aws_cluster_name": "everything",
    "aws_region": "eu-west-1",
    "aws_vpc_id": "vpc-0abc",
    "cert_manager_iam_role_arn": "arn:aws:iam::012345678901:role/cert-manager",
    "velero_backup_s3_bucket_name": "backups",
}

# In merge order.
LAYER_FILES = ("stacks/1.34", "defaults", "environments/prod", "tenants/payments", "profiles/all", "clusters/{cluster}")

# One values file for each layer, as a user would write it.
TRICKY_LAYERS = (
    """\
replicas: 1
enabled: true
name: stack
args: [--a, --b]
nested: {kept: stack, replaced: stack, emptied: {still: here}}
""",
    """\
quotedSwitch: "on"
bareSwitch: on
accountId: "012345678901"
minor: "1.30"
date: 2024-01-02
time: 12:30:45
mode: 0644
""",
    """\
alert: "{{ $labels.instance }} is down"
shell: ${HOME} and $(date)
script: |
  #!/bin/sh
    echo "indented"

  exit 0
folded: >-
  one
  line
""",
    """\
unicode: "grüße, 世界 🚀"
html: <a href="x">&amp;</a>
numbers: [10000000, 9007199254740991, 12345678901234567890, 1.0e+21, 0.000001, -1.5]
""",
    """\
nested: {replaced: profile, emptied: {}}
args: []
""",
    """\
replicas: 0
enabled: false
name: ""
resources: {limits: {cpu: null}}
""",
)


def enable_builtin_addons(fleet: Fleet, cluster: str, minor: str) -> Fleet:
    addons = {name: {"enabled": True} for name in BUILTIN_ADDONS}
    return fleet.cluster(cluster, kubernetesVersion=minor, facts=AWS_FACTS, addons=addons)


def write_layers(fleet: Fleet, cluster: str, chart: Object, values: tuple[str, ...]) -> Fleet:
    """Defines the addon `layered`, with one of `values` inline in each kind of layer."""
    headers = {
        "profiles/all": "when: {environment: prod}\n",
        "clusters/{cluster}": "kubernetesVersion: 1.34\nenvironment: prod\ntenant: payments\n",
    }
    definition = "".join(f"    {key}: {dump(value)}" for key, value in chart.items())
    for name, text in zip(LAYER_FILES, values, strict=True):
        addon = f"{definition if name == LAYER_FILES[0] else ''}    values:\n{indent(text, ' ' * 6)}"
        fleet.write({f"{name.format(cluster=cluster)}.yaml": f"{headers.get(name, '')}addons:\n  layered:\n{addon}"})
    return fleet
