"""Reads from Claude Code's settings what Read is refused, must ask for, or has a hook check."""

import getpass
import glob
import json
import os
import plistlib
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any
from xml.parsers.expat import ExpatError

from llmcache.system import MANAGED_FOLDER, MANAGED_PREFERENCES
from llmcache.workspace.patterns import Matcher, exclusion, folded
from llmcache.workspace.roots import home_folder, main_checkout_of, root_of
from llmcache.workspace.settings_places import record_file, recorded
from llmcache.workspace.small_files import CachedFile

EVERY_PATH = "//**"
MALFORMED = (ValueError, LookupError, AttributeError, TypeError, RecursionError)


@dataclass(frozen=True)
class ClaudeSettings:
    """The settings of one file, or one command line."""

    origin: str = ""
    denied: tuple[str, ...] = ()
    """The patterns of Read's deny rules."""
    asked: tuple[str, ...] = ()
    """The patterns of its ask rules."""
    base: str | None = None
    """Where a `/pattern` starts, if not in the client's folder."""
    allowed: tuple[str, ...] = ()
    """The allow rules of every tool, as written."""
    additional_folders: tuple[str, ...] = ()
    has_read_hook: bool = False
    """A PreToolUse hook may block Read."""
    plugins: tuple[str, ...] = ()


class SettingsFile:
    def __init__(self, path: str, base: str | None = None) -> None:
        self.path, self._base = path, base
        self._last_valid = ClaudeSettings()
        self._settings = CachedFile(path, self._parse)

    def get(self) -> ClaudeSettings:
        """Gives what the file says now. While it is not valid, what it last said stands."""
        return self._settings.get()

    def _parse(self, data: bytes) -> ClaudeSettings:
        load = plistlib.loads if self.path.endswith(".plist") else json.loads
        with suppress(*MALFORMED, ExpatError):
            self._last_valid = settings_from(load(data) if data else {}, self.path, self._base)
        return self._last_valid


class SettingsFiles:
    """Finds the files of settings, and keeps each one parsed."""

    def __init__(self) -> None:
        self._files: dict[tuple[str, str | None], SettingsFile] = {}

    def of_user(self) -> list[SettingsFile]:
        """Lists the administrator's and the user's files. Which ones depends on `user_list_sources`."""
        drop_ins = sorted(glob.glob(f"{glob.escape(MANAGED_FOLDER)}/managed-settings.d/*.json"))
        files = [self.at(path) for path in (f"{MANAGED_FOLDER}/managed-settings.json", *drop_ins)]
        if MANAGED_PREFERENCES:
            folders = (f"{MANAGED_PREFERENCES}/{getpass.getuser()}", MANAGED_PREFERENCES)
            files += [self.at(f"{folder}/com.anthropic.claudecode.plist") for folder in folders]
        for folder in config_folders():
            files += [self.at(f"{folder}/settings.json", folder), self.at(f"{folder}/remote-settings.json")]
        return files

    def in_folder(self, folder: str) -> list[SettingsFile]:
        """Lists a project folder's files. The home folder's count as the user's."""
        shared = [] if folder == home_folder() else [self.at(f"{folder}/.claude/settings.json")]
        return [*shared, self.at(f"{folder}/.claude/settings.local.json")]

    def of_client(self, folder: str) -> list[SettingsFile]:
        """Lists all that Claude Code takes in a folder. Local settings are shared by a whole repository."""
        root = root_of(folder)
        local = [self.in_folder(top)[-1] for top in (root, main_checkout_of(root) or root)]
        return list(dict.fromkeys([*self.of_user(), *self.in_folder(folder), *local]))

    def at(self, path: str, base: str | None = None) -> SettingsFile:
        if (path, base) not in self._files:
            self._files[path, base] = SettingsFile(path, base)
        return self._files[path, base]


def user_list_sources() -> list[str]:
    return [record_file("CLAUDE_CONFIG_DIR"), f"{MANAGED_FOLDER}/managed-settings.d"]


