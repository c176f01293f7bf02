"""The Renovate preset, with Renovate itself. It only extracts, and so contacts no repository."""

import json
import shutil
from pathlib import Path

from support.documents import load_all
from support.fleet import PROJECT
from support.process import run
from support.repository import write_files

PRESET = PROJECT / "examples/renovate.json"
# Renovate is installed without its native regular expressions.
ENV = ("env", "RENOVATE_X_IGNORE_RE2=true")
OWN_STACK = """\
extends: builtin
addons:
  "*": {onRemove: keep}
  argocd: {targetRevision: 7.0.0}
  aws_ebs_csi_driver: {version: 2.0.0, variants: [{when: {}, version: 2.1.0}], values: {version: 9.9.9}}
  cert-manager: {repoURL: "https://fork.example/charts/", version: v1.0.0}
  dropped: null
  own:
    version: 1.0.0
    chart: other
    repoUrl: registry.example/charts
    extraCharts:
      more_crds: {repoUrl: "oci://registry.example/charts", version: 1.1.0}
      dropped: null
  in-git: {repoUrl: "https://git.example/a.git", path: chart, version: v1.0.0}
  keda: {version: "${{ cluster.facts.keda }}"}
  defined-elsewhere: {version: 1.0.0}
"""


def extracted(folder: Path) -> dict[str, set[tuple[str, str]]]:
    """By file, each chart's full address and version."""
    shutil.copy(PRESET, folder / "renovate.json")
    flags = ("--platform=local", "--dry-run=extract", "--enabled-managers=custom.jsonata")
    log = run(*ENV, "LOG_FORMAT=json", "renovate", *flags, cwd=folder).stdout
    (found,) = (line["packageFiles"] for line in map(json.loads, log.splitlines()) if "packageFiles" in line)

    def address(dependency: dict[str, str]) -> str:
        if dependency["datasource"] == "docker":
            return f"oci://{dependency['packageName']}"
        return f"{dependency['registryUrls'][0].rstrip('/')}/{dependency['packageName']}"

    return {
        file["packageFile"]: {(address(each), each["currentValue"]) for each in file["deps"]}
        for file in found["jsonata"]
    }


def test_renovates_validator_accepts_the_preset() -> None:
    result = run(*ENV, "renovate-config-validator", "--strict", "--no-global", PRESET)
    assert "Config validated successfully" in result.stdout


def test_it_finds_the_versions_of_editable_stacks_and_no_others(tmp_path: Path) -> None:
    shutil.copytree(PROJECT / "examples/fleet", tmp_path / "example")
    run("stackgen", "init", tmp_path / "new")
    built_in = (PROJECT / "stacks/1.33.yaml").read_text()
    write_files(tmp_path, {"stacks/1.33.yaml": built_in, "stacks/1.34.yml": OWN_STACK})
    (base,) = load_all((PROJECT / "stacks/base.yaml").read_text())

    def of_built_in_addons(file: Path) -> set[tuple[str, str]]:
        addons = load_all(file.read_text())[0]["addons"].items()
        charts = ((base["addons"][name], addon["version"]) for name, addon in addons)
        return {(f"{known['repoUrl']}/{known['chart']}", version) for known, version in charts}

    (initial,) = (tmp_path / "new/stacks").glob("*.yaml")
    files = ["example/stacks/1.29.yaml", "example/stacks/1.30.yaml", f"new/stacks/{initial.name}", "stacks/1.33.yaml"]
    assert list((tmp_path / "example/stacks/revisions").glob("*/stack.yaml"))
    assert extracted(tmp_path) == {
        **{file: of_built_in_addons(tmp_path / file) for file in files},
        "stacks/1.34.yml": {
            ("https://argoproj.github.io/argo-helm/argo-cd", "7.0.0"),
            ("https://kubernetes-sigs.github.io/aws-ebs-csi-driver/aws-ebs-csi-driver", "2.0.0"),
            ("https://fork.example/charts/cert-manager", "v1.0.0"),
            ("oci://registry.example/charts/other", "1.0.0"),
            ("oci://registry.example/charts/more-crds", "1.1.0"),
        },
    }
