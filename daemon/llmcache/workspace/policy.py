"""Decides which paths are never served, whatever git says of them.

A folder's own rules hold for all that is inside it, so a verdict never depends on where a client started.
"""

import os
import re
import threading
from collections.abc import Iterable
from typing import NamedTuple

from llmcache.config import Config
from llmcache.errors import Unparsable
from llmcache.text import decode
from llmcache.workspace.claude_settings import (
    EVERY_PATH,
    ClaudeSettings,
    SettingsFile,
    SettingsFiles,
    rule_matcher,
    user_list_sources,
)
from llmcache.workspace.patterns import Matcher, exclusion
from llmcache.workspace.roots import (
    counterparts,
    home_folder,
    is_repository,
    is_within,
    lineage_of,
    main_checkout_of,
)
from llmcache.workspace.stamps import Stamp, changed, stamp_of

EXCLUDE_FILE = ".llmcacheignore"
SECRET = "it may hold secrets"
DENIED = "Claude Code's settings deny reading it"
# A folder that holds none of these has no rules of its own, and is no worktree.
_MARKERS = (EXCLUDE_FILE, ".claude", ".git")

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


class _FolderRules(NamedTuple):
    excluded: tuple[str, ...]
    """The lines of its `.llmcacheignore`."""
    settings: tuple[ClaudeSettings, ...]
    main_checkout: str | None
    """For a worktree, whose files are also judged as their counterparts there are."""


class _Rule(NamedTuple):
    prefix: str
    """The folder in which it holds, with a slash."""
    matches: Matcher
    """Takes an absolute path."""
    reason: str


