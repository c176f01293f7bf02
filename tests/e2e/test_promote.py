"""`promote` with what real Argo CD reports, and its commits as real git sees them."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from support.argocd import Argocd, is_synced, status
from support.chart_server import ChartServer
from support.documents import Object
from support.fleet import Fleet, elements
from support.helm import below, chart, probe_chart
from support.process import Result, run

STACK = "stacks/1.34.yaml"
# No pod runs in the lab, so this never becomes healthy.
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: stuck}
spec:
  selector: {matchLabels: {app: stuck}}
  template:
    metadata: {labels: {app: stuck}}
    spec: {containers: [{name: stuck, image: never-pulled}]}
"""


def promote(root: Path, *flags: str | Path, stdin: str = "") -> Result:
    return run("stackgen", "promote", "1.34", *flags, cwd=root, stdin=stdin, check=False)


def assert_refused(result: Result, code: str, reason: str) -> None:
    assert result.returncode == 1 and f"error[{code}]" in result.stderr and reason in result.stderr, result.stderr


class Rollout:
    """A fleet whose dev cluster is synced by Argo CD. Prod has no cluster, so its pin is all that moves."""

    CLUSTER = "promoting"
    ROOT = "promoting-root"

    def __init__(self, fleet: Fleet, argocd: Argocd) -> None:
        self.fleet = fleet
        self.argocd = argocd

    def edit(self, **addons: Object) -> None:
        self.fleet.write({STACK: {"addons": {"*": {"namespace": self.CLUSTER}, **addons}}})

    def deploy(self, **addons: Object) -> None:
        """Returns once each addon's Application is synced as the stack now says."""
        self.edit(**addons)
        self.argocd.refresh(self.ROOT, self.fleet.release())
        application_set = self.argocd.lab.get("applicationset", f"addons-{self.CLUSTER}", self.argocd.namespace)
        for element in elements(application_set):
            self._wait_for(element["addon"], element["patch"]["spec"]["sources"])

    def _wait_for(self, addon: str, sources: list[Object]) -> None:
        def has_synced() -> bool:
            found = self.argocd.applications(self.CLUSTER).get(addon)
            return bool(found) and found["spec"]["sources"] == sources and is_synced(found)

        self.argocd.wait_for(f"{addon} to sync", has_synced)

    def wait_for_health(self, addon: str, health: str) -> None:
        self.argocd.wait_for(
            f"{addon} to be {health}",
            lambda: status(self.argocd.applications(self.CLUSTER)[addon], "health", "status") == health,
        )

    def report(self) -> str:
        return self.argocd.lab.kubectl("get", "applications", "--all-namespaces", "--output=json").stdout

    def check(self) -> Result:
        return promote(self.fleet.root, "--dry-run", "--require-healthy", "-", stdin=self.report())


@pytest.fixture(scope="module")
def rollout(new_fleet: Callable[[], Fleet], argocd: Argocd, probe: Object) -> Iterator[Rollout]:
    fleet = new_fleet().configure(argocd=argocd.settings, promotion=["dev", "prod"])
    rollout = Rollout(fleet.cluster(Rollout.CLUSTER, environment="dev"), argocd)
    rollout.edit(app=probe)
    fleet.release()
    with argocd.root(Rollout.ROOT, fleet):
        yield rollout


def test_healthy_addons_of_every_kind_pass(
    rollout: Rollout, probe: Object, new_fleet: Callable[[], Fleet], tmp_path: Path
) -> None:
    upstream = new_fleet().write(below("chart", probe_chart("from-git")))
    upstream.commit()
    upstream.git("tag", "v1.0.0")
    upstream.push()
    rollout.fleet.write(below("charts/local", probe_chart("local")))
    resources = {"cm": {"manifest": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "bare"}}}}
    values = {"text": "1.30", "number": 1.5, "gone": None, "template": "{{ .Release.Name }}", "lines": "a\nb\n"}
    addons = {
        "app": {**probe, "values": values, "extraCharts": {"extra": {**probe, "values": {"a": 1}}}},
        "git": {"repoUrl": upstream.url, "path": "chart", "version": "v1.0.0"},
        "local": {"path": "charts/local"},
        "bare": {"resources": resources},
    }
    rollout.deploy(**addons)
    for addon in addons:
        rollout.wait_for_health(addon, "Healthy")
    result = rollout.check()
    assert result.returncode == 0, result.stderr

    (tmp_path / "report.json").write_text(rollout.report())
    rollout.fleet.run("promote", "1.34", "--require-healthy", tmp_path / "report.json")
    assert "1.34-r" in rollout.fleet.read("environments/prod.yaml")


def test_an_old_version_is_refused_until_argo_cd_has_synced_the_new(
    rollout: Rollout, charts: ChartServer
) -> None:
    old, new = (charts.publish(probe_chart("promoted", version)) for version in ("1.0.0", "1.1.0"))
    rollout.deploy(versioned=old)
    rollout.edit(versioned=new)
    assert_refused(rollout.check(), "gate-health", "versioned on promoting is at 1.0.0, not 1.1.0")
    rollout.deploy(versioned=new)
    rollout.wait_for_health("versioned", "Healthy")
    assert rollout.check().returncode == 0


