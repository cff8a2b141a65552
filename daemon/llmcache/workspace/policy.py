"""Which paths are never served, whatever git says of them."""

import os
import re

from llmcache.config import Config
from llmcache.text import decode
from llmcache.workspace.denied import DenyRules
from llmcache.workspace.patterns import matcher
from llmcache.workspace.roots import home_folder, is_repository, is_within
from llmcache.workspace.small_files import Derived

EXCLUDE_FILE = ".llmcacheignore"

_SECRET = re.compile(
    r"""/(?:
        (?: \.ssh | \.aws | \.gnupg | \.kube | \.azure | \.secrets | \.git ) (?:/|$)
      | (?: \.env (?:[._-][^/]*)? | \.envrc | \.dev\.vars | [._]netrc | \.npmrc | \.pypirc | \.pgpass
          | \.htpasswd | \.git-credentials | \.dockercfg | \.docker/config\.json | \.vault-token | kubeconfig
          | id_(?:rsa|dsa|ecdsa|ed25519)(?:_\w+)?
          | (?: \.? (?:credentials|secrets?) | client_secret | service[-_]?account )
            (?: (?:[._-][^/]*)? \.(?:json|ya?ml|toml|ini|txt|xml|cfg|conf|properties|csv) )?
        ) $
    ) | \.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate|tfstate\.backup|secret) $""",
    re.VERBOSE | re.IGNORECASE,
)


class Policy:
    def __init__(self, root: str) -> None:
        self.denied = DenyRules(root)
        self.version = 0
        """Rises whenever a verdict may have changed."""
        self._prefix = root.rstrip("/") + "/"
        # Someone who starts in a repository such as ~/.config/nvim means it to be read.
        self._hides_dot_folders = not (is_repository(root) and is_within(root, home_folder()))
        self._hides_dot_folders |= root == home_folder()
        self._exclude_file = Derived(
            os.path.join(root, EXCLUDE_FILE), lambda data: decode(data) if data else ""
        )
        self._settings: tuple[Config, str] | None = None
        self._own_folders: tuple[str, ...] = ()
        self._is_excluded = matcher([])

    def refresh(self, config: Config) -> None:
        """Costs a few stats. Call it before a query asks for verdicts."""
        settings = (config, self._exclude_file.get())
        if self.denied.refresh() or settings != self._settings:
            # Apart, so that a repository's `!pattern` cannot undo the user's own exclusion.
            user, repository = matcher(config.exclude), matcher(settings[1].split("\n"))
            self.version += 1
            self._settings = settings
            self._own_folders = (f"{config.home}/", f"{config.db_folder}/")
            self._is_excluded = lambda path: user(path) or repository(path)

    def objection(self, path: str) -> str | None:
        """Why a workspace-relative path is not served. A folder's path ends with a slash."""
        absolute = self._prefix + path
        if _SECRET.search(absolute) or absolute.startswith(self._own_folders):
            return "it may hold secrets"
        if self._hides_dot_folders and absolute.startswith(home_folder().rstrip("/") + "/."):
            return "it is among the home folder's dot-files"
        if self._is_excluded(path):
            return f"{EXCLUDE_FILE} or config.yaml excludes it"
        if self.denied.denies(path):
            return "Claude Code's settings deny reading it"
        return None
