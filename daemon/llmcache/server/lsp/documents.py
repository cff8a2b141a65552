"""Holds one editor's folders and open documents, which no other client sees."""

import asyncio
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types

from llmcache.features.reading.symbols import SymbolNames
from llmcache.index.edits import Analysis, analyse
from llmcache.index.session import Session
from llmcache.index.workspaces import Workspaces
from llmcache.server.uris import path_of
from llmcache.syntax.languages import language_for_shebang
from llmcache.workspace.roots import is_within
from llmcache.workspace.source import MAX_FILE_BYTES, Source, language_of, too_large

# For each position encoding: its codec, and the bytes in a code unit.
ENCODINGS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_END_OF_NAME = re.compile(r"(?<=\w)(?![\w$])")


class Folder:
    """A folder that is open in the editor, with its session."""

    def __init__(self, workspaces: Workspaces, path: str, on_change: Callable[..., None]) -> None:
        self.path = path
        """As the editor spells it, which may be through a link."""
        self.real_path = os.path.realpath(path)
        self.session = Session.in_folder(workspaces, path)
        self.names = SymbolNames(self.session.index)
        self._on_change = on_change
        self.session.index.listeners.append(on_change)

    def close(self) -> None:
        self.session.index.listeners.remove(self._on_change)
        self.session.close()

    def uri_of(self, path: str) -> str:
        """Returns a file's URI in the editor's spelling, or the editor would open a second copy."""
        real, folder = self.session.absolute(path), self.real_path
        return Path(self.path, os.path.relpath(real, folder) if is_within(real, folder) else real).as_uri()


@dataclass
class Document:
    """One version of an editor's text."""

    uri: str
    language_id: str
    text: str
    _earlier: Analysis | None = None
    _analysis: asyncio.Future[Analysis] | None = None

    def changed_to(self, text: str) -> "Document":
        return Document(self.uri, self.language_id, text, self._earlier)

    async def analyse(self, session: Session) -> Analysis:
        """Parses this version, once. Raises LlmcacheError where policy or size forbids it."""
        path = await session.admit(path_of(self.uri) or "")
        if self._analysis is None:
            self._analysis = asyncio.ensure_future(self._analyse(session, self._source(session, path)))
        # Shielded, because other requests wait for it too.
        return await asyncio.shield(self._analysis)

    async def _analyse(self, session: Session, source: Source) -> Analysis:
        self._earlier = await analyse(session.parser, source, self._earlier)
        return self._earlier

    def _source(self, session: Session, path: str) -> Source:
        language = language_of(path, session.config.extensions)
        language = language or language_for_shebang(self.text[:200].partition("\n")[0])
        source = Source.unsaved(path, self.text[: 2 * MAX_FILE_BYTES], language)
        if len(source.data) > MAX_FILE_BYTES:
            raise too_large(path)
        indexed = session.index.files.get(path)
        source.saved = indexed is not None and indexed.digest == source.digest
        return source


class Positions:
    """A converter between a text's lines and code points, and the positions of a client."""

    def __init__(self, source: Source, encoding: str, *, has_mark: bool = False) -> None:
        self._lines = source.lines
        self._codec, self._width = ENCODINGS[encoding]
        # A byte order mark that the client sent takes room in its first line, and none in ours.
        self._mark = self._units("\ufeff") if has_mark else 0

    def pointed_at(self, position: types.Position) -> tuple[int, int]:
        """Returns a line and a column. A position just after a name's last letter means that name."""
        text = self._line(position.line + 1)
        units = max(0, position.character - (self._mark if position.line == 0 else 0))
        column = len(text.encode(self._codec)[: units * self._width].decode(self._codec, "ignore"))
        return position.line + 1, column - bool(_END_OF_NAME.match(text, column))

    def range(self, line: int, column: int, end_line: int, end_column: int | None = None) -> types.Range:
        """Converts a range. With no `end_column`, it runs to the end of the line."""
        return types.Range(self._position(line, column), self._position(end_line, end_column))

    def _position(self, line: int, column: int | None) -> types.Position:
        text = self._line(line)
        column = len(text) if column is None else min(column, len(text))
        units = column if text.isascii() else self._units(text[:column])
        return types.Position(line - 1, units + (self._mark if line == 1 else 0))

    def _line(self, line: int) -> str:
        return self._lines[line - 1] if line <= len(self._lines) else ""

    def _units(self, text: str) -> int:
        return len(text.encode(self._codec)) // self._width


def folder_of(uri: str, folders: list[Folder]) -> Folder | None:
    """Finds the innermost of the folders whose workspace holds a file."""
    if (path := path_of(uri)) is None:
        return None
    if len(folders) == 1:
        return folders[0]  # whose policy refuses what lies outside it
    real = os.path.realpath(path)
    holding = [folder for folder in folders if is_within(real, folder.session.root)]
    return max(
        holding,
        key=lambda each: (len(each.session.root), is_within(real, each.real_path)),
        default=None,
    )
