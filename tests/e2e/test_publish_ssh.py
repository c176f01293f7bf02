"""Publishing to a real OpenSSH server: keys, host keys and their refusals."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from support.bare import Bare
from support.process import Daemons, port, run
from support.publisher import Publisher
from support.sshd import ALGORITHMS, Sshd, known_name, new_key, public

KEY = "STACKGEN_GIT_PRIVATE_KEY"
PASSPHRASE = "STACKGEN_GIT_SSH_KEY_PASSPHRASE"
PHRASE = "correct horse battery"


@pytest.fixture(autouse=True)
def remote(sshd: Sshd, publisher: Publisher) -> Bare:
    remote = sshd.create()
    publisher.over_ssh(sshd, remote)
    return remote


@pytest.fixture
def agent(monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    # Not pytest's folder, which can be too long for a socket's path.
    with TemporaryDirectory() as folder, Daemons(Path(folder)) as daemons:
        socket = Path(folder, "agent")
        daemons.start("agent", "ssh-agent", "-D", "-a", socket)
        daemons.wait_for("ssh-agent", socket.exists)
        monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
        yield


@pytest.mark.parametrize("passphrase", ["", PHRASE], ids=["plain", "encrypted"])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_kind_of_key(sshd: Sshd, publisher: Publisher, remote: Bare, algorithm: str, passphrase: str) -> None:
    publisher.over_ssh(sshd, remote, sshKeyAlgorithm=algorithm)
    publisher.env |= {KEY: sshd.authorized_key(algorithm, passphrase), PASSPHRASE: passphrase}
    publisher.assert_lands(remote)


@pytest.mark.parametrize(
    ("algorithm", "form", "passphrase"),
    [("rsa", "PEM", ""), ("ecdsa", "PEM", PHRASE), ("rsa", "PKCS8", PHRASE), ("ecdsa", "PKCS8", "")],
)
def test_older_key_formats(
    sshd: Sshd, publisher: Publisher, remote: Bare, algorithm: str, form: str, passphrase: str
) -> None:
    publisher.env |= {KEY: sshd.authorized_key(algorithm, passphrase, "-m", form), PASSPHRASE: passphrase}
    publisher.assert_lands(remote)


@pytest.mark.usefixtures("agent")
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_agent(sshd: Sshd, publisher: Publisher, remote: Bare, tmp_path: Path, algorithm: str) -> None:
    del publisher.env[KEY]
    publisher.assert_refused(remote, "ssh-agent")
    run("ssh-add", new_key(tmp_path))
    publisher.assert_refused(remote, "ssh-agent")
    run("ssh-add", sshd.authorized_key(algorithm))
    publisher.assert_lands(remote)


def test_agent_that_is_gone(publisher: Publisher, remote: Bare, tmp_path: Path) -> None:
    del publisher.env[KEY]
    publisher.env["SSH_AUTH_SOCK"] = tmp_path / "gone"
    publisher.assert_refused(remote, "SSH_AUTH_SOCK")


def test_eks_anywhere_names(sshd: Sshd, publisher: Publisher, remote: Bare) -> None:
    publisher.env |= {KEY: sshd.authorized_key("ecdsa", PHRASE), PASSPHRASE: PHRASE}
    publisher.env = {name.replace("STACKGEN", "EKSA"): value for name, value in publisher.env.items()}
    publisher.assert_lands(remote)


def test_username_outside_the_url(sshd: Sshd, publisher: Publisher, remote: Bare) -> None:
    publisher.target(git={"repositoryUrl": f"ssh://{sshd.address}{remote.path}", "username": sshd.user})
    publisher.assert_lands(remote)


def test_system_transport_reads_an_ssh_config(sshd: Sshd, publisher: Publisher, remote: Bare, tmp_path: Path) -> None:
    """The `user@host:path` form has no port, so only an ssh config can lead it to this server."""
    config = tmp_path / "ssh_config"
    config.write_text(
        f"Host forge.invalid\nHostName 127.0.0.1\nPort {port(sshd.address)}\nIdentityFile {publisher.env[KEY]}\n"
        f"UserKnownHostsFile {publisher.env['STACKGEN_GIT_KNOWN_HOSTS']}\n"
    )
    publisher.git("config", "core.sshCommand", f"ssh -F {config}")
    publisher.target(git={"repositoryUrl": f"{sshd.user}@forge.invalid:{remote.path}", "transport": "system"})
    publisher.env.clear()
    publisher.assert_lands(remote)
    publisher.change("second").assert_lands(remote)
    publisher.trust(f"{known_name(sshd.address)} {public(new_key(tmp_path))}\n").change("third")
    publisher.assert_refused(remote, "Host key verification failed")


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param("{name} {rsa}", id="rsa only"),
        pytest.param("{name} {ecdsa}", id="ecdsa only"),
        pytest.param("{name} {ed25519}", id="ed25519 only"),
        pytest.param("[127.0.?.*]:* {rsa}", id="wildcard"),
        pytest.param("other.example.com,{name} {ecdsa} a comment", id="list"),
        pytest.param("# comment\r\n\r\nnot an entry\r\n{name}\t{ecdsa}\r", id="untidy"),
        pytest.param("{name} {stranger}\n{name} {ed25519}", id="old key beside the new"),
        pytest.param("@revoked * {ed25519}\n{name} {ed25519}\n{name} {rsa}", id="another type is revoked"),
    ],
)
def test_known_hosts(sshd: Sshd, publisher: Publisher, remote: Bare, tmp_path: Path, lines: str) -> None:
    text = lines.format(name=known_name(sshd.address), stranger=public(new_key(tmp_path)), **sshd.host_keys)
    publisher.trust(f"{text}\n").assert_lands(remote)


def test_hashed_known_hosts_in_the_home_folder(sshd: Sshd, publisher: Publisher, remote: Bare, tmp_path: Path) -> None:
    path = tmp_path / ".ssh/known_hosts"
    path.parent.mkdir()
    path.write_text(sshd.known_hosts())
    run("ssh-keygen", "-H", "-f", path)
    assert "127.0.0.1" not in path.read_text()
    publisher.env = {KEY: publisher.env[KEY], "HOME": tmp_path}
    publisher.assert_lands(remote)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        pytest.param("other.example.com {ed25519}", "has no key", id="unknown"),
        pytest.param("[127.0.0.1]:1 {ed25519}", "has no key", id="another port"),
        pytest.param("*,!{name} {ed25519}", "has no key", id="negated"),
        pytest.param("{name} {stranger}", "is not the one", id="wrong"),
        pytest.param("{name} {ed25519}\n@revoked * {ed25519}", "revoked", id="revoked"),
        pytest.param("{name} {stranger}\n@revoked {name} {ed25519}", "revoked", id="revoked beside a good one"),
    ],
)
def test_refused_host_keys(
    sshd: Sshd, publisher: Publisher, remote: Bare, tmp_path: Path, lines: str, words: str
) -> None:
    text = lines.format(name=known_name(sshd.address), stranger=public(new_key(tmp_path)), **sshd.host_keys)
    publisher.trust(f"{text}\n").assert_refused(remote, words, "ssh-keyscan")


def test_open_key_file(publisher: Publisher, remote: Bare) -> None:
    Path(publisher.env[KEY]).chmod(0o640)
    publisher.assert_refused(remote, "chmod 600")


def test_wrong_algorithm(sshd: Sshd, publisher: Publisher, remote: Bare) -> None:
    publisher.over_ssh(sshd, remote, sshKeyAlgorithm="ecdsa").assert_refused(remote, "is ed25519", "says ecdsa")


@pytest.mark.parametrize(("algorithm", "flags"), [*((each, ()) for each in ALGORITHMS), ("rsa", ("-m", "PEM"))])
def test_wrong_passphrase(
    sshd: Sshd, publisher: Publisher, remote: Bare, algorithm: str, flags: tuple[str, ...]
) -> None:
    publisher.env[KEY] = sshd.authorized_key(algorithm, PHRASE, *flags)
    publisher.assert_refused(remote, "needs a passphrase")
    publisher.env[PASSPHRASE] = "incorrect horse"
    publisher.assert_refused(remote, f"{PASSPHRASE} does not open")


@pytest.mark.parametrize("passphrase", ["", PHRASE], ids=["plain", "encrypted"])
def test_key_that_the_server_does_not_know(publisher: Publisher, remote: Bare, tmp_path: Path, passphrase: str) -> None:
    publisher.env |= {KEY: new_key(tmp_path, "ed25519", passphrase), PASSPHRASE: passphrase}
    publisher.assert_refused(remote, "refuses the key")


def test_key_in_place_of_its_path(publisher: Publisher, remote: Bare) -> None:
    publisher.env[KEY] = Path(publisher.env[KEY]).read_text()
    publisher.assert_refused(remote, "not its contents")


def test_missing_repository(publisher: Publisher, remote: Bare) -> None:
    publisher.target(git={"repositoryUrl": f"{remote.url}-missing"})
    publisher.assert_refused(remote, "does not appear to be a git repository", flags=("--preflight",))


def test_preflight_and_dry_run_push_nothing(publisher: Publisher, remote: Bare) -> None:
    assert not publisher.publish("--preflight")["pushed"]
    assert not publisher.publish("--dry-run")["pushed"]
    assert not remote.refs()


def test_history_deeper_than_the_fetch(publisher: Publisher, remote: Bare) -> None:
    publisher.assert_lands(remote)
    others = "".join(
        f"commit refs/heads/main\ncommitter Other <other@example.com> {number} +0000\ndata 0\n"
        + (f"from {remote.tip()}\n" if number == 0 else "")
        + f"M 644 inline other\ndata <<END\n{number}\nEND\n\n"
        for number in range(120)
    )
    run("git", "--git-dir", remote.path, "fast-import", stdin=others)
    publisher.change("second").assert_lands(remote)
    assert remote.git("rev-list", "--count", "main") == "122"
    assert remote.git("show", "main:other") == "119"
    remote.git("fsck", "--strict")
    assert not publisher.publish()["pushed"]


def test_signed_commits(publisher: Publisher, remote: Bare, tmp_path: Path) -> None:
    key, signers = new_key(tmp_path), tmp_path / "signers"
    signers.write_text(f"test@example.com {public(key)}\n")
    publisher.git("config", "commit.gpgSign", "true")
    publisher.git("config", "gpg.format", "ssh")
    publisher.git("config", "user.signingKey", tmp_path / "missing")
    publisher.assert_refused(remote, "sign")
    publisher.git("config", "user.signingKey", key)
    publisher.assert_lands(remote)
    remote.git("-c", f"gpg.ssh.allowedSignersFile={signers}", "verify-commit", "main")
