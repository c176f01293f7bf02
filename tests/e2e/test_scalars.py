"""Any scalar reaches a chart as it would from a plain values file, by each route that values take."""

from collections.abc import Callable
from random import Random

import pytest

from support import generators
from support.documents import Object, assert_same, dump, split
from support.fleet import Fleet
from support.flux import flux_values
from support.helm import helm_values
from support.process import run

type Deliver = Callable[..., Object]


def read_by_helm(*files: str | Object) -> Object:
    return helm_values(*files, defaults={})


def entry(written: str) -> str:
    """A map entry whose key shows how its value was written, for the failure message."""
    return f"{dump(f'({written})').strip()}: {written}"


@pytest.fixture(params=["argocd", "flux", "flux-with-null"])
def deliver(request: pytest.FixtureRequest, fleet: Fleet, probe: Object) -> Deliver:
    """Takes values files through stackgen and the engine's tools, and returns what the chart sees."""

    def through_engine(*texts: str) -> Object:
        files = {f"files/{index}.yaml": text for index, text in enumerate(texts)}
        addon = {**probe, "valuesFiles": [f"../{name}" for name in files]}
        fleet.write(files)
        if request.param == "argocd":
            return read_by_helm(fleet.cluster("one", addons={"probe": addon}).argocd_values("one")["probe"])
        # A null moves the values from the HelmRelease to a ConfigMap.
        has_null = request.param == "flux-with-null"
        addon["values"] = {"dropped": None} if has_null else {}
        fleet.cluster("one", engine="flux", addons={"probe": addon}).run("render", "--write")
        built = run("kustomize", "build", fleet.root / "rendered/one/stackgen/probe/chart").stdout
        # Helm has Kubernetes' own YAML reader, which PyYAML does not match.
        objects = [read_by_helm(document) for document in split(built)]
        seen = read_by_helm(*flux_values(objects)["probe"])
        seen.pop("dropped", None)
        return seen

    return through_engine


# One rare character can move all the values to a ConfigMap, so the inline route needs a run without them.
@pytest.fixture(
    params=[generators.FRAGMENTS, generators.FRAGMENTS + generators.RARE_CHARACTERS], ids=["common", "rare"]
)
def fragments(request: pytest.FixtureRequest) -> list[str]:
    return request.param


def test_strings(deliver: Deliver, fragments: list[str]) -> None:
    texts = generators.strings(Random(1), 3000, fragments)
    values = {f"s{index}": [text, {"nested": text}] for index, text in enumerate(texts)}
    assert_same(deliver(dump(values)), values)


def test_keys(deliver: Deliver, fragments: list[str]) -> None:
    # A final `+` appends to a list. `<<` would change the route; test_flux.py has it.
    keys = [key for key in generators.strings(Random(2), 1500, fragments) if not key.endswith("+") and key != "<<"]
    values = {f"k{index}": {key: index} for index, key in enumerate(keys)}
    assert_same(deliver(dump(values)), values)


def test_unquoted_scalars(deliver: Deliver) -> None:
    scalars = generators.plain_scalars(Random(3), 4000)
    text = "".join(entry(scalar) + "\n" for scalar in scalars)
    assert_same(deliver(text), read_by_helm(text))


def test_block_scalars(deliver: Deliver) -> None:
    random = Random(4)
    blocks = dict.fromkeys(generators.block_scalar(random) for _ in range(1000))
    text = "".join(map(entry, blocks))
    assert_same(deliver(text), read_by_helm(text))


def test_block_scalars_that_end_a_file_without_a_newline(deliver: Deliver) -> None:
    blocks = [
        f"{style}{chomp}\n  one\n  two{end}" for style in "|>" for chomp in ("", "-", "+") for end in ("", " ", "\n  ")
    ]
    texts = [entry(block) for block in blocks]
    assert_same(deliver(*texts), read_by_helm(*texts))


def test_anchors_and_merge_keys(deliver: Deliver) -> None:
    text = """\
base: &base {a: 1, b: {c: 2}}
other: &other {a: 3, d: 4}
copy: *base
merged: {<<: *base, b: {e: 5}}
both: {<<: [*base, *other]}
tagged: [!!str 1.30, !!str on, !!int "7", !!float 1]
"""
    assert_same(deliver(text), read_by_helm(text))
