"""`render --objects` with real Helm 3 and 4, held to what real Argo CD and Flux apply and delete."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path

import pytest

from support.argocd import Argocd
from support.chart_server import ChartServer
from support.documents import Object, config_map, dump, load_all
from support.fleet import Fleet
from support.flux_controllers import FluxFleet, condition
from support.helm import below, chart
from support.kubernetes import Kubernetes
from support.repository import Files

KINDS = "configmaps,persistentvolumeclaims,clusterroles,customresourcedefinitions"
# The engines and the API server add these, and `render --objects` leaves them out.
ADDED = re.compile(
    r"argocd.argoproj.io/tracking-id|meta.helm.sh/|app.kubernetes.io/managed-by|.*toolkit.fluxcd.io/name"
)

TEMPLATE = """\
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: seen}
    data:
      release: {{ .Release.Name }} in {{ .Release.Namespace }}
      chart: {{ .Chart.Version }}
      kubernetes: "{{ .Capabilities.KubeVersion.Minor }}"
      values: {{ toJson .Values | quote }}
      builtIn: "{{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}"
      removed: "{{ .Capabilities.APIVersions.Has "policy/v1beta1" }}"
      neighbour: "{{ .Capabilities.APIVersions.Has "GROUP/v1/Gadget" }}"
      absent: "{{ .Capabilities.APIVersions.Has "GROUP/v2" }}"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: GROUP, namespace: dropped}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: hook, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: test, annotations: {helm.sh/hook: test}}
"""
LEAVING = """\
{{- if not .Values.isTrimmed }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: claim}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: helm-keep, annotations: {helm.sh/resource-policy: keep}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: no-prune, annotations: {argocd.argoproj.io/sync-options: Prune=false}}
---
CRD
{{- end }}
"""

type Lifecycles = dict[tuple[str, str], list[str]]


def crd(kind: str, group: str) -> Object:
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.{group}"},
        "spec": {"group": group, "scope": "Cluster", "names": names, "versions": [version]},
    }


def sample_chart(group: str, is_trimmed: bool = False) -> Files:
    files: dict[str, str | Object] = {
        "values.yaml": {"dropped": "default", "kept": "default", "isTrimmed": is_trimmed},
        "templates/all.yaml": TEMPLATE.replace("GROUP", group),
        "templates/leaving.yaml": LEAVING.replace("CRD", dump(crd("Templated", group))),
    }
    if not is_trimmed:
        files["crds/folder.yaml"] = crd("Foldered", group)
    return chart("objects", files, "2.0.0" if is_trimmed else "1.0.0")


def use_helm(monkeypatch: pytest.MonkeyPatch, major: int) -> None:
    if major == 3:
        monkeypatch.setenv("PATH", str(Path(os.environ["ARGOCD_HELM"]).parent), prepend=os.pathsep)


def rendered(fleet: Fleet, *flags: str) -> list[Object]:
    return json.loads(fleet.run("render", "--objects", "--format=json", *flags).stdout)["items"]


def lifecycles(fleet: Fleet) -> Lifecycles:
    text = fleet.run("render", "--objects", "--addon=app").stdout
    words = re.findall(r"^# Lifecycle: (.*)", text, re.MULTILINE)
    return {
        (each["kind"], each["metadata"]["name"]): line.split(", ")
        for each, line in zip(load_all(text), words, strict=True)
    }


def live(lab: Kubernetes, namespace: str, group: str) -> dict[tuple[str, str], Object]:
    """Returns the sample's objects. One that is being deleted counts as gone."""
    listed = json.loads(lab.kubectl("get", KINDS, "--namespace", namespace, "--output=json").stdout)["items"]
    return {
        (each["kind"], each["metadata"]["name"]): each
        for each in listed
        if "deletionTimestamp" not in each["metadata"]
        and ("namespace" in each["metadata"] or each["metadata"]["name"].endswith(group))
    }


def essence(found: Object) -> Object:
    """Returns the parts of an object that the API server neither adds nor completes."""
    metadata = found["metadata"]
    own = {
        section: {key: value for key, value in metadata.get(section, {}).items() if not ADDED.match(key)}
        for section in ("labels", "annotations")
    }
    return {**own, "namespace": metadata.get("namespace"), "data": found.get("data")}


