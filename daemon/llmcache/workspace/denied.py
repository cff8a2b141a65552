"""The paths that Claude Code's settings deny to Read."""

import glob
import json
import os
import re
from collections.abc import Callable, Iterator

from llmcache.workspace.patterns import matcher
from llmcache.workspace.small_files import read_if_there
from llmcache.workspace.stamps import Stamp, changed, stamp_of
from llmcache.workspace.system import MANAGED_FOLDER
from llmcache_protocol.endpoint import state_folder


def config_folders_file() -> str:
    """Where `install` lists the values of CLAUDE_CONFIG_DIR, which the daemon does not inherit."""
    return os.path.join(state_folder(), "claude-code", "config-folders")


def recorded_config_folders() -> list[str]:
    return [os.fsdecode(line) for line in read_if_there(config_folders_file()).splitlines()]


class DenyRules:
    """The rules of every client of a workspace apply to all of them, as they share one index."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._folders = {root}
        self._stamps: dict[str, Stamp] = {}
        self._rules: dict[str, list[str]] = {}
        self._patterns: list[tuple[str, list[str]]] = []
        self._matchers: list[tuple[str, Callable[[str], bool]]] = []

    def add_folder(self, folder: str) -> None:
        """A client started in this folder, whose project settings now apply too."""
        if folder not in self._folders:
            self._folders.add(folder)
            self._stamps = {}

    def refresh(self) -> bool:
        """Whether the rules have changed. It runs before every query."""
        if self._stamps and not changed(self._stamps):
            return False
        patterns = [
            found
            for file, base in self._settings_files()
            for found in self._anchored(self._rules_in(file), base)
        ]
        if patterns == self._patterns:
            return False
        # A pattern that is refused must be refused to the next query too.
        stamps, self._stamps = self._stamps, {}
        self._matchers = [(base, matcher(lines)) for base, lines in patterns]
        self._patterns, self._stamps = patterns, stamps
        return True

    def denies(self, path: str) -> bool:
        if not self._matchers:
            return False
        # Claude Code's matching ignores case.
        absolute = os.path.join(self._root, path).lower()
        return any(
            absolute.startswith(base) and matches(absolute[len(base) :]) for base, matches in self._matchers
        )

    def _settings_files(self) -> list[tuple[str, str | None]]:
        """Each with the folder at which its `/patterns` start, if that is not the client's own."""
        drop_ins = f"{MANAGED_FOLDER}/managed-settings.d"
        self._stamps = {path: stamp_of(path) for path in (config_folders_file(), drop_ins)}
        managed = [f"{MANAGED_FOLDER}/managed-settings.json", *sorted(glob.glob(f"{drop_ins}/*.json"))]
        files: list[tuple[str, str | None]] = [(file, None) for file in managed]
        for folder in [os.path.expanduser("~/.claude"), *recorded_config_folders()]:
            files += [(f"{folder}/settings.json", folder), (f"{folder}/remote-settings.json", None)]
        for folder in sorted(self._folders):
            files += [
                (f"{folder}/.claude/settings.json", folder),
                (f"{folder}/.claude/settings.local.json", None),
            ]
        return files

    def _rules_in(self, file: str) -> list[str]:
        self._stamps[file] = stamp_of(file)
        try:
            permissions = json.loads(read_if_there(file) or b"{}").get("permissions", {})
            # Our tools cannot ask, so a path that needs the user's say is refused too.
            rules = [*permissions.get("deny", []), *(r for r in permissions.get("ask", []) if r != "Read")]
        except (ValueError, AttributeError, TypeError, RecursionError):
            return self._rules.get(file, [])  # It is being edited: a slip must not lift the rules.
        found = (re.fullmatch(r"Read(?:\((.*)\))?", rule.strip()) for rule in rules if isinstance(rule, str))
        self._rules[file] = [re.sub(r"\\([()])", r"\1", match[1] or "//**") for match in found if match]
        return self._rules[file]

    def _anchored(self, rules: list[str], base: str | None) -> Iterator[tuple[str, list[str]]]:
        """Folders, each with patterns in the syntax of `.gitignore`."""
        by_folder: dict[str, list[str]] = {}
        for written in rules:
            # As Claude Code does, so `vault/**` covers a vault at any depth.
            rule = re.sub(r"(?<=[^/~.])/\*\*$", "", written)
            folders, pattern = sorted(self._folders), rule.removeprefix("./")
            if rule.startswith(("//", "~/")):
                folders, pattern = ["/" if rule[0] == "/" else os.path.expanduser("~")], rule[1:]
            elif rule.startswith("/") and base:
                folders = [base]
            # An exception is left to Read: refusing too much costs a call, and too little is a leak.
            if "\0" in pattern or pattern.startswith("!"):
                continue
            for folder in folders:
                by_folder.setdefault(folder, []).append(pattern)
                # The workspace's paths have their links resolved, and the rule's may not have.
                literal = re.match(r"/?(?:[^*?\[\\/!]+(?:/|$))*", pattern)
                assert literal
                named = os.path.normpath(os.path.join(folder, literal[0].lstrip("/")))
                if (real := os.path.realpath(named)) != named:
                    rest = pattern[literal.end() :]
                    by_folder.setdefault("/", []).append(glob.escape(real) + (rest and f"/{rest}"))
        for folder, patterns in by_folder.items():
            yield os.path.join(folder, "").lower(), [pattern.lower() for pattern in patterns]
