"""YAML and JSON data: reading, writing and exact comparison."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

type Object = dict[str, Any]


def load_all(text: str) -> list[Object]:
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


def split(text: str) -> list[str]:
    """A stream's documents as written, for a reader other than PyYAML."""
    return [document for document in re.split(r"(?m)^---\n", text) if document.strip()]


def dump(data: Any) -> str:
    """JSON that is also YAML. PyYAML would leave strings such as `y` bare, which Helm reads as true."""
    text = json.dumps(data, indent=1, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda found: f"\\u{ord(found[0]):04x}", text) + "\n"


def _leaves(data: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(data, dict) and data:
        for key, inner in data.items():
            yield from _leaves(inner, (*path, key))
    else:
        yield path, json.dumps(data, sort_keys=True)


def differences(actual: Any, expected: Any) -> list[str]:
    """One line for each value that differs. Unlike `==`, it tells true from 1."""
    got, wanted = dict(_leaves(actual)), dict(_leaves(expected))
    paths = sorted(path for path in got | wanted if got.get(path) != wanted.get(path))
    return [f"{list(path)}: got {got.get(path, 'nothing')}, expected {wanted.get(path, 'nothing')}" for path in paths]


def assert_same(actual: Any, expected: Any) -> None:
    found = differences(actual, expected)
    assert not found, f"{len(found)} values differ:\n" + "\n".join(found[:40])


def config_map(name: str) -> Object:
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}


def kustomize_folder(name: str) -> dict[str, Object]:
    """Returns the files of a Kustomize folder that holds one ConfigMap."""
    return {"kustomization.yaml": {"resources": ["map.yaml"]}, "map.yaml": config_map(name)}
