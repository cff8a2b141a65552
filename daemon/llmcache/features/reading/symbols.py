"""Finds definitions by a part of their name, as an editor's "go to symbol" asks for them."""

import heapq
import re
from collections.abc import Iterator, Mapping

from llmcache.index.workspace_index import WorkspaceIndex
from llmcache.model import Outline
from llmcache.tasks import yield_to_requests

# An editor asks again at every keystroke, and shows a screenful.
MAX_SYMBOLS = 100
# Longer than any name that people type.
LONGEST_QUERY = 200


class SymbolNames:
    """The qualified names in a workspace. They are kept, as decoding every outline takes far longer."""

    def __init__(self, index: WorkspaceIndex) -> None:
        self._index = index
        self._known: dict[bytes, str] = {}

    async def matching(self, query: str, unsaved: Mapping[str, Outline]) -> list[tuple[str, str]]:
        """Finds the paths and qualified names that hold the query's letters in order, the best first."""
        await self._index.fresh()
        wanted = "".join(query.lower().split())[:LONGEST_QUERY]
        # Possessive, so that no name is ever read twice.
        letters = "".join(f"[^\n{letter}]*+{letter}" for letter in map(re.escape, wanted))
        pattern = re.compile(f"^{letters}.*", re.IGNORECASE | re.MULTILINE)
        found = [each for path in unsaved for each in _ranked(pattern, wanted, path, _names(unsaved[path]))]
        known = {}
        for path in self._index.files.keys() - unsaved.keys():
            if file := self._index.files.get(path):
                # No names may mean that the outline was lost for a moment, so those are looked up again.
                known[file.digest] = self._known.get(file.digest) or _names(self._index.outline(path))
                found += _ranked(pattern, wanted, path, known[file.digest])
            await yield_to_requests()
        self._known = known
        return [(path, name) for _, _, name, path in heapq.nsmallest(MAX_SYMBOLS, set(found))]


def _names(outline: Outline) -> str:
    return "\n".join(symbol.qualified for symbol in outline.symbols)


def _ranked(
    pattern: re.Pattern[str], wanted: str, path: str, names: str
) -> Iterator[tuple[int, int, str, str]]:
    for qualified in filter(None, pattern.findall(names)):
        whole = qualified.lower()
        name = whole.rpartition(".")[2].rpartition(":")[2]
        fits = (wanted in (name, whole), name.startswith(wanted), wanted in name, wanted in whole, True)
        yield fits.index(True), len(qualified), qualified, path
