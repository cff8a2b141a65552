"""Outlines a settings file by its keys, and finds a key by its path."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress

from llmcache.errors import NotFound, Unparsable
from llmcache.features.reading.outline import LONGEST_FIELDS, SHARE
from llmcache.index.doubts import doubts
from llmcache.index.session import Session
from llmcache.phrases import counted, first_that_fit, join_present, labelled_list, shortened
from llmcache.syntax.key_paths import MAX_DEPTH, Key, has_keys, keys_named, read_keys
from llmcache.workspace.source import Source

# An outline gets its share of the file's size, within these. A huge file is data, whose keys say little.
SMALLEST_BUDGET, LARGEST_BUDGET = 1000, 8000
# Of more keys with one name, a reader wants one, by its whole path.
MOST_SHOWN = 10

_Children = dict[Key | None, list[Key]]


async def keys_of(source: Source) -> list[Key]:
    """Reads a file's keys. It has none if it is binary, or of another format."""
    with suppress(Unparsable):
        if has_keys(source.path):
            return await asyncio.to_thread(read_keys, source.path, source.text)
    return []


def render_keys(path: str, source: Source, keys: list[Key], from_line: int) -> str:
    """Writes as many levels of keys as fit, and never a value."""
    children: _Children = defaultdict(list)
    for key in keys:
        children[key.parent].append(key)
    tops = [key for key in children[None] if key.last >= from_line]
    budget = min(max(SMALLEST_BUDGET, len(source.data) * SHARE), LARGEST_BUDGET)
    levels = 1
    while levels < MAX_DEPTH and _fits(_entries(tops, children, levels + 1), budget):
        levels += 1
    entries = first_that_fit(_entries(tops, children, levels), LARGEST_BUDGET)
    if rest := tops[len(entries) :]:
        line = rest[0].first
        place = "on the same line" if line == tops[0].first else f"in the outline of {path}:{line}"
        entries.append(f"{counted(len(rest), 'more key')}, {place}")
    remark = "deeper keys left out" if levels < MAX_DEPTH else ""
    facts = join_present("; ", counted(len(source.lines), "line"), remark)
    return join_present("\n", f"{path} ({facts})", *entries, doubts(source, None))


def show_key(
    session: Session,
    source: Source,
    keys: list[Key],
    name: str,
    numbered: Callable[[Source, int, int, int], str],
    room: int,
) -> str:
    """Gives the lines of the keys that a name stands for. Raises NotFound if there are none."""
    path, found, is_shown = session.shown(source.path), keys_named(keys, name), session.may_show(source.path)
    if not found:
        # A path is mostly wrong in its last part, so the keys beside that are the likely ones.
        owner = next(iter(keys_named(keys, name.rpartition(".")[0])), None) if "." in name else None
        names = list(dict.fromkeys(key.name for key in keys if key.parent is owner))
        label = f"Keys of {owner.path}" if owner else "Top-level keys"
        advice = labelled_list(label, names, LONGEST_FIELDS) if names and is_shown else ""
        raise NotFound(join_present(" ", f"{name} is not a key in {path}.", advice))
    parts = []
    for key in found[:MOST_SHOWN]:
        place = f"{path} L{key.first}-{key.last}"
        text = numbered(source, key.first, key.last, room // min(len(found), MOST_SHOWN)) if is_shown else ""
        parts.append(f"{place} {shortened(key.path, LONGEST_FIELDS)}\n{text}" if is_shown else place)
    if rest := found[MOST_SHOWN:]:
        parts.append(labelled_list("Also at", [f"L{key.first}-{key.last}" for key in rest], LONGEST_FIELDS))
    return join_present("\n", *parts, doubts(source, None))


def _fits(entries: Iterator[str], room: float) -> bool:
    return all((room := room - len(entry) - 1) >= 0 for entry in entries)


def _entries(keys: list[Key], children: _Children, levels: int, indentation: str = "") -> Iterator[str]:
    """Yields each key's line. Under it are the names of its keys that get no line of their own."""
    for key in keys:
        inner = children.get(key, [])
        with_lines = [each for each in inner if levels > 1 and each.last > each.first]
        others = (each for each in inner if levels == 1 or each.last == each.first)
        names = list(dict.fromkeys(each.name for each in others))
        head = f"{indentation}L{key.first}-{key.last} {key.name}"
        if inner and all(each.is_item for each in inner):
            yield f"{head} ({counted(len(inner), 'item')})"
        else:
            yield f"{head}\n{indentation}  {labelled_list('keys', names, LONGEST_FIELDS)}" if names else head
        yield from _entries(with_lines, children, levels - 1, indentation + "  ")
