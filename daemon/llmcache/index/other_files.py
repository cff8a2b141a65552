"""Tracks the words of the listed files that are not indexed as sources: templates, settings and the like."""

import asyncio
import os
from array import array
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from llmcache.errors import LlmcacheError, NotFound, Refused, Unparsable
from llmcache.index.parsing import BATCH_FILES, Parser
from llmcache.index.terms import to_stream
from llmcache.index.text_roles import DATA, text_role
from llmcache.index.words import ANY_NUMBER, Stemmed, has_key, word_keys
from llmcache.workspace.access import Workspace
from llmcache.workspace.notebooks import is_notebook
from llmcache.workspace.policy import SECRET
from llmcache.workspace.source import Source, read_other_text
from llmcache.workspace.stamps import UNPROVEN, Stamp, changed, stamp_of

# Once such a file has proved binary, it is not looked at again. They are a third of some projects' files.
_ALWAYS_BINARY = (".mo", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico", ".ttf", ".woff", ".woff2")


class OtherText(NamedTuple):
    """What is kept of one text file."""

    path: str
    role: str
    size: int
    words: Sequence[int]
    """The sorted keys of its words."""
    stream: str
    """Its stems, line by line. Data has none."""
    path_stream: str


class Holders(NamedTuple):
    """The other files in which a name may occur. Both lists are sorted."""

    paths: list[str]
    """Those that hold each of its words. Very rarely, one only holds a word with the same hash."""
    unsearched: list[tuple[str, str]]
    """The text files of which nothing is known, with the reasons."""


class OtherFiles:
    """One workspace's other files, as of the last refresh."""

    def __init__(self, workspace: Workspace, sources: Mapping[str, object], parser: Parser) -> None:
        self.complete = False
        """Every file has been read once."""
        self.pending: set[str] = set()
        """The files that the running refresh has yet to read."""
        self.texts: dict[str, OtherText] = {}
        self._workspace, self._sources, self._parser = workspace, sources, parser
        self._stamps: dict[str, Stamp] = {}
        self._binaries: set[str] = set()
        self._unread: dict[str, str] = {}
        self._surveyed: object = None
        self._policy_version = 0
        self._refreshing = asyncio.Lock()
        self._refreshed_after = 0.0
        self._is_closed = False

    async def refresh(self, sources_refreshed: float, sources_version: int) -> None:
        """Catches up with the disk, unless it has done so since the sources' refresh of that time."""
        async with self._refreshing:
            if self._refreshed_after >= sources_refreshed:
                return
            paths = await asyncio.to_thread(self._survey, sources_version)
            self.pending = set(paths)
            for start in range(0, len(paths), BATCH_FILES):
                if self._is_closed:
                    return
                await self._index(paths[start : start + BATCH_FILES])
            self._refreshed_after, self.complete = sources_refreshed, True

    async def holding(self, name: str) -> Holders:
        """Finds the files that hold every word of a name, exactly as it is spelt."""
        texts = await asyncio.to_thread(holding_words, list(self.texts.values()), name)
        return Holders(sorted(text.path for text in texts if self.is_served(text.path)), self.unsearched())

    def unsearched(self) -> list[tuple[str, str]]:
        """Lists the text files of which nothing is known, with the reasons."""
        pending = dict.fromkeys(() if self.complete else self.pending, "it is not indexed yet")
        return sorted(each for each in (self._unread | pending).items() if self.is_served(each[0]))

    def is_served(self, path: str) -> bool:
        """Asks the policy again, since a rule may be newer than the last refresh."""
        return not self._workspace.policy.refusal_reason(path)

    def close(self) -> None:
        self._is_closed = True

    def _survey(self, sources_version: int) -> list[str]:
        """Forgets the files that have left, and lists those that are new or may have changed."""
        listing, policy = self._workspace.listing, self._workspace.policy
        version = policy.version
        if (view := (listing, version, sources_version)) != self._surveyed:
            # Only a notebook's code is in the index of sources.
            others = listing.files - {path for path in list(self._sources) if not is_notebook(path)}
            self._binaries &= others
            others -= self._binaries
            unjudged = others - self._stamps.keys() if version == self._policy_version else others
            wanted = others - {path for path in unjudged if policy.refusal_reason(path)}
            for path in self._stamps.keys() - wanted:
                self._forget(path)
            self._stamps.update(dict.fromkeys(wanted - self._stamps.keys(), UNPROVEN))
            self._surveyed, self._policy_version = view, version
        return sorted(changed(self._stamps, self._workspace.root))

    async def _index(self, paths: list[str]) -> None:
        readings = await asyncio.to_thread(lambda: {path: self._read(path) for path in paths})
        texts = [found for _, found in readings.values() if isinstance(found, Source)]
        roles = {text.path: text_role(text.path, len(text.data)) for text in texts}
        try:
            results = await self._parser.words([(text, _stemmed(text, roles[text.path])) for text in texts])
            terms = dict(zip(roles, results, strict=True))
        except LlmcacheError:
            # It was not the texts' fault, so they are tried again at the next refresh.
            terms = {}
            readings |= {text.path: (UNPROVEN, "llmcache failed on it") for text in texts}
        for path, (stamp, found) in readings.items():
            self._forget(path)
            if found is None and path.endswith(_ALWAYS_BINARY):
                self._binaries.add(path)
                continue
            self._stamps[path] = stamp
            if isinstance(found, Source):
                words, stream = array("I", terms[path].words), terms[path].stream
                role, path_stream = (roles[path], to_stream(path)) if stream else (DATA, "")
                self.texts[path] = OtherText(path, role, len(found.data), words, stream, path_stream)
            elif found and isinstance(found, str):
                self._unread[path] = found
        self.pending.difference_update(paths)

    def _read(self, path: str) -> tuple[Stamp, Source | str | None]:
        """Reads a text. Else it gives why it cannot, nothing if it is not to, or None for a binary file."""
        stamp = stamp_of(os.path.join(self._workspace.root, path))
        try:
            source = read_other_text(self._workspace.root, path, {})
        except Unparsable:
            return stamp, None
        except NotFound:
            return stamp, ""
        except Refused as refusal:
            return stamp, "" if refusal.reason == SECRET else refusal.reason
        return stamp, source if source.digest else ""

    def _forget(self, path: str) -> None:
        for table in (self._stamps, self.texts, self._unread):
            table.pop(path, None)


def holding_words(texts: list[OtherText], name: str) -> list[OtherText]:
    """Keeps the texts that hold every word of a name or a string, exactly as it is spelt."""
    names, numbers = word_keys(name)
    for key in names:
        texts = [text for text in texts if has_key(text.words, key)]
    for key in numbers:
        texts = [text for text in texts if has_key(text.words, key) or has_key(text.words, ANY_NUMBER)]
    return texts


def _stemmed(text: Source, role: str) -> Stemmed:
    return "nothing" if role == DATA else "cells" if is_notebook(text.path) else "all"
