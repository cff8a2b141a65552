"""Builds an outline from the captures of a language's query. docs/languages.md lists the captures."""

import re
from typing import cast

from tree_sitter import Node

from llmcache.model import FUNCTIONS, TYPES, Kind, Outline, Symbol, united
from llmcache.syntax import comments
from llmcache.syntax.captures import Captures, Match, Settings, Span, Text, narrowed
from llmcache.syntax.conflicts import sides_of
from llmcache.syntax.imports import imports_in
from llmcache.syntax.languages import LANGUAGES, Language
from llmcache.syntax.names import base_names, without_brackets
from llmcache.syntax.provenance import is_minified, says_generated
from llmcache.syntax.recovery import read
from llmcache.syntax.sides import conflicts_in_code, joined

# Only a heading comes near this, and a longer one would crowd the rest out of a reply.
NAME_CHARACTERS = 1000
# Room for a signature with its indentation and comments.
HEADER_BYTES = 3000
# Room for the modifiers in front of a name.
MODIFIER_BYTES = 120
OWNERS = (*TYPES, "section")
# What may stand between an attribute and its definition: modifiers and comments.
ATTRIBUTE_GAP = re.compile(rb"(?:[\s\w]|(?://|#).*|/\*(?s:.*?)\*/)*+")
BRACKET_PADDING = re.compile(r"(?<=[(\[<]) |,? (?=[)\]])|, (?=>)")


def outline(text: str, language: str) -> Outline:
    """Lists a text's definitions and imports. Raises Unparsable if it would overwhelm the parser."""
    conflicts = conflicts_in_code(text, language)
    if conflicts:
        sides = sides_of(text, conflicts)
        return joined(
            [outline(side.text, language) for side in sides], sides, conflicts, Text(text).line_count
        )
    row, content = LANGUAGES[language], Text(text)
    found, failures = read(content, language)
    result = OutlineBuilder(content, row).outline(found)
    result.unparsed = united([content.line_range(span) for span in failures])
    result.generated = says_generated(text) or (not row.prose and is_minified(text, result.lines))
    return result


