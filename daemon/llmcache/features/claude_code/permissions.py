"""Decides how much of a file an agent may be shown: no more than its own Read would give without asking."""

from collections.abc import Collection
from functools import lru_cache

from llmcache.index.session import Access
from llmcache.workspace.claude_settings import ClaudeSettings, rule_matcher
from llmcache.workspace.roots import counterparts, is_within


class Permissions:
    """The verdicts for one state of an agent's settings and folders."""

    def __init__(
        self,
        settings: Collection[ClaudeSettings],
        granted: Collection[str],
        folders: Collection[str],
        root: str,
        main_checkout: str | None,
    ) -> None:
        """Takes the folders that Read may enter unasked, and those in which relative patterns start."""
        self._granted, self._worktrees = granted, {root: main_checkout} if main_checkout else {}
        self._denied = [rule_matcher(each.denied, folders, each.base) for each in settings if each.denied]
        self._asked = [rule_matcher(each.asked, folders, each.base) for each in settings if each.asked]
        self._verdicts: dict[str, Access] = {}

    def access(self, absolute: str) -> Access:
        """Judges a path whose links are resolved. A folder's ends with a slash."""
        if absolute not in self._verdicts:
            self._verdicts[absolute] = self._judge(absolute)
        return self._verdicts[absolute]

    def _judge(self, absolute: str) -> Access:
        paths = [absolute, *counterparts(absolute, self._worktrees)]
        if any(matches(path) for matches in self._denied for path in paths):
            return Access.NONE
        is_asked = any(matches(path) for matches in self._asked for path in paths)
        is_granted = any(is_within(absolute, folder) for folder in self._granted)
        return Access.TEXT if is_granted and not is_asked else Access.PLACE


# A search judges every file that matches, so an agent's calls share their verdicts.
permissions_for = lru_cache(16)(Permissions)
