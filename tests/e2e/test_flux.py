"""Flux's command line builds the output, and an API server with Flux's CRDs accepts it."""

from collections.abc import Callable

import pytest

from support import flux
from support.documents import Object, assert_same, config_map, load_all, split
from support.fleet import PROJECT, Fleet
from support.helm import below, helm_values, probe_chart
from support.kubernetes import Kubernetes
from support.process import run
from support.samples import BUILTIN_ADDONS, TRICKY_LAYERS, enable_builtin_addons, write_layers

CLUSTER = "fluxed"
COMMIT = "0123456789abcdef0123456789abcdef01234567"
HTTP = {"repoUrl": "https://charts.example.com", "chart": "probe", "version": "1.0.0"}
OCI = {"repoUrl": "oci://registry.example.com/charts", "chart": "probe"}
GIT = {"repoUrl": "https://git.example.com/charts.git", "path": "charts/probe"}
SEALED = """\
apiVersion: v1
kind: Secret
metadata:
    name: sealed
stringData:
    password: ENC[AES256_GCM,data:c2VjcmV0,iv:aXY=,tag:dGFn,type:str]
sops:
    age:
        - recipient: age1example
          enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            bm90IGEga2V5
            -----END AGE ENCRYPTED FILE-----
    lastmodified: "2024-01-02T03:04:05Z"
    mac: ENC[AES256_GCM,data:bWFj,iv:aXY=,tag:dGFn,type:str]
    encrypted_regex: ^(data|stringData)$
    version: 3.9.0
"""
ADDONS = {
    "http": {
        **HTTP,
        "values": {"switch": "on", "id": "012345678901", "shell": "${HOME}", "text": "a\n b\n", "none": {}},
    },
    "oci": {**OCI, "version": "1.0.0+build.1"},
    "oci-range": {**OCI, "version": "1.x"},
    "git-tag": {**GIT, "version": "v1.0.0"},
    "git-branch": {**GIT, "repoUrl": "git@git.example.com:acme/charts.git", "version": "main"},
    "git-commit": {**GIT, "version": COMMIT},
    "local": {"path": "../files/chart", "values": {"from": "local"}},
    "merge-key": {**HTTP, "values": {"<<": {"kept": True}}},
    "staged": {
        **HTTP,
        "dependsOn": ["http"],
        "onRemove": "delete",
        "namespaceMetadata": {"labels": {"mesh": "on"}},
        "extraCharts": {"extra": {**OCI, "version": "2.0.0", "values": {"from": "extra"}}},
        "resources": {
            "early": {"phase": "pre", "manifest": config_map("early")},
            "late": {"manifest": config_map("late")},
        },
    },
    "patched": {
        **HTTP,
        "ignoreDifferences": [{"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}],
        "helmRelease": {"spec": {"timeout": "10m", "upgrade": {"force": True}}},
        "kustomization": {"spec": {"interval": "1h"}},
        "source": {"spec": {"secretRef": {"name": "charts"}}},
    },
}


def accept(lab: Kubernetes, built: str) -> list[Object]:
    """The built objects as the API server would store them, without those of Flux's own installation."""
    own = {(each["kind"], each["metadata"]["name"]) for each in load_all(flux.components())}
    documents = [(each["kind"], each["metadata"]["name"], text) for text in split(built) for each in load_all(text)]
    ours = [(kind, text) for kind, name, text in documents if (kind, name) not in own]
    # A dry run needs the namespaces to exist.
    lab.apply("---\n".join(text for kind, text in ours if kind == "Namespace"))
    return lab.apply("---\n".join(text for _, text in ours), "--dry-run=server")


def build(fleet: Fleet, cluster: str) -> str:
    flux.bootstrap(fleet, cluster)
    fleet.run("render", "--write")
    return flux.build(fleet, cluster)


def of_kind(objects: list[Object], kind: str) -> dict[str, Object]:
    return {each["metadata"]["name"]: each for each in objects if each["kind"] == kind}


@pytest.fixture(scope="module")
def varied(new_fleet: Callable[[], Fleet]) -> Fleet:
    fleet = new_fleet().configure(engine="flux").write(below("files/chart", probe_chart()))
    write_layers(fleet, CLUSTER, HTTP, TRICKY_LAYERS)
    return fleet.write({"profiles/more.yaml": {"when": {}, "addons": ADDONS}})


@pytest.fixture(scope="module")
def stored(varied: Fleet, lab: Kubernetes) -> list[Object]:
    return accept(lab, build(varied, CLUSTER))


def test_the_server_refuses_a_misspelt_field(lab: Kubernetes, stored: list[Object]) -> None:
    """Or else its acceptance would prove nothing."""
    release = of_kind(stored, "HelmRelease")["http"]
    misspelt = release | {"metadata": {"name": "misspelt"}, "spec": release["spec"] | {"releaseNmae": "x"}}
    with pytest.raises(AssertionError, match="releaseNmae"):
        lab.apply([misspelt], "--dry-run=server")


def test_every_kind_of_source_is_accepted(varied: Fleet, stored: list[Object]) -> None:
    releases = of_kind(stored, "HelmRelease")
    assert releases.keys() == {*ADDONS, "layered", "staged-extra"}
    assert of_kind(stored, "HelmRepository")["http"]["spec"]["url"] == HTTP["repoUrl"]
    sources = of_kind(stored, "OCIRepository") | of_kind(stored, "GitRepository")
    assert {name: sources[name]["spec"]["ref"] for name in ADDONS if name in sources} == {
        "oci": {"tag": "1.0.0_build.1"},
        "oci-range": {"semver": "1.x"},
        "git-tag": {"tag": "v1.0.0"},
        "git-branch": {"branch": "main"},
        "git-commit": {"commit": COMMIT},
    }
    assert (varied.root / releases["local"]["spec"]["chart"]["spec"]["chart"] / "Chart.yaml").is_file()


def test_every_reference_resolves(stored: list[Object]) -> None:
    """Flux would wait forever for a missing source or dependency."""
    references = set()
    for each in stored:
        spec = each.get("spec", {})
        sources = [spec.get("sourceRef"), spec.get("chartRef"), spec.get("chart", {}).get("spec", {}).get("sourceRef")]
        for reference in [*filter(None, sources), *spec.get("dependsOn", []), *spec.get("valuesFrom", [])]:
            namespace = reference.get("namespace", each["metadata"]["namespace"])
            references.add((reference.get("kind", each["kind"]), namespace, reference["name"]))
    assert references
    assert references <= {
        (each["kind"], each["metadata"].get("namespace"), each["metadata"]["name"]) for each in stored
    }


def test_the_root_applies_no_stage_ahead_of_its_turn(varied: Fleet, stored: list[Object]) -> None:
    root = load_all(flux.build(varied, CLUSTER, recursive=False))
    assert not of_kind(root, "HelmRelease") and not of_kind(root, "ConfigMap")
    assert {"early", "late"} <= of_kind(stored, "ConfigMap").keys()
    stages = of_kind(root, "Kustomization")
    needs = [stages[name]["spec"]["dependsOn"] for name in ("staged-pre", "staged", "staged-post")]
    assert needs == [[{"name": "http"}], [{"name": "staged-pre"}], [{"name": "staged"}]]


def test_values_equal_argo_cds(varied: Fleet, stored: list[Object]) -> None:
    by_flux = {release: helm_values(*layers) for release, layers in flux.flux_values(stored).items()}
    assert_same(by_flux, {release: helm_values(text) for release, text in varied.argocd_values(CLUSTER).items()})
    assert_same(by_flux["layered"], helm_values(*TRICKY_LAYERS))
    assert by_flux["merge-key"]["<<"] == {"kept": True}


def test_every_builtin_addon_is_accepted_with_argo_cds_values(fleet: Fleet, lab: Kubernetes) -> None:
    enable_builtin_addons(fleet.configure(engine="flux"), "everything", "1.32")
    by_flux = flux.flux_values(accept(lab, build(fleet, "everything")))
    by_argocd = fleet.argocd_values("everything")
    assert len(by_flux) >= len(BUILTIN_ADDONS) == 24
    assert_same(
        {release: helm_values(*layers) for release, layers in by_flux.items()},
        {release: helm_values(text) for release, text in by_argocd.items()},
    )


def test_the_examples_flux_cluster_is_accepted(lab: Kubernetes) -> None:
    printed = run("stackgen", "-C", "examples/fleet", "render", "--cluster", "prod-2", cwd=PROJECT).stdout
    # The lab lacks the CRD that cert-manager's chart would bring.
    known = "---\n".join(text for text in split(printed) if "\nkind: ClusterIssuer\n" not in text)
    releases = of_kind(lab.apply(known, "--dry-run=server"), "HelmRelease")
    assert releases["aws-load-balancer-controller"]["spec"]["chart"]["spec"]["version"] == "1.7.1"


def test_a_sops_secret_passes_through(fleet: Fleet, lab: Kubernetes) -> None:
    decryption = {"provider": "sops", "secretRef": {"name": "sops-age"}}
    fleet.configure(engine="flux", flux={"decryption": decryption}).write({"files/sealed.yaml": SEALED})
    fleet.cluster("one", addons={"vault": {**HTTP, "resources": {"key": {"file": "../files/sealed.yaml"}}}})
    assert "sealed" in of_kind(load_all(build(fleet, "one")), "Secret")

    stages = lab.apply(fleet.read("rendered/one/stackgen/sync.yaml"), "--dry-run=server")
    stage = of_kind(stages, "Kustomization")["vault-post"]["spec"]
    assert stage["decryption"] == decryption
    # `flux build` masks encrypted data.
    (secret,) = load_all(run("kustomize", "build", fleet.root / stage["path"]).stdout)
    (written,) = load_all(SEALED)
    assert (secret["stringData"], secret["sops"]) == (written["stringData"], written["sops"])
    assert secret["metadata"]["namespace"] == "vault"
    assert SEALED in [path.read_text() for path in (fleet.root / stage["path"]).rglob("*.yaml")]