def assert_is_applied(objects: list[Object], found: dict[tuple[str, str], Object]) -> None:
    expected = {(each["kind"], each["metadata"]["name"]): essence(each) for each in objects}
    assert expected == {key: essence(each) for key, each in found.items()}


def assert_is_pruned(said: Lifecycles, remaining: dict[tuple[str, str], Object], fleet: Fleet) -> None:
    leaving = said.keys() - lifecycles(fleet).keys()
    assert len(leaving) == 5
    assert {key: "pruned" in said[key] for key in leaving} == {key: key not in remaining for key in leaving}


def release_claim(lab: Kubernetes, namespace: str) -> None:
    """Stands in for the controllers that bind a claim and let it be deleted. A sync waits for both."""
    lab.set_status("persistentvolumeclaim", "claim", namespace, {"phase": "Bound"})
    patch = json.dumps({"metadata": {"finalizers": None}})
    lab.kubectl("patch", "persistentvolumeclaim/claim", "--namespace", namespace, "--type=merge", "--patch", patch)


def test_argocd_applies_and_prunes_what_is_rendered(
    fleet: Fleet, argocd: Argocd, charts: ChartServer, monkeypatch: pytest.MonkeyPatch
) -> None:
    group, namespace = "objects.argocd.example.com", "objects-app"
    use_helm(monkeypatch, 3)
    operator = {"resources": {"crd": {"manifest": crd("Gadget", group)}}}
    app = {
        **charts.publish(sample_chart(group)),
        "namespace": namespace,
        "values": {"dropped": None, "big": 10000000},
        "source": {"helm": {"releaseName": "patched", "parameters": [{"name": "a.b", "value": "$ARGOCD_APP_NAME,c"}]}},
        "resources": {"late": {"manifest": config_map("late")}},
    }
    fleet.configure(argocd=argocd.settings).cluster("objects", addons={"operator": operator}).release()
    with argocd.root("objects-root", fleet):
        argocd.synced("objects", "operator")
        argocd.refresh("objects-root", fleet.cluster("objects", addons={"operator": operator, "app": app}).release())
        argocd.wait_for("the claim", lambda: argocd.lab.find("persistentvolumeclaim", "claim", namespace))
        release_claim(argocd.lab, namespace)
        argocd.synced("objects", "app")
        assert_is_applied(rendered(fleet), live(argocd.lab, namespace, group))

        said = lifecycles(fleet)
        app |= charts.publish(sample_chart(group, is_trimmed=True))
        argocd.refresh("objects-root", fleet.cluster("objects", addons={"operator": operator, "app": app}).release())

        def has_synced() -> bool:
            # Argo CD clears this field when it starts an operation.
            state = argocd.applications("objects")["app"]["status"].get("operationState", {})
            return state.get("phase") == "Succeeded" and "2.0.0" in state["syncResult"]["revisions"]

        argocd.wait_for("the second version", has_synced)
        assert_is_pruned(said, live(argocd.lab, namespace, group), fleet)


def test_flux_applies_and_prunes_what_is_rendered(site: FluxFleet) -> None:
    group = "objects.flux.example.com"
    # No claim is ever bound here, so Helm must not wait.
    no_wait = {"disableWait": True}
    patch = {
        "commonMetadata": {"labels": {"team": "a"}},
        "values": {"patched": 1},
        "install": no_wait,
        "upgrade": no_wait,
    }
    app = {
        "path": "../files/chart",
        "dependsOn": ["operator"],
        "values": {"dropped": None, "big": 10000000},
        "helmRelease": {"spec": patch},
        "resources": {"late": {"manifest": config_map("late")}},
    }
    site.fleet.write(below("files/chart", sample_chart(group)))
    site.addons(app=app, operator={"resources": {"crd": {"manifest": crd("Gadget", group)}}}).install().settle()
    objects = [each for each in rendered(site.fleet) if each["kind"] != "Namespace"]
    assert_is_applied(objects, live(site.cluster, site.apps, group))

    said = lifecycles(site.fleet)
    (site.fleet.root / "files/chart/crds/folder.yaml").unlink()
    site.fleet.write(below("files/chart", sample_chart(group, is_trimmed=True)))
    site.release().settle()
    assert_is_pruned(said, live(site.cluster, site.apps, group), site.fleet)


VOLATILE = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: a-{{ randAlphaNum 12 | lower }}}
data:
  year: "{{ now | date "2006" }}"
  second: "{{ unixEpoch (now) }}"
  evaluated: "{{ tpl .Values.evaluated . }}"
  literal: {{ .Values.literal | quote }}
  steady: "{{ `now` }}"