def settings_from(content: Any, origin: str, base: str | None = None) -> ClaudeSettings:
    """Converts a settings file's JSON. A part of the wrong shape is passed over, and the rest holds."""
    permissions = _part(content, "permissions", dict)

    def texts(key: str) -> tuple[str, ...]:
        return tuple(each.strip() for each in _part(permissions, key, list) if isinstance(each, str))

    groups = _part(_part(content, "hooks", dict), "PreToolUse", list)
    plugins = tuple(name for name, is_on in _part(content, "enabledPlugins", dict).items() if is_on)
    denied, asked = _read_patterns(texts("deny")), _read_patterns(texts("ask"))
    folders, has_hook = texts("additionalDirectories"), any(map(_may_block_read, groups))
    return ClaudeSettings(origin, denied, asked, base, texts("allow"), folders, has_hook, plugins)


def rule_matcher(rules: Iterable[str], folders: Collection[str], base: str | None = None) -> Matcher:
    """Makes a test of absolute paths, for a client that works in `folders`."""
    by_folder: dict[str, list[str]] = {}
    for written in rules:
        # As Claude Code does, so `vault/**` covers a vault at any depth.
        rule = re.sub(r"(?<=[^/~.])/\*\*$", "", written)
        starts, pattern = folders, rule.removeprefix("./")
        if rule.startswith(("//", "~/")):
            starts, pattern = ["/" if rule[0] == "/" else home_folder()], rule[1:]
        elif rule.startswith("/") and base:
            starts = [os.path.realpath(base)]
        # An exception is left to Read: refusing too much costs a call, and too little is a leak.
        if "\0" in pattern or pattern.startswith("!"):
            continue
        for start in starts:
            by_folder.setdefault(start, []).append(pattern)
            # The workspace's paths have their links and `..` resolved, and the rule's may not have.
            literal = re.match(r"/?(?:[^*?\[\\/!]+(?:/|$))*", pattern)
            assert literal
            named = os.path.join(start, literal[0].strip("/")).rstrip("/") or "/"
            if (real := os.path.realpath(named)) != named:
                rest = pattern[literal.end() :]
                by_folder.setdefault("/", []).append(glob.escape(real) + (rest and f"/{rest}"))
    tests = [(folded(os.path.join(start, "")), exclusion(each)) for start, each in by_folder.items()]

    def matches(absolute: str) -> bool:
        path = folded(absolute)
        return any(path.startswith(start) and test(path[len(start) :]) for start, test in tests)

    return matches


def _read_patterns(rules: Iterable[str]) -> tuple[str, ...]:
    """Picks the rules that bind Read. One with no path may name the tool by a glob, such as `R*`."""
    patterns = []
    for rule in rules:
        if found := re.fullmatch(r"Read\((.+)\)", rule, re.DOTALL):
            patterns.append(re.sub(r"\\([()])", r"\1", found[1]) if found[1] != "*" else EVERY_PATH)
        elif fnmatchcase("Read", rule.removesuffix("()").removesuffix("(*)")):
            patterns.append(EVERY_PATH)
    return tuple(patterns)


def _may_block_read(group: Any) -> bool:
    """Tells whether a group has a hook that is not async, and a matcher that takes in Read."""
    if all(_part(hook, "async", bool) for hook in _part(group, "hooks", list)):
        return False
    tools = _part(group, "matcher", str)  # empty, `*`, a list of names or a regular expression
    if re.fullmatch(r"[\w|, -]+", tools):
        return "Read" in re.split("[|, ]", tools)
    try:
        return bool(re.search(tools, "Read"))
    except re.error:
        return True  # `*`, or an expression in JavaScript's own syntax


def config_folders() -> list[str]:
    return list(dict.fromkeys([f"{home_folder()}/.claude", *recorded("CLAUDE_CONFIG_DIR")]))


def _part(parent: Any, key: str, kind: type) -> Any:
    value = parent.get(key) if isinstance(parent, dict) else None
    return value if isinstance(value, kind) else kind()
