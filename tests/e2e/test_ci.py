"""The project's own workflows and scripts pass their linters, and the Action installs what a release holds."""

import hashlib
import os
import shutil
import tarfile
import tomllib
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from support.documents import load_all
from support.fleet import PROJECT
from support.loopback import serve
from support.process import run

SCRIPTS = [".ci/run", ".ci/npm-tools", "tests/e2e/run", "tests/bench/run", "tests/install", ".github/action/install", ".github/action/package"]
TARGET = "x86_64-unknown-linux-gnu"
RELEASE = f"stackgen-v1.2.3-{TARGET}"


def as_binstall_fills(template: str, repo: Path | str) -> str:
    names = {"repo": repo, "name": "stackgen", "bin": "stackgen", "binary-ext": "", "version": "1.2.3", "target": TARGET}
    return template.replace("{ ", "{").replace(" }", "}").format_map(names)


@pytest.mark.parametrize("workflow", ["ci", "release"])
def test_workflow_passes_actionlint(workflow: str) -> None:
    result = run("actionlint", PROJECT / f".github/workflows/{workflow}.yaml", check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def test_scripts_pass_shellcheck() -> None:
    result = run("shellcheck", *SCRIPTS, cwd=PROJECT, check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_actions_steps_install_a_release_and_run_it(tmp_path: Path) -> None:
    downloads = tmp_path / "acme/stackgen/releases/download/v1.2.3"
    downloads.mkdir(parents=True)
    run(PROJECT / ".github/action/package", shutil.which("stackgen"), RELEASE, cwd=downloads)
    assert (downloads / RELEASE / "man/stackgen-charts-lock.1").exists()
    binstall = tomllib.loads((PROJECT / "Cargo.toml").read_text())["package"]["metadata"]["binstall"]
    with tarfile.open(as_binstall_fills(binstall["pkg-url"], repo=tmp_path / "acme/stackgen")) as archive:
        assert archive.getmember(as_binstall_fills(binstall["bin-dir"], repo="")).mode & 0o100
    digest = hashlib.sha256((downloads / f"{RELEASE}.tar.gz").read_bytes()).hexdigest()
    install, command = (step["run"] for step in load_all((PROJECT / "action.yml").read_text())[0]["runs"]["steps"])

    with serve(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as url:
        runner = {"RUNNER_OS": "Linux", "RUNNER_ARCH": "X64", "RUNNER_TEMP": tmp_path, "GITHUB_PATH": tmp_path / "path"}
        action = {"GITHUB_ACTION_PATH": PROJECT, "ACTION_REPOSITORY": "acme/stackgen", "ACTION_REF": "v1.2.3", "VERSION": ""}
        step = ("env", *(f"{key}={value}" for key, value in (runner | action).items()), f"GITHUB_SERVER_URL={url}", "bash", "-ec")
        (downloads / "SHA256SUMS").write_text(f"{'0' * 64}  {RELEASE}.tar.gz\n")
        refused = run(*step, install, check=False)
        assert refused.returncode == 1 and "checksum" in refused.stdout and not (tmp_path / "path").exists()
        (downloads / "SHA256SUMS").write_text(f"{digest}  {RELEASE}.tar.gz\n")
        run(*step, install)

    path = f"PATH={(tmp_path / 'path').read_text().strip()}{os.pathsep}{os.defpath}"
    inputs = (f"FLEET={PROJECT / 'examples/fleet'}", "ARGUMENTS=render --cluster prod-1")
    assert "name: addons-prod-1" in run("env", path, *inputs, "bash", "-ec", command).stdout


def test_bash_completes_commands_and_flags() -> None:
    script = 'source <(stackgen completions bash); COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _stackgen stackgen "${@: -1}" "${@: -2:1}"'
    for words, expected in ((["prom"], "promote"), (["charts", "lock", "--upd"], "--update")):
        assert run("bash", "-c", f'{script}; echo "${{COMPREPLY[@]}}"', "-", "stackgen", *words).stdout.split() == [expected]
