"""A real Gitea, over HTTPS with a private CA."""

import json
import secrets
import ssl
from getpass import getuser
from itertools import count
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from .bare import Bare
from .certificates import issue
from .documents import Object
from .process import Daemons, free_addresses, port, run

CONFIG = """\
RUN_USER = {user}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {folder}
[server]
PROTOCOL = https
CERT_FILE = {tls.certificate}
KEY_FILE = {tls.key}
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = https://127.0.0.1:{port}/
LOCAL_ROOT_URL = https://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[repository]
ROOT = {folder}/repositories
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[api]
; Small, so that three pull requests need paging.
MAX_RESPONSE_ITEMS = 2
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
"""


class Gitea:
    USER = "alice"
    ORGANISATION = "acme"

    def __init__(self, daemons: Daemons) -> None:
        self.folder = daemons.folder
        (self.address,) = free_addresses(1)
        self.url = f"https://{self.address}"
        tls = issue(self.folder)
        self.ca = tls.ca
        self._names = (f"fleet-{number}" for number in count())
        self._config = self.folder / "app.ini"
        self._config.write_text(CONFIG.format(user=getuser(), folder=self.folder, tls=tls, port=port(self.address)))
        self._command("migrate")
        # With the characters that break a password pasted into a URL.
        self.password = f"p@ss:/%{secrets.token_hex(8)}"
        account = (f"--username={self.USER}", f"--password={self.password}", "--email=alice@example.com")
        self._command("admin", "user", "create", *account, "--must-change-password=false")
        self.token = self.new_token("all")
        daemons.start("gitea", "gitea", "--config", self._config, "web")
        daemons.wait_for("Gitea", self._is_up)
        self.api("POST", "orgs", {"username": self.ORGANISATION})

    def _command(self, *arguments: str) -> str:
        return run("gitea", "--config", self._config, *arguments, cwd=self.folder).stdout

    def _is_up(self) -> bool:
        try:
            return bool(self.api("GET", "version"))
        except URLError:
            return False

    def new_token(self, scopes: str) -> str:
        flags = (f"--username={self.USER}", f"--token-name={secrets.token_hex(4)}", f"--scopes={scopes}", "--raw")
        return self._command("admin", "user", "generate-access-token", *flags).split()[-1]

    def api(self, method: str, path: str, body: Object | None = None) -> Any:
        headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = Request(f"{self.url}/api/v1/{path}", data, headers, method=method)
        try:
            with urlopen(request, context=ssl.create_default_context(cafile=self.ca)) as response:
                return json.loads(response.read() or "null")
        except HTTPError as error:
            raise AssertionError(f"{method} {path}: {error.code} {error.read().decode()}") from None

    def reserve(self, owner: str = USER) -> Hosted:
        """A repository that does not exist yet."""
        return Hosted(self, owner, next(self._names))

    def create(self) -> Hosted:
        """An empty, private repository."""
        repository = self.reserve()
        self.api("POST", "user/repos", {"name": repository.name, "private": True})
        return repository


class Hosted(Bare):
    def __init__(self, gitea: Gitea, owner: str, name: str) -> None:
        super().__init__(gitea.folder / f"repositories/{owner}/{name}.git", f"{gitea.url}/{owner}/{name}.git")
        self.gitea = gitea
        self.owner = owner
        self.name = name

    @property
    def provider(self) -> Object:
        """For `gitops.gitea`."""
        return {"url": self.gitea.url, "owner": self.owner, "repository": self.name}

    def api(self, method: str, path: str = "", body: Object | None = None) -> Any:
        return self.gitea.api(method, f"repos/{self.owner}/{self.name}{path}", body)
