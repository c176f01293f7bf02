"""The probe chart, whose ConfigMap shows what reached Helm, and real Helm as the reference."""

import json
from base64 import b64decode
from pathlib import Path
from tempfile import TemporaryDirectory

from .documents import Object, load_all
from .process import run
from .repository import Files, write_files

# In base64, so that no YAML reader stands between Helm and the test.
PROBE_TEMPLATE = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  chart: {{ .Chart.Name }}-{{ .Chart.Version }}
  values: {{ toJson .Values | b64enc | quote }}
"""
PROBE_DEFAULTS: Object = {"resources": {"limits": {"cpu": "100m", "memory": "64Mi"}}, "untouched": "default"}


def chart(name: str, files: Files, version: str = "1.0.0") -> Files:
    return {"Chart.yaml": {"apiVersion": "v2", "name": name, "version": version}, **files}


def probe_chart(name: str = "probe", version: str = "1.0.0", defaults: Object = PROBE_DEFAULTS) -> Files:
    return chart(name, {"values.yaml": defaults, "templates/probe.yaml": PROBE_TEMPLATE}, version)


def below(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": content for name, content in files.items()}


def probed(config_map: Object) -> Object:
    return json.loads(b64decode(config_map["data"]["values"]))


def template(files: Files, *layers: str | Object) -> list[Object]:
    """`helm template -f LAYER...`"""
    named = {f"{index}.yaml": layer for index, layer in enumerate(layers)}
    with TemporaryDirectory() as folder:
        write_files(Path(folder), {**below("chart", files), **named})
        flags = (f"--values={name}" for name in named)
        return load_all(run("helm", "template", "probe", "./chart", *flags, cwd=Path(folder)).stdout)


def helm_values(*layers: str | Object, defaults: Object = PROBE_DEFAULTS) -> Object:
    """What the probe's templates see, given these values files."""
    (config_map,) = template(probe_chart(defaults=defaults), *layers)
    return probed(config_map)