class Policy:
    """The rules that exclude one workspace's paths. Any thread may use it."""

    def __init__(self, root: str) -> None:
        self.version = 0
        """Rises whenever a verdict may have changed."""
        self._root, self._prefix = root, os.path.join(root, "")
        # Someone who starts in a repository such as ~/.config/nvim means it to be read.
        self._hides_dot_folders = not (is_repository(root) and is_within(root, home_folder()))
        self._hides_dot_folders |= root == home_folder()
        self._files = SettingsFiles()
        self._marked: frozenset[str] = frozenset()
        self._stamps: dict[str, Stamp] = {}
        self._config: Config | None = None
        self._found: object = None
        self._own_folders: tuple[str, ...] = ()
        self._rules: list[_Rule] = []
        self._worktrees: dict[str, str] = {}
        self._reading = threading.Lock()

    def refresh(self, config: Config, folders: Iterable[str] = ()) -> None:
        """Catches up with the known rules, and looks for new ones in these folders and above the root.

        Call it before a query asks for verdicts. It costs a few stats for each folder.
        """
        absolute = [*lineage_of(self._root), *(self._prefix + folder for folder in folders if folder)]
        marked = self._newly_marked(absolute)
        if marked or config is not self._config or changed(self._stamps):
            with self._reading:
                self._read(config, self._marked | marked)

    def refusal_reason(self, path: str) -> str | None:
        """Says why a workspace-relative path is not served. A folder's path ends with a slash."""
        absolute = self._prefix + path
        if _SECRET.search(absolute) or absolute.startswith(self._own_folders):
            return SECRET
        if self._hides_dot_folders and absolute.startswith(home_folder().rstrip("/") + "/."):
            return "it is among the home folder's dot-files"
        for each in (absolute, *counterparts(absolute, self._worktrees)):
            for prefix, matches, reason in self._rules:
                if each.startswith(prefix) and matches(each):
                    return reason
        return None

    def _newly_marked(self, folders: list[str]) -> set[str]:
        found = {folder for folder in folders if folder not in self._marked and _is_marked(folder)}
        worktrees = self._worktrees | {each: main for each in found if (main := main_checkout_of(each))}
        others = {each for main in worktrees.values() for each in lineage_of(main)}
        others.update(each for folder in folders if worktrees for each in counterparts(folder, worktrees))
        return found.union(filter(_is_marked, others - self._marked))

    def _read(self, config: Config, folders: frozenset[str]) -> None:
        stamps = {path: stamp_of(path) for path in user_list_sources()}

        def read(files: list[SettingsFile]) -> tuple[ClaudeSettings, ...]:
            stamps.update((file.path, stamp_of(file.path)) for file in files)
            return tuple(file.get() for file in files)

        user, by_folder = read(self._files.of_user()), {}
        for folder in sorted(filter(_is_marked, folders)):
            excluding, pointer = os.path.join(folder, EXCLUDE_FILE), os.path.join(folder, ".git")
            stamps.update((path, stamp_of(path)) for path in (excluding, pointer) if not os.path.isdir(path))
            settings = read(self._files.in_folder(folder))
            by_folder[folder] = _FolderRules(_lines_of(excluding), settings, main_checkout_of(folder))
        # A folder with no rules changes no verdict by being found.
        found = (config, user, {folder: each for folder, each in by_folder.items() if _has_effect(each)})
        if found != self._found:
            self._worktrees = {f: each.main_checkout for f, each in by_folder.items() if each.main_checkout}
            self._rules = self._compile(config, user, by_folder)
            self._own_folders = (f"{config.home}/", f"{config.db_folder}/")
            self.version += 1
        self._found, self._config, self._marked, self._stamps = found, config, frozenset(by_folder), stamps

    def _compile(
        self, config: Config, user: tuple[ClaudeSettings, ...], by_folder: dict[str, _FolderRules]
    ) -> list[_Rule]:
        """Makes one rule of each source, so that no `!pattern` can undo another file's exclusion."""
        tops = [self._root, *self._worktrees.values()]
        rules = [_Rule("/", matches, DENIED) for matches in _denials(user, tops)]
        if config.exclude:
            rules += [
                _excluding(top, tuple(config.exclude), "config.yaml excludes it", self._worktrees)
                for top in tops
            ]
        for folder, own in by_folder.items():
            prefix = os.path.join(folder, "")
            rules += [_Rule(prefix, matches, DENIED) for matches in _denials(own.settings, [folder])]
            if own.excluded:
                name = (prefix + EXCLUDE_FILE).removeprefix(self._prefix)
                rules.append(_excluding(folder, own.excluded, f"{name} excludes it", self._worktrees))
        return rules


def _excluding(folder: str, patterns: tuple[str, ...], reason: str, worktrees: dict[str, str]) -> _Rule:
    prefix, matches = os.path.join(folder, ""), exclusion(patterns)
    # To exclude `.claude/` says nothing of the checkouts in it, whose files are judged by their counterparts.
    nested = tuple(f"{each}/" for each, main in worktrees.items() if main == folder)
    return _Rule(prefix, lambda path: not path.startswith(nested) and matches(path[len(prefix) :]), reason)


def _denials(settings: Iterable[ClaudeSettings], folders: list[str]) -> list[Matcher]:
    """Makes tests of the paths that Read is denied or must ask for, unless it asks for every path."""
    rules = [([*s.denied, *(rule for rule in s.asked if rule != EVERY_PATH)], s.base) for s in settings]
    return [rule_matcher(patterns, folders, base) for patterns, base in rules if patterns]


def _has_effect(rules: _FolderRules) -> bool:
    return bool(rules.excluded or rules.main_checkout or any(s.denied or s.asked for s in rules.settings))


def _is_marked(folder: str) -> bool:
    return any(os.access(f"{folder}/{name}", os.F_OK) for name in _MARKERS)


def _lines_of(path: str) -> tuple[str, ...]:
    """Reads a file of patterns. One that cannot be read might name anything, and so excludes everything."""
    if not os.path.isfile(path):
        return ()
    try:
        with open(path, "rb") as file:
            return tuple(decode(file.read()).split("\n"))
    except (OSError, Unparsable):
        return ("*",)
