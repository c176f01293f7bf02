"""The real controller generates the same Applications from a GitOps Bridge repository and from its import."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import bridge
from support.documents import Object, load_all
from support.fleet import PROJECT, Fleet
from support.git_server import GitServer
from support.kubernetes import Kubernetes
from support.repository import Repository

FIXTURES = PROJECT / "tests/testsuite/import/fixtures"


@pytest.fixture(scope="module")
def controller(lab: Kubernetes) -> bridge.ApplicationSetsWithGit:
    return bridge.ApplicationSetsWithGit(lab, "bridge")


@dataclass
class Trial:
    controller: bridge.ApplicationSetsWithGit
    original: Repository
    fleet: Fleet
    server: str

    def on_loopback(self, text: str) -> str:
        text = text.replace("https://git.example.com/platform.git", self.original.url)
        text = text.replace("registry.example.com", self.server.removeprefix("http://"))
        return text.replace("https://charts.example.com", self.server)

    def start(self, fixture: str, *switches: str) -> list[Object]:
        """Pushes the original with these settings of the chart turned on, imports it, and returns the Secrets."""
        shutil.copytree(FIXTURES / fixture, self.original.root, dirs_exist_ok=True)
        for path in self.original.root.rglob("*.yaml"):
            text = self.on_loopback(path.read_text())
            for switch in switches:
                text = text.replace(f"{switch}: false", f"{switch}: true")
            path.write_text(text)
        self.original.commit()
        self.original.push()
        secrets = self.original.root.parent / "secrets.yaml"
        secrets.write_text(self.on_loopback((FIXTURES / "secrets.yaml").read_text()))
        self.fleet.run("import", "bridge", self.original.root, "--clusters", secrets)
        self.fleet.run("validate")
        self.fleet.run("render", "--write")
        return load_all(secrets.read_text())

    def agreeing(self, secrets: list[Object], sets: list[Object]) -> int:
        before = bridge.generate(self.controller, secrets, sets)
        after = bridge.generate(self.controller, secrets, bridge.fleet_sets(self.fleet.root, secrets))
        comparison = bridge.compare(before, self.original.root, after, self.fleet.root)
        assert not comparison.problems, "\n".join(comparison.problems)
        return comparison.agreeing


@pytest.fixture
def trial(
    controller: bridge.ApplicationSetsWithGit, git_server: GitServer, new_fleet: Callable[[], Fleet], tmp_path: Path
) -> Trial:
    return Trial(controller, Repository(tmp_path / "original", git_server.create()), new_fleet(), git_server.url)


def test_hand_written_application_sets(trial: Trial) -> None:
    secrets = trial.start("sets")
    assert trial.agreeing(secrets, bridge.written_sets(trial.original.root / "bootstrap")) == 12


def test_the_chart_on_each_cluster(trial: Trial) -> None:
    # Each cluster has an Argo CD of its own, so their Applications have the same names.
    counts = [trial.agreeing([each], bridge.chart_sets(trial.original.root, each)) for each in trial.start("chart")]
    assert counts == [1, 3, 2, 3]


def test_the_chart_on_a_hub_with_stacks(trial: Trial) -> None:
    secrets = trial.start("chart", "useSelector", "useStack")
    assert trial.agreeing(secrets, bridge.chart_sets(trial.original.root, secrets[0])) == 10