def test_old_values_are_refused(rollout: Rollout, probe: Object) -> None:
    for old in ({}, {"a": 1}):
        rollout.deploy(valued={**probe, "values": old})
        rollout.edit(valued={**probe, "values": {"a": 2}})
        assert_refused(rollout.check(), "gate-health", "valued on promoting has other values")


def test_an_unhealthy_application_is_refused(rollout: Rollout, charts: ChartServer) -> None:
    rollout.deploy(stuck=charts.publish(chart("stuck", {"templates/deployment.yaml": DEPLOYMENT})))
    rollout.wait_for_health("stuck", "Progressing")
    assert_refused(rollout.check(), "gate-health", "stuck on promoting is Progressing, not Healthy")


def test_a_missing_application_is_refused(rollout: Rollout, probe: Object) -> None:
    rollout.edit(unpushed=probe)
    assert_refused(rollout.check(), "gate-health", "has no Application promoting-unpushed")


@pytest.fixture
def bumped(fleet: Fleet) -> Fleet:
    """A committed bump waits in dev, and staging has a soak."""
    fleet.configure(promotion=["dev", {"environment": "staging", "soak": "24h"}, "prod"])
    for name in ("dev", "staging", "prod"):
        fleet.cluster(name, environment=name)
    fleet.write({STACK: {"addons": {"app": {"repoUrl": "https://charts.example.com", "version": "1.0.0"}}}})
    fleet.write({"README.md": "old\n"}).run("promote", "1.34", "--all")
    fleet.release()
    fleet.run("stack", "set", "1.34", "app=2.0.0", "--commit")
    return fleet


def test_the_commit_holds_its_own_files_and_leaves_other_work(bumped: Fleet) -> None:
    bumped.write({"README.md": "staged\n", "staged.txt": "", "intended.txt": "later\n"})
    bumped.git("add", "README.md", "staged.txt")
    bumped.git("add", "--intent-to-add", "intended.txt")
    bumped.write({"README.md": "edited\n", "untracked.txt": ""})
    views = (("status", "--porcelain"), ("diff", "--cached"), ("diff",))
    before, parent = [bumped.git(*view) for view in views], bumped.git("rev-parse", "HEAD")

    report = json.loads(bumped.run("promote", "1.34", "--commit", "--format", "json").stdout)
    assert [bumped.git(*view) for view in views] == before
    assert bumped.git("log", "-1", "--format=%H %P %s") == f"{report['commit']} {parent} Promote 1.34-r2 to staging"
    assert bumped.git("diff", "--name-only", "HEAD~", "HEAD").split() == [file["path"] for file in report["files"]]
    bumped.git("fsck", "--strict")


def test_a_checkout_with_crlf_commits_lf(bumped: Fleet, tmp_path: Path) -> None:
    run("git", "clone", "--config", "core.autocrlf=true", bumped.root, tmp_path)
    result = promote(tmp_path, "--commit")
    assert result.returncode == 0, result.stderr
    assert run("git", "status", "--porcelain", cwd=tmp_path).stdout == ""
    assert "i/crlf" not in run("git", "ls-files", "--eol", cwd=tmp_path).stdout
    assert (tmp_path / "environments/staging.yaml").read_bytes() == b'stacks:\r\n  "1.34": 1.34-r2\r\n'


def test_a_linked_work_tree_commits_to_its_own_branch(bumped: Fleet, tmp_path: Path) -> None:
    bumped.git("worktree", "add", "-b", "promotion", tmp_path)
    assert promote(tmp_path, "--commit").returncode == 0
    assert bumped.git("log", "--format=%s", "main..promotion") == "Promote 1.34-r2 to staging"
    assert run("git", "status", "--porcelain", cwd=tmp_path).stdout == ""


def test_the_commit_is_signed_or_not_made(bumped: Fleet, tmp_path: Path) -> None:
    key, signers = tmp_path / "key", tmp_path / "signers"
    settings = {
        "commit.gpgSign": "true",
        "gpg.format": "ssh",
        "user.signingKey": key,
        "gpg.ssh.allowedSignersFile": signers,
    }
    for name, value in settings.items():
        bumped.git("config", name, value)
    assert_refused(promote(bumped.root, "--commit"), "git", "cannot sign")
    assert bumped.git("status", "--porcelain") == ""

    run("ssh-keygen", "-t", "ed25519", "-N", "", "-f", key)
    signers.write_text(f"test@example.com {key.with_suffix('.pub').read_text()}")
    bumped.run("promote", "1.34", "--commit")
    assert bumped.git("log", "-1", "--format=%G? %s") == "G Promote 1.34-r2 to staging"
    assert bumped.git("status", "--porcelain") == ""


def test_the_soak_gate_needs_more_than_a_shallow_clone(
    bumped: Fleet, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    bumped.run("promote", "1.34")
    with monkeypatch.context() as past:
        past.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        bumped.commit()
    bumped.write({"README.md": "new\n"}).commit()
    run("git", "clone", "--depth=1", bumped.root.as_uri(), tmp_path)
    assert_refused(promote(tmp_path), "gate-soak", "git fetch --unshallow")
    run("git", "fetch", "--unshallow", cwd=tmp_path)
    assert "Promote 1.34-r2 to prod" in promote(tmp_path, "--commit").stdout
    assert run("git", "status", "--porcelain", cwd=tmp_path).stdout == ""
