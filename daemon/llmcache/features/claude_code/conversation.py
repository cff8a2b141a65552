"""Records what each agent of one Claude Code conversation has seen of the large files.

It is kept in a file of its own, which the Write guard reads with no daemon, store or configuration.
"""

import fcntl
import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from llmcache_protocol.endpoint import state_folder

OUTLINE_MARK = "llmcache: this is an outline of"
"""What the text that replaces a Read starts with."""
# Fewer outlines than this say nothing of how the model works.
OUTLINES_TO_JUDGE_BY = 3
# A file that changes between Reads could otherwise be outlined for ever.
OUTLINES_IN_A_ROW = 2
# As long as Claude Code keeps a conversation that can be resumed.
KEPT_SECONDS = 30 * 86400


class View(msgspec.Struct):
    """One agent's knowledge of one version of a file."""

    digest: bytes
    unseen: list[tuple[int, int]]
    """Line ranges."""
    asked: bool = False
    """It has asked for this version whole, or been told to."""
    outlines: int = 0
    """Outlines of any version since it last had the whole text."""
    last_call: str = ""

    def see(self, first: int, last: int) -> None:
        pieces = [(start, min(end, first - 1)) for start, end in self.unseen]
        pieces += [(max(start, last + 1), end) for start, end in self.unseen]
        self.unseen = sorted((start, end) for start, end in pieces if start <= end)


class Conversation(msgspec.Struct):
    """One conversation's state. Its paths are absolute, with their links resolved."""

    views: dict[str, dict[str, View]] = {}
    """By agent, then by path."""
    withheld: set[str] = set()
    """Files that Claude Code takes to have been read, where the model got an outline."""
    edited: set[str] = set()
    outlines: int = 0
    wasted_outlines: int = 0

    def view(self, agent: str, path: str, data: bytes) -> View:
        """Finds what an agent has seen of a file with this content."""
        views, digest = self.views.setdefault(agent, {}), hashlib.sha256(data).digest()[:16]
        old = views.get(path)
        if old is None or old.digest != digest:
            # Lines as Read counts them, whatever the encoding.
            unseen = [(1, data.rstrip().count(b"\n") + 1)] if data.strip() else []
            views[path] = View(digest, unseen, outlines=old.outlines if old else 0)
        return views[path]

    def wants_outline(self, view: View, path: str) -> bool:
        backs_off = self.outlines >= OUTLINES_TO_JUDGE_BY and 2 * self.wasted_outlines > self.outlines
        is_first = bool(view.unseen) and not view.asked and view.outlines < OUTLINES_IN_A_ROW
        return is_first and not backs_off and path not in self.edited


def load_conversation(name: str) -> Conversation:
    """Reads a conversation's state. One that is missing or cannot be read is empty."""
    with suppress(OSError), open(_file_of(name), "rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        return _decode(file.read())
    return Conversation()


@contextmanager
def editing_conversation(name: str) -> Iterator[Conversation]:
    """Locks a conversation's state, and saves it at the end. Do not `await` meanwhile. Raises OSError."""
    os.makedirs(_folder(), mode=0o700, exist_ok=True)
    with open(os.open(_file_of(name), os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield (state := _decode(before := file.read()))
        file.seek(0)
        # Padded in place of truncated, so that one write changes it, and a kill cannot leave half.
        file.write(msgspec.json.encode(state).ljust(len(before)))


def remove_old_conversations() -> None:
    with suppress(OSError), os.scandir(_folder()) as entries:
        for entry in entries:
            if entry.stat().st_mtime < time.time() - KEPT_SECONDS:
                os.unlink(entry)


def _decode(data: bytes) -> Conversation:
    try:
        return msgspec.json.decode(data, type=Conversation)
    except (msgspec.DecodeError, UnicodeError):
        return Conversation()


def _file_of(name: str) -> str:
    return os.path.join(_folder(), hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32])


def _folder() -> str:
    return os.path.join(state_folder(), "conversations")
