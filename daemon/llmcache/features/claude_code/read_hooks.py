"""Finds the user's own hooks on Read, which never see a call of llmcache's tools and so cannot block one."""

import glob
import json
from collections.abc import Collection
from contextlib import suppress
from fnmatch import fnmatchcase

from llmcache.workspace.claude_settings import MALFORMED, ClaudeSettings, SettingsFiles, config_folders
from llmcache.workspace.small_files import read_if_there

PERMISSION = "mcp__llmcache"
"""The allow rule that `install` adds."""
OWN_PERMISSION = f"{PERMISSION}__*"
"""One that means the same, and that only the user writes."""


def read_hook_origin(settings: Collection[ClaudeSettings], files: SettingsFiles) -> str:
    """Names a file with a hook that may block Read, among these settings and the plugins that they enable."""
    enabled = {name for each in settings for name in each.plugins}
    plugins = [files.at(path).get() for home in _plugin_folders(enabled) for path in plugin_hook_files(home)]
    return next((each.origin for each in (*settings, *plugins) if each.has_read_hook), "")


def explanation(origin: str) -> str:
    return (
        f"A hook in {origin} checks each Read, and llmcache's tools would go round it, so they are not "
        f'approved in advance. If it hides no files, add "{OWN_PERMISSION}" to permissions.allow.'
    )


def unheeded_read_hook(
    settings: Collection[ClaudeSettings], files: SettingsFiles, tool: str, *, is_unasked: bool = False
) -> str:
    """Says why a tool must not run unasked: a hook checks Read, and the user never allowed the tool."""
    rules = [rule for each in settings for rule in each.allowed]
    is_users_choice = any(fnmatchcase(f"{PERMISSION}__{tool}", rule) for rule in rules)
    if is_users_choice or not (is_unasked or PERMISSION in rules):
        return ""
    origin = read_hook_origin(settings, files)
    return origin and explanation(origin)


def plugin_hook_files(plugin: str) -> list[str]:
    return [*glob.glob(f"{glob.escape(plugin)}/hooks/*.json"), f"{plugin}/.claude-plugin/plugin.json"]


def _plugin_folders(enabled: Collection[str]) -> list[str]:
    homes = []
    for folder in config_folders() if enabled else ():
        with suppress(*MALFORMED):
            installed = json.loads(read_if_there(f"{folder}/plugins/installed_plugins.json"))["plugins"]
            homes += [str(each["installPath"]) for name in enabled for each in installed.get(name, [])]
    return homes