class OutlineBuilder:
    """Turns the matches in one text into symbols."""

    def __init__(self, text: Text, language: Language) -> None:
        self.text = text
        self.language = language
        self.private = re.compile(language.private.encode())
        self.symbols: list[Symbol] = []
        self.enclosing: list[tuple[int, int, int]] = []
        """The start byte, end byte and index of each symbol around the current position."""
        self.attributes: list[Node | Span] = []
        """Those not yet given to a definition, the last in the text first."""
        self.header_rows = len(text.lines)
        """The rows above the first definition and its doc comment."""

    def outline(self, found: list[Match]) -> Outline:
        definitions: dict[int, Match] = {}
        imports: list[Match] = []
        docs: list[Node | Span] = []
        for match in found:
            settings, captures = match
            if named := captures.get("name") or captures.get("base"):
                # Of two patterns that match one name the later wins, unless it sees only a constant.
                position = named[0].start_byte
                if position not in definitions or settings.get("kind") != "constant":
                    definitions[position] = match
            elif "import" in captures:
                imports.append(match)
            elif "attribute" in captures:
                self.attributes += captures["attribute"]
            elif "doc" in captures:
                docs.append(captures["doc"][0])
        self.attributes.sort(key=lambda node: -node.start_byte)
        for position in sorted(definitions):
            self.place(position, *definitions[position])
        text = self.text
        return Outline(text.line_count, self.file_doc(docs), self.symbols, imports_in(imports, text))

    def file_doc(self, strings: list[Node | Span]) -> str:
        for node in strings:
            if self.language.prose or self.text.row(node.start_byte) < self.header_rows:
                sentence = comments.string_sentence(self.text.of([node]))
                if sentence and not comments.is_licence(sentence):
                    return sentence
        return comments.file_doc(self.text.lines, self.header_rows, self.language)

    def place(self, position: int, settings: Settings, captures: Captures) -> None:
        """Finds the symbol around a match, and adds the match to it as a member or a base."""
        start = captures["definition"][0].start_byte if "name" in captures else None
        # In `a, b = 1, 2`, one node defines two names.
        while self.enclosing and (self.enclosing[-1][1] <= position or self.enclosing[-1][0] == start):
            self.enclosing.pop()
        parent = self.enclosing[-1][2] if self.enclosing else -1
        in_function = parent >= 0 and self.symbols[parent].kind in FUNCTIONS
        if start is None:
            if parent >= 0 and not in_function:
                self.symbols[parent].bases += base_names(self.text.of(captures["base"]))
        elif not (in_function and "outermost" in settings):
            narrow = narrowed(settings, captures, "name", self.text.source)
            if narrow:
                self.add(settings, narrow, parent)

    def add(self, settings: Settings, captures: Captures, parent: int) -> None:
        text, name_node = self.text, captures["name"][0]
        node = (captures.get("extent") or captures["definition"])[0]
        if settings.get("ends") == "file":
            node = Span(node.start_byte, len(text.source.rstrip()))
        start, name_start, name_end = node.start_byte, name_node.start_byte, name_node.end_byte
        written = text.between(name_start, name_end).partition("\n")[0][:NAME_CHARACTERS]
        name = written[1:-1] if self.is_quoted(written) else written
        if not name:
            return
        line, column = text.position(name_start)
        first = min(self.first_row(start) + 1, line)
        last = max(self.last_row(node) + 1, line)
        previous = self.symbols[-1] if self.symbols else None
        if previous and settings["kind"] == "type" and (previous.name, previous.last) == (name, last):
            return  # `typedef struct line {…} line;`
        symbol = Symbol(name, name, cast(Kind, settings["kind"]), parent, first, last, line, column, name)
        symbol.name_column += name != written
        modifiers = text.source[max(start, name_start - MODIFIER_BYTES) : name_end]
        symbol.private = "public" not in settings and self.private.search(modifiers) is not None
        if not previous or previous.first != first:
            symbol.doc = self.doc(captures, first - 1)
        self.qualify(symbol, settings, captures)
        if symbol.kind != "constant":  # Its value may be a secret.
            self.describe(symbol, settings, captures)
        if (label := settings.get("label")) and (symbol.bases or "{bases}" not in label):
            symbol.label = label.format(name=name, bases=", ".join(symbol.bases))
        self.enclosing.append((start, node.end_byte, len(self.symbols)))
        self.symbols.append(symbol)

    def is_quoted(self, name: str) -> bool:
        return len(name) > 2 and name[0] + name[-1] in ('""', "''", "``", "[]") and not self.language.prose

    def qualify(self, symbol: Symbol, settings: Settings, captures: Captures) -> None:
        separator = settings.get("separator") or self.language.separator
        if "owner" in captures:
            written = re.sub(settings.get("drop") or "^", "", self.text.of(captures["owner"]))
            if owner := "".join((without_brackets(written) or written.strip("[]")).split()):
                symbol.label = (f"({owner})" if owner.startswith("*") else owner) + separator + symbol.name
                symbol.qualified = symbol.label
                symbol.kind = cast(Kind, settings.get("owned") or symbol.kind)
        if symbol.parent >= 0:
            parent = self.symbols[symbol.parent]
            symbol.qualified = parent.qualified + separator + symbol.qualified
            if symbol.kind == "function" and parent.kind in OWNERS:
                symbol.kind = "method"
        keyword = settings.get("keyword", symbol.kind if symbol.kind in (*TYPES, "module") else "")
        if "keyword" in captures:
            keyword = self.text.of(captures["keyword"])
        if keyword:
            symbol.label = " ".join([*keyword.split(), symbol.label])

    def describe(self, symbol: Symbol, settings: Settings, captures: Captures) -> None:
        start, end = signature_bytes(captures)
        signature = self.on_one_line(start, end).removesuffix("=>").rstrip(" ;,={")
        if symbol.kind == "method" and (implicit := settings.get("implicit")):
            signature = re.sub(implicit, "", signature, count=1)
        if "bases" in captures:
            bases = self.on_one_line(captures["bases"][0].start_byte, captures["bases"][0].end_byte)
            symbol.bases = base_names(bases[1:-1] if bases.startswith("(") else bases)
        elif signature and symbol.kind in ("class", "interface", "enum", "section"):
            symbol.bases = base_names(signature)
        if signature and (signature[0] not in "(<[:?" or signature[:2] == "< "):
            signature = f" {signature}" if symbol.kind in OWNERS else f"({signature})"
        if "returns" in captures:
            named = captures.get("owner") or captures["name"]
            returns = self.on_one_line(captures["returns"][0].start_byte, named[0].start_byte)
            returns = returns.removesuffix("(*").rstrip("( ")
            signature += "" if returns in ("void", "") else f" -> {returns}"
        symbol.parameters = signature

    def on_one_line(self, start: int, end: int) -> str:
        code = self.text.between(start, min(end, start + HEADER_BYTES)).strip()
        if "\n" in code or "/" in code or "#" in code or "\t" in code:
            code = BRACKET_PADDING.sub("", " ".join(comments.without_comments(code, self.language).split()))
        return code

    def doc(self, captures: Captures, first: int) -> str:
        doc, top = "", first
        if "doc" in captures:
            doc = comments.string_sentence(self.text.of(captures["doc"]))
        elif self.language.docs:
            doc, top = comments.doc_above(self.text.lines, first, self.language)
        if not self.symbols:
            self.header_rows = top
        return doc

    def first_row(self, start: int) -> int:
        above = []
        while self.attributes and self.attributes[-1].start_byte < start:
            above.append(self.attributes.pop())
        for attribute in reversed(above):
            if not ATTRIBUTE_GAP.fullmatch(self.text.source, attribute.end_byte, start):
                break
            start = attribute.start_byte
        return self.text.row(start)

    def last_row(self, node: Node | Span) -> int:
        """Finds a definition's last row of code, without the blanks and comments that grammars add."""
        while True:
            row = min(self.text.row(node.end_byte - 1), self.text.line_count - 1)
            line = self.text.lines[row][:MODIFIER_BYTES].lstrip()
            if (line and not line.startswith(self.language.comments)) or isinstance(node, Span):
                return row
            code = [
                child for child in node.children if not child.is_extra and child.end_byte > child.start_byte
            ]
            if not code:
                return row
            node = code[-1]


def signature_bytes(captures: Captures) -> tuple[int, int]:
    """Returns the range from the name's end to the end of `@signature`, or else to the body."""
    start, node = captures["name"][0].end_byte, (captures.get("value") or captures["definition"])[0]
    if "value" in captures and isinstance(node, Node):
        own_name = node.child_by_field_name("name")
        start = own_name.end_byte if own_name else (node.named_children or [node])[0].start_byte
    if "signature" in captures:
        return start, captures["signature"][-1].end_byte
    if "body" in captures:
        return start, captures["body"][0].start_byte
    if isinstance(node, Span):
        return start, start
    body = node.child_by_field_name("body")
    if not body and node.child_count and (last := node.child(node.child_count - 1)).type.endswith("body"):
        body = last
    return start, body.start_byte if body else node.end_byte
