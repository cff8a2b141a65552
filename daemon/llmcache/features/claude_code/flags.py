"""Finds the settings that Claude Code was given on its command line."""

import json
import os
import re
from contextlib import suppress
from itertools import takewhile

import psutil

from llmcache.features.claude_code.read_hooks import OWN_PERMISSION, PERMISSION, plugin_hook_files
from llmcache.workspace.claude_settings import MALFORMED, ClaudeSettings, SettingsFiles, settings_from

ORIGIN = "Claude Code's command line"
_DENY, _ALLOW = ("--disallowedTools", "--disallowed-tools"), ("--allowedTools", "--allowed-tools")
_FLAGS = {*_DENY, *_ALLOW, "--add-dir", "--plugin-dir", "--settings", "--tools"}
_RULE = re.compile(r"(?:[^\s,(]|\((?:\\.|[^)])*+\)?)++")


class LaunchFlags:
    """The settings in a command line whose paths start at `folder`."""

    def __init__(self, words: list[str], folder: str) -> None:
        permissions: dict[str, list[str]] = {"allow": [], "deny": [], "additionalDirectories": []}
        self._given: list[ClaudeSettings] = []
        self._paths: list[str] = []
        for flag, values in _flags_in(words):
            rules = _RULE.findall(" ".join(values))
            paths = [os.path.join(folder, os.path.expanduser(value)) for value in values]
            if flag in _DENY:
                permissions["deny"] += rules
            elif flag in _ALLOW:
                permissions["allow"] += [OWN_PERMISSION if rule == PERMISSION else rule for rule in rules]
            elif flag == "--tools" and not {"Read", "default"} & set(rules):
                permissions["deny"].append("Read")
            elif flag == "--add-dir":
                permissions["additionalDirectories"] += paths
            elif flag == "--plugin-dir" and paths:
                self._paths += plugin_hook_files(paths[0])
            elif flag == "--settings" and values:
                try:
                    self._given.append(settings_from(json.loads(values[0]), ORIGIN))
                except MALFORMED:
                    self._paths.append(paths[0])
        self._given.append(settings_from({"permissions": permissions}, ORIGIN))

    @classmethod
    def above(cls, bridge: int) -> "LaunchFlags":
        """Reads them from the nearest process above a bridge that has any.

        A launcher such as `uvx` may stand between the bridge and its client. The search ends with the
        terminal's session, beyond which a process has only started the client.
        """
        with suppress(psutil.Error, OSError):
            for process in psutil.Process(bridge).parents():
                if _flags_in(words := process.cmdline()):
                    return cls(words, process.cwd())
                if os.getsid(process.pid) != os.getsid(bridge):
                    break
        return cls([], "/")

    def settings(self, files: SettingsFiles) -> list[ClaudeSettings]:
        """Gives what the flags say, and what the files that they name say now."""
        return [*self._given, *(files.at(path, os.path.dirname(path)).get() for path in self._paths)]


def _flags_in(words: list[str]) -> list[tuple[str, list[str]]]:
    flags = []
    for place, word in enumerate(words):
        flag, has_value, value = word.partition("=")
        if flag in _FLAGS:
            following = takewhile(lambda each: not each.startswith("-"), words[place + 1 :])
            flags.append((flag, [*[value] * bool(has_value), *following]))
    return flags
