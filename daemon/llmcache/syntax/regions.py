"""Tells which stretches of a source are code, and which are literals, prose or other unquoted text.

Only what is known to be code is called code, so a node that no rule here names counts as data.
"""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from tree_sitter import Node

from llmcache.errors import Unparsable
from llmcache.syntax.captures import Text
from llmcache.syntax.grammars import matches, parse, prepared
from llmcache.syntax.languages import LANGUAGES, query_texts

Kind = Literal["code", "name", "import", "literal", "prose", "unquoted"]


class Region(NamedTuple):
    """A stretch of a text. `unquoted` is where a bare word may be a name or a value, as in a shell."""

    kind: Kind
    start: int
    end: int


# These match the names that the grammars give their nodes.
_NODE_KINDS: dict[Kind, str] = {
    "prose": r"comment$",
    "literal": r"^(?!concatenated|chained|interpolated_string_expression$)(?:\w+_)?string(?:_literal)?$"
    r"|^(?:char|character|rune|regex)(?:_literal)?$|^(?:heredoc|nowdoc)_body$|^(?:string|symbol)_array$"
    r"|^(?:interpolated_string_expression|template_literal_type|delimited_symbol|shell_command_expression"
    r"|uninterpreted|subshell|string_content|string_fragment|heredoc_content)$",
    "name": r"identifier|name$|variable$|^(?:constant|\w+_symbol|heredoc_(?:start|beginning|end))$",
    "code": r"(?:type|modifier|keyword|operator|specifier|directive|_tag|_literal|^number|^integer|^float)$",
}
_INTERPOLATION = re.compile(
    r"interpolation$|substitution$|expansion$|^interpolated_expression$|^variable_name$"
)
_OPENING = re.compile(rb"""[A-Za-z]{0,2}8?[@$#]{0,3}(?:\"\"\"|'''|["'`/<])|""")
_CLOSING = re.compile(rb"""(?:\"\"\"|'''|["'`/>])?\Z""")
# In a tree with errors, a string's text may have been read as code, but hardly as these parts of it.
_NAMING_FIELDS = {"name", "declarator", "type", "function", "field", "property", "attribute"}
_QUOTED_LINE = re.compile(r"""(?:["`]|(?<![\w&<])'|(?<=\b[A-Za-z])')(.*)""")


def regions(text: str, language: str) -> list[Region]:
    """Covers a text with regions, counted in characters. Only literals may overlap other regions."""
    if LANGUAGES[language].scanned:
        return list(_lexed(text, language))
    content = Text(text)
    try:
        root = parse(prepared(content, language)[0], language)
    except Unparsable:
        return [Region("unquoted", 0, len(text))]
    found, byte, position = [], 0, 0
    for kind, end in _kinds_and_ends(root, content.source, language):
        if end > byte:
            size = len(content.source[byte:end].decode(errors="ignore"))
            found.append(Region(kind, position, position + size))
            byte, position = end, position + size
    return found + list(_possibly_quoted(text, found)) if root.has_error else found


def _lexed(text: str, language: str) -> Iterator[Region]:
    rule = tomllib.loads(query_texts(language)[0])["regions"]
    rest, position = rule["rest"], 0
    for token in re.finditer(rule["match"], text, re.MULTILINE | re.VERBOSE):
        if group := token.lastgroup:
            yield Region(rest, position, token.start(group))
            yield Region(group.partition("_")[0], *token.span(group))  # type: ignore[arg-type]
            position = token.end(group)
    yield Region(rest, position, len(text))


def _kinds_and_ends(root: Node, source: bytes, language: str) -> Iterator[tuple[Kind, int]]:
    """Yields each stretch of a tree as its kind and the byte at which it ends."""
    found = [captures for _, captures in matches(root, language)]
    imports = {node.start_byte for captures in found for node in captures.get("import", ())}
    docs = {node.start_byte for captures in found for node in captures.get("doc", ())}
    is_commands, is_broken = LANGUAGES[language].commands, root.has_error
    # Each entry is a stretch's kind and end, or a node, its field and whether it stands inside a literal.
    stack: list[tuple[Kind, int] | tuple[Node, str | None, bool]] = [(root, None, False)]
    position = 0
    while stack:
        entry = stack.pop()
        if len(entry) == 2:
            position = max(position, entry[1])
            yield entry
            continue
        node, field, is_inside = entry
        start, end = node.start_byte, node.end_byte
        # Text between nodes was hidden by the grammar, or blanked before parsing.
        yield "unquoted" if is_commands or source[position:start].strip() else "code", start
        position = max(position, start)
        kind = _kind_of(node.type) if node.is_named else "code"
        if kind == "literal" and not (is_commands and node.type == "subshell"):
            opening = _OPENING.match(source, start, end)
            first = opening.end() if opening and "heredoc" not in node.type else start
            closing = _CLOSING.search(source, max(first, end - 3), end)
            last = closing.start() if closing else end
            kind = "import" if {start, first} & imports else "prose" if first in docs else kind
            yield "code", first
            stack += [("code", end), (kind, last)]
            for child in reversed(node.named_children if kind == "literal" else []):
                if _INTERPOLATION.search(child.type):
                    stack += [(child, None, True), (kind, child.start_byte)]
        elif node.child_count and kind != "prose":
            stack += reversed([(child, name, is_inside) for child, name in _children(node)])
        else:
            if is_commands and kind != "prose":
                kind = "name" if field in ("name", "variable") and not is_broken else "unquoted"
            elif kind == "name" and (is_inside or (is_broken and field not in _NAMING_FIELDS)):
                kind = "unquoted"
            elif kind == "unquoted" and source[start:end] == node.type.encode():
                kind = "code"
            stack.append((kind, end))
    yield "unquoted", len(source)


def _children(node: Node) -> Iterator[tuple[Node, str | None]]:
    """Yields each child with its field. Asking a node for its fields would take quadratic time."""
    cursor = node.walk()
    has_child = cursor.goto_first_child()
    while has_child and cursor.node:
        is_name = node.type == "command_name" or (cursor.field_name == "left" and "assign" in node.type)
        yield cursor.node, "name" if is_name else cursor.field_name
        has_child = cursor.goto_next_sibling()


@cache
def _kind_of(node_type: str) -> Kind:
    return next((kind for kind, names in _NODE_KINDS.items() if re.search(names, node_type)), "unquoted")


def _possibly_quoted(text: str, found: list[Region]) -> Iterator[Region]:
    """Yields the rest of each line, from its first quote, where the tree and the quotes disagree."""
    spaces = re.sub(".", " ", text)
    code = "".join((spaces if kind == "prose" else text)[start:end] for kind, start, end in found)
    inside = bytearray().join(
        bytes([kind in ("literal", "import")]) * (end - start) for kind, start, end in found
    )
    for line in _QUOTED_LINE.finditer(code):
        pairs = re.finditer(r"""(["'`])((?:\\.|(?!\1).)*+)\1?""", line[0])
        spans = [(line.start() + pair.start(2), line.start() + pair.end(2)) for pair in pairs]
        is_odd = any(len(re.findall(rf"(?<!\\){quote}", line[0])) % 2 for quote in '"`')
        if is_odd or any(0 in inside[start:end] for start, end in spans):
            yield Region("literal", *line.span(1))
