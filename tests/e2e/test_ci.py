"""The project's own workflow and scripts pass their linters."""

from support.fleet import PROJECT
from support.process import run


def test_workflow_passes_actionlint() -> None:
    result = run("actionlint", PROJECT / ".github/workflows/ci.yaml", check=False)
    assert result.returncode == 0, result.stdout + result.stderr


def test_scripts_pass_shellcheck() -> None:
    result = run("shellcheck", PROJECT / ".ci/run", PROJECT / "tests/e2e/run", check=False)
    assert result.returncode == 0, result.stdout + result.stderr
