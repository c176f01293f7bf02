"""Output that names public hosts is taken as far as Applications, where no controller acts on them."""

from support.argocd import ApplicationSets
from support.documents import Object, assert_same
from support.fleet import PROJECT, Fleet, elements
from support.process import run
from support.samples import BUILTIN_ADDONS, enable_builtin_addons


def generate(application_sets: ApplicationSets, cluster: str, manifests: str) -> dict[str, Object]:
    """Applies a cluster's output and returns its Applications, each checked against its list element."""
    application_sets.register(cluster)
    (application_set,) = application_sets.lab.apply(manifests)
    wanted = {element["addon"]: element for element in elements(application_set)}
    application_sets.wait_for(
        "all Applications", lambda: application_sets.applications(cluster).keys() == wanted.keys()
    )
    applications = application_sets.applications(cluster)
    for addon, application in applications.items():
        spec, element = application["spec"], wanted[addon]
        assert application["metadata"]["name"] == f"{cluster}-{addon}"
        assert "finalizers" not in application["metadata"]
        assert spec["destination"] == {"name": cluster, "namespace": element["namespace"]}
        assert spec["syncPolicy"]["automated"] == {"prune": True, "selfHeal": True}
        # Argo CD drops a field that it does not know without a word.
        for key in ("sources", "ignoreDifferences"):
            assert_same(spec.get(key), element["patch"]["spec"].get(key))
    return applications


def test_the_example_becomes_applications(application_sets: ApplicationSets) -> None:
    manifests = run("stackgen", "-C", "examples/fleet", "render", "--cluster", "prod-1", cwd=PROJECT).stdout
    applications = generate(application_sets, "prod-1", manifests)
    assert {addon: each["spec"]["sources"][0]["targetRevision"] for addon, each in applications.items()} == {
        "aws-load-balancer-controller": "1.8.1",
        "cert-manager": "v1.15.5",
        "metrics-server": "3.12.2",
    }
    chart, resources = applications["cert-manager"]["spec"]["sources"]
    assert "replicaCount: 3" in chart["helm"]["values"]
    assert resources["path"].endswith("rendered/prod-1/stackgen/cert-manager/resources")


def test_every_builtin_addon_becomes_an_application(application_sets: ApplicationSets, fleet: Fleet) -> None:
    manifests = enable_builtin_addons(fleet, "everything", "1.32").run("render").stdout
    applications = generate(application_sets, "everything", manifests)
    assert sorted(applications) == BUILTIN_ADDONS and len(applications) == 24
