"""`validate` and `helm template` agree on schemas, on how values merge over defaults, and on `kubeVersion`."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import pytest

from support.chart_server import package, serve_charts
from support.documents import Object
from support.fleet import Fleet
from support.helm import PROBE_TEMPLATE, below, chart, probed, template
from support.process import run
from support.repository import Files

DRAFT_4, DRAFT_7 = (f"http://json-schema.org/draft-0{number}/schema#" for number in (4, 7))


def with_schema(name: str, defaults: Object, schema: Object, **metadata: Any) -> Files:
    files = chart(name, {"values.yaml": defaults, "values.schema.json": json.dumps(schema)})
    return {**files, "Chart.yaml": {"apiVersion": "v2", "name": name, "version": "1.0.0", **metadata}}


def typed(**properties: Any) -> Object:
    described = {key: {"type": kind} if isinstance(kind, str) else kind for key, kind in properties.items()}
    return {"type": "object", "properties": described}


CACHE = with_schema(
    "cache",
    {"size": 1, "mode": "lru"},
    {**typed(size="integer", mode="string", **{"global": typed(region="string")}), "required": ["mode"]},
)
CHARTS: dict[str, Files] = {
    "types": with_schema(
        "types",
        {"replicas": 1, "image": {"tag": "v1"}, "unset": None},
        {
            **typed(
                replicas={"type": "integer", "minimum": 1},
                image={**typed(tag="string"), "required": ["tag"], "additionalProperties": False},
                policy={"enum": ["Always", "Never"]},
                name={"type": "string", "pattern": "^[a-z]+\\d?$", "maxLength": 5},
                ports={"type": "array", "items": {"$ref": "#/$defs/port"}, "uniqueItems": True},
                unset="string",
                on_off="boolean",
                address={"format": "ipv4"},
            ),
            "$defs": {"port": {"oneOf": [{"type": "integer", "maximum": 65535}, {"type": "string"}]}},
            "if": {"required": ["policy"], "properties": {"policy": {"const": "Never"}}},
            "then": {"required": ["name"]},
        },
    ),
    "seven": with_schema(
        "seven",
        {},
        {
            "$schema": DRAFT_7,
            **typed(address={"format": "ipv4"}, beside={"$ref": "#/definitions/any", "type": "string"}),
            "definitions": {"any": {}},
            "dependencies": {"user": ["password"]},
        },
    ),
    "four": with_schema(
        "four", {}, {"$schema": DRAFT_4, **typed(count={"type": "integer", "maximum": 5, "exclusiveMaximum": True})}
    ),
    "parent": {
        **with_schema(
            "parent",
            {"first": {"size": 2}, "second": {"enabled": False}},
            typed(first=typed(size={"maximum": 9})),
            dependencies=[
                {"name": "cache", "version": "1.0.0", "alias": "first", "tags": ["caches"]},
                {"name": "cache", "version": "1.0.0", "alias": "second", "condition": "second.enabled"},
            ],
        ),
        **below("charts/cache", CACHE),
    },
    "recent": with_schema("recent", {}, {}, kubeVersion=">=1.31.0-0"),
    "released": with_schema("released", {}, {}, kubeVersion=">=1.30.2 <1.33"),
    "either": with_schema("either", {}, {}, kubeVersion="~1.30.0 || 1.33 - 1.34"),
}


@dataclass
class Pair:
    chart: str
    is_accepted: bool
    values: str = "{}"
    kubernetes: str = "1.34.0"


def pairs(name: str, accepted: list[str], refused: list[str]) -> list[Pair]:
    return [Pair(name, values in accepted, values) for values in accepted + refused]


def versions(name: str, accepted: list[str], refused: list[str]) -> list[Pair]:
    return [Pair(name, version in accepted, kubernetes=version) for version in accepted + refused]


PAIRS = [
    *pairs(
        "types",
        ["{}", "{replicas: 2.0}", "{replicas: 1e3}", "{replicas: null}", "{image: {}}", "{image: {tag: '1.30'}}"]
        + ["{name: abc1}", "{ports: [80, http]}", "{policy: Never, name: a}", "{on_off: yes}", "{address: nowhere}"],
        ["{replicas: '2'}", "{replicas: 0}", "{replicas: 1.5}", "{image: {tag: 1.30}}", "{image: {tag: null}}"]
        + ["{image: {tga: a}}", "{image: {other: null}}", "{image: text}", "{policy: always}", "{policy: Never}"]
        + ["{name: Abc}", "{name: abcdef}", "{name: no}", "{name: null}", "{ports: [70000]}", "{ports: [1, 1]}"],
    ),
    *pairs(
        "seven", ["{address: 127.0.0.1}", "{beside: 1}", "{user: a, password: b}"], ["{address: nowhere}", "{user: a}"]
    ),
    *pairs("four", ["{count: 4}", "{count: 4.0}"], ["{count: 5}"]),
    *pairs(
        "parent",
        ["{}", "{second: {size: big}}", "{first: {size: 1.5}, tags: {caches: false}}", "{global: {region: eu}}"]
        + ["{first: {size: null}}", "{first: {global: {region: 1}}, global: {region: eu}}"],
        ["{first: {size: big}}", "{first: {size: 10}}", "{second: {enabled: true, size: big}}"]
        + ["{global: {region: 1}}", "{first: {mode: null}}", "{second: text}"],
    ),
    *versions("recent", ["1.31", "v1.31.0-eks-a737599", "v1.34.1+k3s1"], ["1.30", "v1.30.14-eks-a737599"]),
    *versions("released", ["1.30.2", "v1.30.4-eks-a737599", "v1.32.9-gke.100"], ["1.30", "v1.30.1-eks-1", "1.33"]),
    *versions("either", ["1.30.9", "1.34.5"], ["1.31", "1.35"]),
]


def errors_by_cluster(fleet: Fleet) -> dict[str, list[Object]]:
    found: dict[str, list[Object]] = {}
    for diagnostic in json.loads(fleet.run("validate", "--format", "json", check=False).stdout)["diagnostics"]:
        if diagnostic["severity"] == "error":
            assert diagnostic["code"] in ("chart-schema", "kube-version"), diagnostic
            for cluster in diagnostic["clusters"]:
                found.setdefault(cluster, []).append(diagnostic)
    return found


@pytest.fixture(scope="module")
def archives(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("archives")
    for files in CHARTS.values():
        package(files, folder)
    return folder


@pytest.fixture(scope="module")
def errors(new_fleet: Callable[[], Fleet], archives: Path) -> dict[str, list[Object]]:
    """One cluster for each pair, validated after the server has stopped."""
    fleet = new_fleet().configure()
    with serve_charts(archives) as server:
        server.reindex()
        for index, pair in enumerate(PAIRS):
            addon = {"repoUrl": server.url, "version": "1.0.0", "valuesFiles": [f"../files/{index}.yaml"]}
            fleet.write({f"files/{index}.yaml": pair.values})
            fleet.cluster(f"c{index}", kubernetesVersion=pair.kubernetes, addons={pair.chart: addon})
        fleet.run("charts", "lock")
    return errors_by_cluster(fleet)


@pytest.mark.parametrize("index", range(len(PAIRS)))
def test_validate_and_helm_agree(errors: dict[str, list[Object]], archives: Path, index: int) -> None:
    pair = PAIRS[index]
    flags = ("--kube-version", pair.kubernetes, "--values", "-")
    helm = run("helm", "template", archives / f"{pair.chart}-1.0.0.tgz", *flags, stdin=pair.values, check=False)
    codes = {error["code"] for error in errors.get(f"c{index}", [])}
    assert (helm.returncode == 0) == pair.is_accepted, f"{pair}: {helm.stderr}"
    expected = "kube-version" if "kubeVersion" in helm.stderr else "chart-schema"
    assert codes == (set() if pair.is_accepted else {expected}), f"{pair}: {helm.stderr}"


def random_values(random: Random, keys: str, depth: int = 2) -> Object:
    """Few keys, so that the layers meet. A subchart's values and `global` are always maps."""

    def value(key: str) -> Any:
        if key == "global":
            # Helm shares deeper maps between charts by accident, which stackgen does not copy.
            return random_values(random, "a b", 1)
        if key in ("sub", "inner"):
            return random_values(random, "a b inner global" if key == "sub" else "a b global")
        if depth and random.random() < 0.5:
            return random_values(random, "a b", depth - 1)
        return random.choice([None, None, 1, 2, "text", [1]])

    return {key: value(key) for key in keys.split() if random.random() < 0.7}


