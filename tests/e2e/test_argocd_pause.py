"""The manual's two ways to pause one addon by hand, which need `argocd.applicationSet`."""

import json
from collections.abc import Callable

import pytest

from support.argocd import Argocd, status
from support.documents import Object
from support.fleet import Fleet
from support.helm import probed
from support.kubernetes import Kubernetes

SKIP_RECONCILE = "argocd.argoproj.io/skip-reconcile"
PAUSABLE = {
    "spec": {
        "ignoreApplicationDifferences": [{"jsonPointers": ["/spec/syncPolicy/automated/enabled"]}],
    }
}
SKIPPABLE = {"spec": {"preservedFields": {"annotations": [SKIP_RECONCILE]}}}


def automated(enabled: bool | None) -> Object:
    return {"spec": {"syncPolicy": {"automated": {"enabled": enabled}}}}


def skipped(value: str | None) -> Object:
    return {"metadata": {"annotations": {SKIP_RECONCILE: value}}}


@pytest.mark.parametrize(
    ("cluster", "settings", "pause", "resume"),
    [
        ("pause", {"applicationSet": PAUSABLE}, automated(False), automated(None)),
        ("pause-shared", {"applicationSet": PAUSABLE, "layout": "perAddon"}, automated(False), automated(None)),
        ("pause-strict", {"applicationSet": SKIPPABLE, "ordering": "strict"}, skipped("true"), skipped(None)),
    ],
    ids=["perCluster", "perAddon", "strict"],
)
def test_a_pause_holds_one_addon_until_it_is_lifted(
    new_fleet: Callable[[], Fleet],
    argocd: Argocd,
    lab: Kubernetes,
    probe: Object,
    cluster: str,
    settings: Object,
    pause: Object,
    resume: Object,
) -> None:
    held, free = f"{cluster}-held", f"{cluster}-free"
    fleet = new_fleet().configure(argocd=argocd.settings)

    def deploy(number: int) -> None:
        addons = {name: probe | {"values": {"round": number}} for name in (held, free)}
        lab.apply(fleet.cluster(cluster, argocd=settings, addons=addons).run("render").stdout, "--force-conflicts")

    def deployed(addon: str) -> int | None:
        found = lab.find("configmap", addon, addon)
        return probed(found)["round"] if found else None

    def patch(change: Object) -> None:
        target = ("application", f"{cluster}-{held}", "--namespace", argocd.namespace)
        lab.kubectl("patch", *target, "--type=merge", "--patch", json.dumps(change))

    def has_had_its_chance() -> bool:
        application = argocd.applications(cluster)[held]
        is_due = status(application, "sync", "status") == "OutOfSync"
        # An Application that is skipped is not even compared.
        is_skipped = SKIP_RECONCILE in application["metadata"].get("annotations", {})
        has_new_values = "round: 2" in application["spec"]["sources"][0]["helm"]["values"]
        return deployed(free) == 2 and has_new_values and (is_due or is_skipped)

    deploy(1)
    for addon in (held, free):
        argocd.synced(cluster, addon)
    patch(pause)
    deploy(2)
    argocd.wait_for("the change to reach both Applications", has_had_its_chance)
    assert deployed(held) == 1

    patch(resume)
    argocd.wait_for("the held change", lambda: deployed(held) == 2)
