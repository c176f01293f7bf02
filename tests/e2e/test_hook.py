"""The hook, as real `git commit` and the real `pre-commit` program run it."""

import shutil
from pathlib import Path

import pytest

from support.fleet import PROJECT
from support.process import Result, run
from support.repository import Repository, write_files

CLUSTER = "clusters/prod-1.yaml"
SOUND = 'kubernetesVersion: "1.34"\nenvironment: prod\n'
BROKEN = SOUND.replace("prod", "prd")
FILES = {
    "stackgen.yaml": "apiVersion: stackgen/v1\n",
    "stacks/1.34.yaml": "addons: {web: {repoUrl: https://charts.example.com, version: 1.2.3}}\n",
    "environments/prod.yaml": "# Production.\n",
    CLUSTER: SOUND,
}


def new_repository(root: Path, *folders: str) -> Repository:
    """With a fleet in each folder, and no commit yet."""
    files = {f"{folder}/{name}": text for folder in folders for name, text in FILES.items()}
    return Repository(root, "https://git.example.com/fleet.git").write(files)


def stackgen(folder: Path, *arguments: str, check: bool = True) -> Result:
    return run("stackgen", *arguments, cwd=folder, check=check)


def accepted(folder: Path, *arguments: str) -> None:
    result = run("git", "commit", "--message", "Change", *arguments, cwd=folder)
    assert "Checked 1 cluster: 0 errors" in result.stderr


def refused(folder: Path, *arguments: str, problem: str = "error[unknown-layer]") -> None:
    def commits() -> str:
        return run("git", "rev-list", "--all", cwd=folder).stdout

    before = commits()
    result = run("git", "commit", "--message", "Change", *arguments, cwd=folder, check=False)
    assert result.returncode != 0
    assert problem in result.stderr
    assert commits() == before


@pytest.fixture
def repository(tmp_path: Path) -> Repository:
    repository = new_repository(tmp_path / "fleet", ".")
    repository.commit()
    return repository


@pytest.fixture
def hooked(repository: Repository) -> Repository:
    stackgen(repository.root, "hook", "install")
    return repository


def test_partly_staged_file_counts_as_it_is_staged(hooked: Repository) -> None:
    hooked.write({CLUSTER: BROKEN}).git("add", CLUSTER)
    hooked.write({CLUSTER: SOUND + "# Mended.\n"})
    refused(hooked.root)
    hooked.git("add", CLUSTER)
    hooked.write({CLUSTER: BROKEN})
    accepted(hooked.root)
    assert hooked.read(CLUSTER) == BROKEN


def test_commit_all_counts_unstaged_edits(hooked: Repository) -> None:
    hooked.write({CLUSTER: BROKEN})
    refused(hooked.root, "-a")
    hooked.git("add", CLUSTER)
    hooked.write({CLUSTER: SOUND + "# Mended.\n", "clusters/untracked.yaml": "["})
    accepted(hooked.root, "-a")


def test_commit_of_a_path_leaves_out_the_rest_of_the_index(hooked: Repository) -> None:
    hooked.write({"environments/prd.yaml": "", "clusters/other.yaml": "["}).git("add", "--all")
    hooked.write({CLUSTER: BROKEN})
    refused(hooked.root, CLUSTER)
    accepted(hooked.root / "clusters", "prod-1.yaml", "../environments/prd.yaml")


def test_deletion_and_rename(hooked: Repository) -> None:
    hooked.git("rm", "--cached", "environments/prod.yaml")
    refused(hooked.root)
    hooked.git("reset")
    hooked.git("mv", "environments/prod.yaml", "environments/prd.yaml")
    refused(hooked.root)
    hooked.write({CLUSTER: BROKEN})
    accepted(hooked.root, "-a")


def test_intent_to_add_is_not_committed(hooked: Repository) -> None:
    hooked.write({"clusters/draft.yaml": "["}).git("add", "--intent-to-add", "clusters/draft.yaml")
    accepted(hooked.root, "--allow-empty")


def test_first_commit(tmp_path: Path) -> None:
    repository = new_repository(tmp_path, ".").write({CLUSTER: BROKEN})
    stackgen(tmp_path, "hook", "install")
    repository.git("add", "--all")
    refused(tmp_path)
    repository.write({CLUSTER: SOUND})
    accepted(tmp_path, "-a")


