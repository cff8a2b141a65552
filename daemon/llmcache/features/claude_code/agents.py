"""Works out, for each agent behind one MCP connection, its checkout and what it may be shown."""

import os
from collections.abc import Sequence

from cachetools import LRUCache

from llmcache.errors import LlmcacheError
from llmcache.features.claude_code.flags import LaunchFlags
from llmcache.features.claude_code.permissions import permissions_for
from llmcache.features.claude_code.read_hooks import unheeded_read_hook
from llmcache.index.session import Session, place_of
from llmcache.index.workspaces import Workspaces
from llmcache.workspace.claude_settings import ClaudeSettings, SettingsFiles
from llmcache.workspace.roots import (
    checkout_at,
    has_worktrees,
    is_crawlable,
    is_repository,
    is_within,
    main_checkout_of,
    root_of,
    shared_git_folder,
)
from llmcache_protocol.hello import Hello

# Far more calls than ever wait at once, for the user's approval or for their turn.
ANNOUNCED_CALLS = 1000
# The modes in which Claude Code runs a tool that has no allow rule without asking the user.
UNASKING_MODES = ("bypassPermissions", "auto")


class Agents:
    """A parent and its subagents. They share a connection, so each call gets a session of its own."""

    def __init__(self, workspaces: Workspaces, hello: Hello, flags: LaunchFlags) -> None:
        self.is_pinned = hello.is_chosen
        """The user named the folder, so the client's roots do not count."""
        self._workspaces, self._flags = workspaces, flags
        self._start = os.path.realpath(hello.folder)
        self._roots: Sequence[str] = ()
        self._served: dict[str, bytes] = {}
        self._files = SettingsFiles()
        self._announced: LRUCache[str, str] = LRUCache(ANNOUNCED_CALLS)
        self.main = self._open(self._start)
        """The session of the client's main folder, which is indexed from before the first question."""

    def set_roots(self, roots: Sequence[str]) -> None:
        """Takes the folders in which the client works now. Claude Code's are those that Read may enter."""
        self._roots = roots
        if roots:
            is_elsewhere = self._start not in roots or shared_git_folder(roots[0])
            if (folder := roots[0] if is_elsewhere else self._start) != self.main.base:
                self.main.close()
                self.main = self._open(folder)

    def announce(self, call: str, folder: str, tool: str, mode: str) -> str:
        """Notes the folder of the agent that is about to make a call. Returns why the user must be asked."""
        self._announced[call] = folder
        return unheeded_read_hook(self._settings(), self._files, tool, is_unasked=mode in UNASKING_MODES)

    def require_approval(self, call: str, tool: str) -> None:
        """Refuses a call of Claude Code's for which the user had to be asked, where no hook of ours could."""
        is_unannounced = call and call not in self._announced
        if is_unannounced and (reason := unheeded_read_hook(self._settings(), self._files, tool)):
            raise LlmcacheError(f"{reason} Until then, use Read.")

    def session_for_call(self, call: str, path: object) -> Session:
        """Makes the session for one of the model's calls. `call` is its id in Claude Code, or empty."""
        settings = self._settings()
        folder, own_root = self._place(self._announced.get(call, ""))
        granted = self._roots or [self._start, *self._additional_folders(settings)]
        folders = [self._start, self.main.base, folder]
        if shared_git_folder(own_root):
            folders.append(own_root)
            if not any(is_within(folder, each) for each in granted):  # it is an isolated subagent's
                granted = [*granted, own_root]
        root = _root_for(place_of(path, folder), own_root, granted)
        permissions = permissions_for(
            settings, tuple(granted), frozenset(folders), root, main_checkout_of(root)
        )
        return Session(self._workspaces, root, folder, access=permissions.access, served=self._served)

    def session_for_hook(self, folder: str, path: object) -> Session:
        """Makes the session for what follows a Read, which has passed Claude Code's own checks."""
        folder, root = self._place(folder)
        return Session(
            self._workspaces, checkout_at(place_of(path, folder), root), folder, served=self._served
        )

    def remarks(self, session: Session, call: str) -> list[str]:
        """Words what a reply needs to add about where it comes from, and what it leaves out."""
        remarks = []
        if session.has_withheld_text:
            remarks.append("Files that Read would have to ask for are given by path and line only.")
        if call not in self._announced and has_worktrees(session.root):
            start = f", and paths start at {session.base}" if session.base != session.root else ""
            remarks.append(
                f"This is the checkout {session.root}{start}. For another, give a full path in it."
            )
        return remarks

    def close(self) -> None:
        self.main.close()

    def _open(self, folder: str) -> Session:
        session = Session(self._workspaces, root_of(folder), folder, served=self._served)
        _ = session.index
        return session

    def _place(self, announced: str) -> tuple[str, str]:
        """Finds an agent's folder, and the workspace that answers it."""
        main = self.main
        folder = place_of(announced, main.base)
        root = _root_for(folder, main.root, [folder]) if is_crawlable(main.root) else root_of(folder)
        if self.is_pinned and not is_within(folder, main.root) and main_checkout_of(root) != main.root:
            return main.base, main.root
        return folder, root

    def _settings(self) -> tuple[ClaudeSettings, ...]:
        files = [file for each in {self._start, self.main.base} for file in self._files.of_client(each)]
        return tuple(dict.fromkeys([*self._flags.settings(self._files), *(file.get() for file in files)]))

    def _additional_folders(self, settings: Sequence[ClaudeSettings]) -> list[str]:
        return [place_of(folder, self._start) for each in settings for folder in each.additional_folders]


def _root_for(place: str, root: str, granted: Sequence[str]) -> str:
    """Picks the workspace for a place: `root`, another of its checkouts, or a repository that is granted."""
    if is_within(place, root):
        return checkout_at(place, root)
    other = root_of(place)
    is_granted = any(is_within(place, each) for each in granted)
    is_same_repository = (main_checkout_of(other) or other) == (main_checkout_of(root) or root)
    return other if is_same_repository or (is_granted and is_repository(other)) else root
