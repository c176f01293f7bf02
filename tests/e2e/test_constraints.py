"""`when: {version: ...}` means what Helm's `semverCompare` does."""

import json
import re
from random import Random

import pytest
import yaml

from support import generators
from support.documents import Object
from support.fleet import Fleet
from support.helm import below, chart, template
from support.process import run
from support.repository import write_files

COMPARISON = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: matches}
data:
{{- range $version := .Values.versions }}
  {{ quote $version }}: "{{ range $at, $each := $.Values.constraints }}
    {{- if semverCompare $each $version }}{{ $at }} {{ end }}
  {{- end }}"
{{- end }}
"""
WRITTEN_BY_PEOPLE = [
    "1.2",
    ">=1.1 <2",
    "1.x",
    "*",
    "^0.0",
    "~1",
    ">=1.0.0-0",
    "1 - 2",
    "latest",
    "==1.0.0",
    "1.2.3.4",
    ">=",
]


@pytest.fixture(scope="module")
def validity(tmp_path_factory: pytest.TempPathFactory) -> dict[str, bool]:
    """Constraints, and whether Helm takes each."""
    random = Random(0)
    constraints = list(dict.fromkeys([*WRITTEN_BY_PEOPLE, *(generators.constraint(random) for _ in range(800))]))
    # An invalid one ends a whole render, but one `helm lint` judges many charts apart.
    folder = tmp_path_factory.mktemp("constraints")
    names = [f"c{index}" for index in range(len(constraints))]
    for name, text in zip(names, constraints, strict=True):
        test = f'{{{{ $_ := semverCompare {json.dumps(text)} "1.0.0" }}}}'
        write_files(folder, below(name, chart(name, {"templates/test.yaml": test})))
    report = run("helm", "lint", *names, cwd=folder, check=False).stdout
    sections = re.split(r"==> Linting c\d+\n", report)[1:]
    return {
        text: "error calling semverCompare" not in section for text, section in zip(constraints, sections, strict=True)
    }


def test_the_same_constraints_are_invalid(fleet: Fleet, probe: Object, validity: dict[str, bool]) -> None:
    variants = [{"when": {"version": text}} for text in validity]
    fleet.cluster("one", addons={"probe": {**probe, "variants": variants}})
    report = json.loads(fleet.run("render", "--check", "--format=json", check=False).stdout)
    lines = fleet.read("clusters/one.yaml").splitlines()
    errors = (lines[each["line"] - 1] for each in report["diagnostics"] if each["severity"] == "error")
    refused = {json.loads(f"{{{line}}}")["version"] for line in errors}
    invalid = {text for text, is_valid in validity.items() if not is_valid}
    assert "latest" in invalid and "1.2" not in invalid
    assert not refused ^ invalid, (
        f"only stackgen refuses {sorted(refused - invalid)}, only Helm {sorted(invalid - refused)}"
    )


def test_the_same_versions_match(fleet: Fleet, probe: Object, validity: dict[str, bool]) -> None:
    random = Random(1)
    versions = list(dict.fromkeys(generators.version(random) for _ in range(60)))
    constraints = [text for text, is_valid in validity.items() if is_valid]
    variants = [{"when": {"version": text}, "values": {str(at): True}} for at, text in enumerate(constraints)]
    addons = {f"v{at}": {**probe, "version": version, "variants": variants} for at, version in enumerate(versions)}
    rendered = fleet.cluster("one", addons=addons).argocd_values("one")
    comparison = chart("comparison", {"templates/matches.yaml": COMPARISON})
    (by_helm,) = template(comparison, {"versions": versions, "constraints": constraints})

    def pairs(matches: dict[str, list[str]]) -> set[tuple[str, str]]:
        return {(constraints[int(at)], version) for version, indexes in matches.items() for at in indexes}

    actual = pairs({version: list(yaml.safe_load(rendered[f"v{at}"]) or {}) for at, version in enumerate(versions)})
    expected = pairs({version: indexes.split() for version, indexes in by_helm["data"].items()})
    assert 0 < len(expected) < len(versions) * len(constraints)
    assert not actual ^ expected, (
        f"only stackgen matches {sorted(actual - expected)[:30]}, only Helm {sorted(expected - actual)[:30]}"
    )
