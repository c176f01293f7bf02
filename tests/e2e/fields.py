"""Derives the tables in src/render/fields/tables from the engines' CRDs.

To add or refresh one version of an engine:  fields.py VERSION CRD_FILE...
test_fields.py fails when the tables differ from the CRDs of the pinned Argo CD and Flux.

A kind has a folder, with a table for each version that changed it, and `any.yaml` with the fields of them all.
"""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

TABLES = Path(__file__).resolve().parents[2] / "src/render/fields/tables"
ARGOCD_KINDS = ("Application", "ApplicationSet")
FLUX_KINDS = ("HelmRelease", "Kustomization", "HelmRepository", "OCIRepository", "GitRepository")
DURATION = r"^([0-9]+(\.[0-9]+)?(ms|s|m"
# stackgen writes these itself, and their schemas are most of the ApplicationSet's CRD.
NOT_DESCRIBED = {"ApplicationSet": ("generators", "template")}

Shape = str | list["Shape"] | dict[str, "Shape"]
Schema = dict[str, Any]
Table = dict[str, Any]
Version = tuple[int, ...]


def shape(schema: Schema) -> Shape:
    """A map's required key ends in `!`, and `*` stands for any key. A list holds its item's shape."""
    if "enum" in schema:
        return "one of " + " ".join(schema["enum"])
    if schema.get("x-kubernetes-int-or-string"):
        return "scalar"
    match schema.get("type"):
        case "object" if "properties" in schema:
            required = {key for key in schema.get("required", []) if "default" not in schema["properties"][key]}
            return {key + "!" * (key in required): shape(inner) for key, inner in schema["properties"].items()}
        case "object" if isinstance(schema.get("additionalProperties"), dict):
            return {"*": shape(schema["additionalProperties"])}
        case "array":
            return [shape(schema["items"])]
        case "string" if schema.get("pattern", "").startswith(DURATION):
            return "duration" if "|h" in schema["pattern"] else "short duration"
        case "string":
            return "text"
        case "boolean" | "integer" as name:
            return str(name)
        case _:
            return "anything"


def rules(schema: Schema) -> Schema:
    """Returns the parts of a schema that lead to a CEL rule, with the defaults that those rules see."""
    kept: Schema = {}
    if own := schema.get("x-kubernetes-validations"):
        kept["x-kubernetes-validations"] = [{"rule": each["rule"]} for each in own]
    properties = {}
    for key, inner in schema.get("properties", {}).items():
        if found := rules(inner):
            properties[key] = found
        elif own and "default" in inner:
            properties[key] = {"default": inner["default"]}
    if properties:
        kept["properties"] = properties
    if "items" in schema and (found := rules(schema["items"])):
        kept["items"] = found
    return kept


def tables(documents: Iterable[Schema | None]) -> dict[str, Table]:
    """Returns the fields and the rules of `spec` in each kind's stored version."""
    found = {}
    for crd in documents:
        kind = crd["spec"]["names"]["kind"] if crd and crd.get("kind") == "CustomResourceDefinition" else None
        if crd and kind in ARGOCD_KINDS + FLUX_KINDS:
            version = next(version for version in crd["spec"]["versions"] if version["storage"])
            spec = version["schema"]["openAPIV3Schema"]["properties"]["spec"]
            spec = spec | {"properties": spec["properties"] | {key: {} for key in NOT_DESCRIBED.get(kind, ())}}
            found[kind] = {"fields": shape(spec), "rules": rules(spec)}
    return found


def union(one: Shape, other: Shape) -> Shape:
    """Returns a shape that takes whatever either takes."""
    if isinstance(one, dict) and isinstance(other, dict):
        merged = {key.rstrip("!"): inner for key, inner in one.items()}
        for key, inner in other.items():
            merged[key.rstrip("!")] = union(merged.get(key.rstrip("!"), inner), inner)
        return merged
    if isinstance(one, list) and isinstance(other, list):
        return [union(one[0], other[0])]
    if isinstance(one, str) and isinstance(other, str) and one.startswith("one of ") and other.startswith("one of "):
        return "one of " + " ".join(dict.fromkeys(one.split()[2:] + other.split()[2:]))
    return one if one == other else "anything"


def parse_version(text: str) -> Version:
    return tuple(int(number) for number in text.split(".")[:2])


def committed(kind: str) -> dict[Version, Table]:
    """Returns a kind's tables, oldest first."""
    paths = [path for path in (TABLES / kind).glob("*.yaml") if path.stem != "any"]
    return dict(sorted((parse_version(path.stem), yaml.safe_load(path.read_text())) for path in paths))


def committed_for(kind: str, version: Version) -> Table | None:
    """Returns the table that holds for a version: its own, or the last before it."""
    earlier = [table for since, table in committed(kind).items() if since <= version]
    return earlier[-1] if earlier else None


def of_any_version(kind: str) -> Table:
    fields: Shape = {}
    for table in committed(kind).values():
        fields = union(fields, table["fields"])
    return {"fields": fields}


def write(path: Path, table: Table) -> None:
    path.parent.mkdir(exist_ok=True)
    body = yaml.safe_dump(table, default_flow_style=None, width=110)
    path.write_text(f"# This describes `spec`. Generated by tests/e2e/fields.py.\n{body}")


def main(version: str, paths: list[str]) -> None:
    documents = (document for path in paths for document in yaml.safe_load_all(Path(path).read_text()))
    for kind, table in tables(documents).items():
        if committed_for(kind, parse_version(version)) != table:
            write(TABLES / kind / f"{version}.yaml", table)
        write(TABLES / kind / "any.yaml", of_any_version(kind))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