def test_the_schema_sees_exactly_the_values_that_helm_merges(fleet: Fleet) -> None:
    """Each chart's schema is a `const` of what Helm's templates saw, with nulls, globals, imports and subcharts."""
    random, cases = Random(6), {}

    def layer(name: str, keys: str, *carried: str) -> Files:
        imports = random.choice([[], [], [{"child": "a", "parent": "b"}], [{"child": "b", "parent": "a.b"}]])
        declared = [each for each in carried if random.random() < 0.8]
        dependencies = [{"name": each, "version": "1.0.0", "import-values": imports} for each in declared]
        return with_schema(name, random_values(random, keys), {}, dependencies=dependencies)

    for name in (f"m{index}" for index in range(60)):
        files = {**layer(name, "a b"), "templates/probe.yaml": PROBE_TEMPLATE}
        values = random_values(random, "a b")
        if random.random() < 0.8:
            files |= layer(name, "a b sub global", "sub")
            files |= below("charts/sub", layer("sub", "a b inner global", "inner"))
            files |= below("charts/sub/charts/inner", layer("inner", "a b global"))
            values = random_values(random, "a b sub global")
        merged = probed(*template(files, values))
        fleet.write(below(f"files/{name}", {**files, "values.schema.json": json.dumps({"const": merged})}))
        fleet.cluster(name, addons={name: {"path": f"../files/{name}", "values": values}})
        cases[name] = (values, merged)
    fleet.cluster("control", addons={"m0": {"path": "../files/m0", "values": {**cases["m0"][0], "more": 1}}})
    fleet.run("charts", "lock")
    refused = errors_by_cluster(fleet)
    assert refused.keys() == {"control"}, {name: cases.get(name) for name in refused}
