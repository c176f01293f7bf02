"""The fixtures. Servers start when a test first needs them, and serve the whole session."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

import pytest

from support import flux
from support.argocd import ApplicationSets, Argocd, argocd_crds
from support.chart_server import ChartServer, serve_charts
from support.documents import Object
from support.fleet import Fleet
from support.git_server import GitServer, serve_git
from support.gitea import Gitea
from support.helm import probe_chart
from support.kubernetes import Kubernetes
from support.process import Daemons
from support.publisher import Publisher
from support.registry import Registry
from support.sshd import Sshd

pytest_plugins = ["support.browser", "support.flux_plugin"]

TOOLS = """
actionlint argocd etcd flux git gitea helm kube-apiserver kube-controller-manager kubectl kustomize openssl pre-commit
redis-server shellcheck ssh ssh-add ssh-agent ssh-keygen sshd
""".split()
# These variables name what `run` has installed for Argo CD, and are passed on to the tests.
ARGOCD_VARIABLES = ("ARGOCD_CRDS", "ARGOCD_HELM", "ARGOCD_OLDER")


def pytest_sessionstart() -> None:
    # Beside this Python, so that an unpinned copy elsewhere on PATH cannot stand in.
    folder = Path(sys.executable).parent
    missing = [tool for tool in TOOLS if not shutil.which(tool, path=folder)]
    missing += [tool for tool in ("chromium", "docker-registry", "renovate") if not shutil.which(tool)]
    missing += [f"${name}" for name in ("STACKGEN", *ARGOCD_VARIABLES) if name not in os.environ]
    if missing:
        raise pytest.UsageError(
            f"missing {', '.join(missing)}: use tests/e2e/run, or delete its cache and run it again"
        )


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """Hides the user's kubeconfig, git settings, proxies and tokens, and puts `stackgen` on PATH."""
    home = tmp_path_factory.mktemp("home")
    (home / "bin").mkdir()
    # A copy, so that a rebuild does not change it under a running suite.
    shutil.copy(os.environ["STACKGEN"], home / "bin/stackgen")
    identity = "[user]\nname = Test\nemail = test@example.com\n"
    # Git's maintenance goes on in the background, while a test may be copying or reading the repository.
    no_maintenance = "[maintenance]\nauto = false\n[receive]\nautogc = false\n"
    (home / ".gitconfig").write_text(identity + no_maintenance)
    variables = {
        "HOME": str(home),
        "PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}",
        **{name: os.environ[name] for name in ARGOCD_VARIABLES},
        "GIT_CONFIG_NOSYSTEM": "1",
        "LANG": "C.UTF-8",
    }
    with patch.dict(os.environ, variables, clear=True):
        yield


@pytest.fixture(scope="session")
def git_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[GitServer]:
    with serve_git(tmp_path_factory.mktemp("git")) as server:
        yield server


@pytest.fixture(scope="session")
def charts(tmp_path_factory: pytest.TempPathFactory) -> Iterator[ChartServer]:
    with serve_charts(tmp_path_factory.mktemp("charts")) as server:
        yield server


@pytest.fixture(scope="session")
def registry(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Registry]:
    """An OCI registry without TLS or a login."""
    with Daemons(tmp_path_factory.mktemp("registry")) as daemons:
        yield Registry(daemons)


@pytest.fixture(scope="session")
def tls_registry(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Registry]:
    """One with a private CA, since Argo CD pulls charts over TLS only."""
    with Daemons(tmp_path_factory.mktemp("tls-registry")) as daemons:
        yield Registry(daemons, has_tls=True)


@pytest.fixture(scope="session")
def private_registry(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Registry]:
    """One with a private CA and a password."""
    with Daemons(tmp_path_factory.mktemp("private-registry")) as daemons:
        yield Registry(daemons, has_tls=True, has_login=True)


@pytest.fixture(scope="session")
def probe(charts: ChartServer) -> Object:
    """The addon keys that name the published probe chart."""
    return charts.publish(probe_chart())


@pytest.fixture(scope="session")
def new_fleet(tmp_path_factory: pytest.TempPathFactory, git_server: GitServer) -> Callable[[], Fleet]:
    """Makes an empty repository whose origin is on the git server."""
    return lambda: Fleet(tmp_path_factory.mktemp("fleet"), git_server.create())


@pytest.fixture
def fleet(new_fleet: Callable[[], Fleet]) -> Fleet:
    """A fleet with a stackgen.yaml and no cluster yet."""
    return new_fleet().configure()


@pytest.fixture(scope="session")
def shared_lab(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Kubernetes]:
    """An API server with both engines' CRDs. Tests share it, so each picks its own cluster and namespace names."""
    with Daemons(tmp_path_factory.mktemp("lab")) as daemons:
        lab = Kubernetes(daemons)
        lab.install_crds(argocd_crds())
        lab.install_crds(flux.flux_crds())
        lab.create_namespace(flux.NAMESPACE)
        yield lab


@pytest.fixture(scope="session")
def lab(shared_lab: Kubernetes) -> Kubernetes:
    return shared_lab


@pytest.fixture(scope="session")
def application_sets(lab: Kubernetes) -> ApplicationSets:
    """In the default namespace, where output that names public hosts lands: nothing there can contact them."""
    return ApplicationSets(lab, "argocd")


@pytest.fixture(scope="session")
def pinned_argocd(shared_lab: Kubernetes, charts: ChartServer, git_server: GitServer) -> Argocd:
    return Argocd(shared_lab, "syncing", [charts.url, f"{git_server.url}/*"])


@pytest.fixture(scope="session")
def older_argocd(
    tmp_path_factory: pytest.TempPathFactory, charts: ChartServer, git_server: GitServer
) -> Iterator[Argocd]:
    """Has an API server of its own, so that a test can use the same names with both versions."""
    with Daemons(tmp_path_factory.mktemp("older-lab")) as daemons:
        lab = Kubernetes(daemons)
        lab.install_crds(argocd_crds())
        yield Argocd(lab, "syncing", [charts.url, f"{git_server.url}/*"], os.environ["ARGOCD_OLDER"])


@pytest.fixture(scope="session")
def argocd(pinned_argocd: Argocd) -> Argocd:
    """Syncs from the two loopback servers only. A fleet opts in with `configure(argocd=argocd.settings)`."""
    return pinned_argocd


@pytest.fixture(scope="module", params=["pinned", "older"])
def each_argocd(request: pytest.FixtureRequest) -> Argocd:
    """A module runs on both versions if it overrides `argocd` with this, and `lab` with this one's."""
    return request.getfixturevalue(f"{request.param}_argocd")


@pytest.fixture(scope="session")
def gitea(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Gitea]:
    with Daemons(tmp_path_factory.mktemp("gitea")) as daemons:
        yield Gitea(daemons)


@pytest.fixture(scope="session")
def sshd(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Sshd]:
    with Daemons(tmp_path_factory.mktemp("sshd")) as daemons:
        yield Sshd(daemons)


@pytest.fixture
def publisher(tmp_path: Path) -> Publisher:
    """A fleet of one cluster, `one`, with no target yet."""
    return Publisher(tmp_path / "fleet").add_cluster("one")