def test_linked_worktree_has_its_own_index(repository: Repository, tmp_path: Path) -> None:
    linked = tmp_path / "linked"
    repository.git("worktree", "add", linked)
    stackgen(linked, "hook", "install")
    write_files(linked, {CLUSTER: BROKEN})
    refused(linked, "-a")
    refused(linked, CLUSTER)
    run("git", "add", CLUSTER, cwd=linked)
    refused(linked)
    accepted(repository.root, "--allow-empty")


def test_fleets_in_subfolders_share_the_hook(tmp_path: Path) -> None:
    folders = ["ops/one", "it's two"]
    repository = new_repository(tmp_path, *folders)
    repository.commit()
    for folder in folders:
        stackgen(tmp_path / folder, "hook", "install")
    for folder in folders:
        repository.write({f"{folder}/{CLUSTER}": BROKEN})
        refused(tmp_path, "-a")
        refused(tmp_path / folder, CLUSTER)
        repository.git("restore", ".")
    accepted(tmp_path, "--allow-empty")
    run("shellcheck", tmp_path / ".git/hooks/pre-commit")


def test_branch_without_the_fleet_can_be_committed_to(hooked: Repository) -> None:
    hooked.git("switch", "--orphan", "pages")
    hooked.write({"index.html": ""}).commit()


def test_stale_output(hooked: Repository) -> None:
    stackgen(hooked.root, "render", "--write")
    hooked.commit()
    hooked.write({CLUSTER: SOUND + "addons: {web: {version: 1.3.0}}\n"})
    stackgen(hooked.root, "render", "--write")
    refused(hooked.root, CLUSTER, problem="error[stale-output]")
    accepted(hooked.root, "-a")


def test_strict(repository: Repository) -> None:
    stackgen(repository.root, "hook", "install", "--strict")
    repository.write({CLUSTER: SOUND + "addons: {web: {values: {tag: 1.30}}}\n"})
    refused(repository.root, "-a", problem="warning[lossy-scalar]")


def test_hooks_path(repository: Repository) -> None:
    repository.git("config", "core.hooksPath", ".githooks")
    stackgen(repository.root / "clusters", "hook", "install")
    assert not (repository.root / ".git/hooks/pre-commit").exists()
    repository.write({CLUSTER: BROKEN})
    refused(repository.root, "-a")


def test_foreign_hook_stays_and_the_suggested_line_works(repository: Repository) -> None:
    name, script = ".git/hooks/pre-commit", "#!/bin/sh\necho mine\n"
    (repository.write({name: script}).root / name).chmod(0o755)
    result = stackgen(repository.root, "hook", "install", check=False)
    assert result.returncode == 1
    assert repository.read(name) == script
    (line,) = (line for line in result.stderr.splitlines() if "validate --staged" in line)
    repository.write({name: f"{script}{line}\n", CLUSTER: BROKEN})
    refused(repository.root, "-a")


@pytest.mark.parametrize("folder", [".", "ops"])
def test_pre_commit_program(tmp_path: Path, folder: str) -> None:
    source = new_repository(tmp_path / "stackgen")
    run("pre-commit", "validate-manifest", shutil.copy(PROJECT / ".pre-commit-hooks.yaml", source.root))
    hook = {"id": "stackgen-validate-system", "args": [] if folder == "." else ["-C", folder], "verbose": True}
    config = {"repos": [{"repo": str(source.root), "rev": source.commit(), "hooks": [hook]}]}
    repository = new_repository(tmp_path / "fleet", folder).write({".pre-commit-config.yaml": config})
    repository.commit()
    run("pre-commit", "install", cwd=repository.root)
    cluster = f"{folder}/{CLUSTER}"

    # It hides unstaged edits from a hook, but not untracked files.
    repository.write({cluster: BROKEN}).git("add", cluster)
    repository.write({f"{folder}/environments/prd.yaml": ""})
    refused(repository.root)
    repository.git("reset")
    refused(repository.root, "-a")
    repository.write({cluster: SOUND + "# Mended.\n"})
    accepted(repository.root, cluster)

    # Its file filters never match a deletion.
    repository.git("rm", f"{folder}/environments/prod.yaml")
    refused(repository.root)
