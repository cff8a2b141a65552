"""Turns the import captures of a query into imports."""

import re
from collections import defaultdict
from collections.abc import Iterator

from llmcache.model import Import
from llmcache.syntax.captures import Captures, Match, Settings, Text, narrowed

PATH_TOKEN = re.compile(r"//.*|/\*.*?\*/|[{},*]|=>|[\w$#]+")


def imports_in(found: list[Match], text: Text) -> list[Import]:
    by_place: defaultdict[int, list[Import]] = defaultdict(list)
    for settings, captures in found:
        if narrow := narrowed(settings, captures, "import", text.source):
            by_place[narrow["import"][0].start_byte] += read_match(settings, narrow, text)
    imports = []
    for _, group in sorted(by_place.items()):
        # `require("x")` also matches alone, inside the declaration that says what it binds.
        imports += [one for one in group if one.name or one.alias] or group
    return sorted(imports, key=lambda one: one.line)


def read_match(settings: Settings, captures: Captures, text: Text) -> Iterator[Import]:
    texts = {role: text.of(nodes).strip("\"'`<>") for role, nodes in captures.items()}
    named = captures.get("import.name") or captures.get("import.alias") or captures["import"]
    line = text.row(named[0].start_byte) + 1
    if separator := settings.get("paths"):
        for parts, alias in expand_paths(texts["import"]):
            name = parts.pop() if len(parts) > 1 else ""
            bound = alias or name or parts[0]
            yield Import(separator.join(parts), name, "" if bound in ("*", "_") else bound, line)
        return
    module = (settings.get("module", "{}") or "").format(texts["import"])
    name = texts.get("import.name") or settings.get("name") or ""
    alias = settings.get("alias") or texts.get("import.alias") or texts.get("import.name", "")
    if not alias and (binds := settings.get("binds")) and (bound_part := re.search(binds, module)):
        alias = bound_part[1]
    yield Import(module, name, "" if alias == "_" else alias, line)


def expand_paths(text: str) -> Iterator[tuple[list[str], str]]:
    """Yields each path of `a::{self, b as c, d::*}` or `a.{b => c, _}`, with its alias."""
    prefixes: list[list[str]] = [[]]
    parts: list[str] = []
    alias = ""
    tokens = iter([*PATH_TOKEN.findall(text), ","])
    for token in tokens:
        if token == "{":
            prefixes.append(prefixes[-1] + parts)
            parts = []
        elif token in ("as", "=>"):
            alias = next(tokens)
        elif token in (",", "}"):
            if parts and (path := prefixes[-1] + ([] if parts == ["self"] else parts)):
                yield path, alias
            parts, alias = [], ""
            if token == "}" and len(prefixes) > 1:
                prefixes.pop()
        elif not token.startswith("/"):
            parts.append("*" if token == "_" else token)