"""


@pytest.mark.parametrize("major", [3, 4])
def test_real_helm_varies_and_fails(fleet: Fleet, monkeypatch: pytest.MonkeyPatch, major: int) -> None:
    use_helm(monkeypatch, major)
    fleet.write(below("files/chart", chart("volatile", {"templates/a.yaml": VOLATILE})))
    values = {"evaluated": "{{ now | unixEpoch }}", "literal": "{{ now }}", "password": "s3cr3t-Value"}
    fleet.cluster("one", addons={"app": {"path": "../files/chart", "values": values}})
    assert (
        "# Varies: /data/evaluated, /data/second, /data/year, /metadata/name\n"
        in fleet.run("render", "--objects").stdout
    )

    fleet.write({"files/chart/templates/a.yaml": '{{ fail (printf "%s is too weak" .Values.password) }}'})
    failed = fleet.run("render", "--objects", check=False)
    assert failed.returncode == 1 and "error[render-failed]" in failed.stderr
    assert "*** is too weak" in failed.stderr and "s3cr3t" not in failed.stderr


@pytest.mark.parametrize("major", [3, 4])
def test_a_chart_in_git_is_stored_and_gets_its_commit_under_flux(
    fleet: Fleet, new_fleet: Callable[[], Fleet], monkeypatch: pytest.MonkeyPatch, major: int
) -> None:
    use_helm(monkeypatch, major)
    template = (
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME}, data: {a: '{{ .Chart.Version }} {{ .Values.a }}'} }"
    )
    files = {
        "values.yaml": {"a": "default"},
        "prod.yaml": {"a": "prod"},
        "templates/a.yaml": template.replace("NAME", "a"),
    }
    ignored = {".helmignore": "ignored.yaml\n", "templates/ignored.yaml": "{{ fail `ignored` }}"}
    source = new_fleet().write(below("app", chart("app", files | ignored)))
    commit = source.commit()
    source.push()
    app = {"repoUrl": source.url, "path": "app", "version": "main", "createNamespace": False}
    fleet.cluster("one", addons={"app": app}).run("charts", "lock")

    def data(*flags: str) -> list[str]:
        return [each["data"]["a"] for each in rendered(fleet, *flags)]

    assert data("--offline") == ["1.0.0 default"]
    patch = {"spec": {"chart": {"spec": {"valuesFiles": ["./app/values.yaml", "./app/prod.yaml"]}}}}
    fleet.cluster("one", engine="flux", addons={"app": {**app, "helmRelease": patch}})
    assert data("--offline") == [f"1.0.0+{commit[:12]} prod"]

    dependency = {"name": "sibling", "version": "1.0.0", "repository": "file://../sibling"}
    source.write(below("sibling", chart("sibling", {"templates/b.yaml": template.replace("NAME", "b")})))
    source.write(
        {"app/Chart.yaml": {"apiVersion": "v2", "name": "app", "version": "1.0.0", "dependencies": [dependency]}}
    )
    source.commit()
    source.push()
    fleet.cluster("one", addons={"app": app}).run("charts", "lock", "--update")
    assert data() == ["1.0.0 ", "1.0.0 default"]


REPEATED_KEY = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: key, annotations: {HOOK}}\ndata:\n  a: b\n  a: c\n"
REPEATED = {
    "key": REPEATED_KEY.replace("HOOK", ""),
    "object": 2 * f"---\n{dump(config_map('object'))}",
    "hook": REPEATED_KEY.replace("HOOK", "helm.sh/hook: pre-install"),
}


def test_flux_fails_on_what_a_chart_repeats(site: FluxFleet) -> None:
    for name, template in REPEATED.items():
        site.fleet.write(below(f"files/{name}", chart(name, {"templates/a.yaml": template})))
    site.addons(**{name: {"path": f"../files/{name}"} for name in REPEATED}).install()
    for name in REPEATED:
        released = site.wait_for(name, lambda name=name: condition(site.find("helmrelease", name), "Released"))
        result = site.fleet.run("render", "--objects", "--addon", name, check=False)
        assert (released["status"] == "True") == (result.returncode == 0) == (name == "hook"), released["message"]
        assert ("[render-failed]" in result.stderr) == (name != "hook")
    site.fleet.run("render", "--objects", "--engine=argocd")
