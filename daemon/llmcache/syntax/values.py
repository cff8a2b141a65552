"""Describes expressions and patterns by the names that they start from. See docs/languages.md."""

import re
from functools import cache

from tree_sitter import Node

from llmcache.model import Use, Value
from llmcache.syntax.captures import Captures, Settings, Span, Text

Extent = tuple[int, int]
UNKNOWN = Value()
LONGEST_TYPE = 300
# Longer than any real run of brackets, casts and awaits between two names.
MOST_STEPS = 12
INFERRED = ("var", "auto", "_")
# The words that stand for a value of a known type, unless they name a variable.
WORDS = dict.fromkeys((b"this", b"$this", b"self", b"Self"), "Self") | {b"undefined": "None"}
KEYWORDS = {b"static": "Self"} | dict.fromkeys((b"super", b"base", b"parent"), "super")
# The types of literals, by the names that the grammars give their nodes.
LITERALS = {
    "String": r"string(?:_literal)?$",
    "char": r"^char(?:acter)?_literal$",
    "double": r"float|^real",
    "int": r"integer|^int_literal$|^number",
    "boolean": r"^(?:true|false|boolean)",
    "None": r"^(?:none|null|nil)(?:_literal|ptr)?$",
    "RegExp": r"^regex$",
    "[]": r"^(?:list|array)(?:_comprehension|_expression)?$",
    "dict": r"^(?:dictionary(?:_comprehension)?|hash)$",
    "set": r"^set(?:_comprehension)?$",
}
SPREAD = re.compile(r"splat|spread|variadic|unpack|expansion")


class Values:
    """What the matches in one text say of its expressions, each of which is known by its extent."""

    def __init__(self, text: Text) -> None:
        self._text = text
        self.names: dict[Extent, Use] = {}
        """The use at each name, and at each member access as a whole."""
        self._origins: dict[Extent, tuple[Node | Span, tuple[str, ...]]] = {}
        self._types: dict[Extent, Value] = {}

    def add(self, settings: Settings, captures: Captures) -> None:
        """Takes in what one match says of a value."""
        if "parts" in captures:
            whole = captures["parts"][0]
            for number, part in enumerate(children(whole) or ()):
                self.derive(part, whole, (str(number),))
        if "module" in captures:
            path = self._text.of(captures["module"]).strip("\"'`")
            self._types[extent((captures.get("value") or captures["module"])[0])] = Value(
                0, -1, ("module",), path
            )
        elif (
            subject := captures.get("value")
            or captures.get("bind")
            or captures.get("write")
            or captures.get("return")
        ):
            steps = tuple((settings.get("steps") or "").split())
            if "from" in captures:
                self.derive(subject[0], captures["from"][0], steps)
            written = self.written(captures["type"][0]) if "type" in captures else ""
            if written or ("type" in settings and "type" not in captures):
                self._types[extent(subject[0])] = Value(
                    0, -1, steps, (settings.get("type") or "{}").format(written)
                )

    def derive(self, node: Node | Span, origin: Node | Span, steps: tuple[str, ...]) -> None:
        """Records that a node's value is another's, after some steps."""
        if extent(node) != extent(origin):
            self._origins[extent(node)] = origin, steps

    def written(self, node: Node | Span) -> str:
        """Returns a type as it is written, or nothing if it is left to be inferred."""
        if node.end_byte - node.start_byte > LONGEST_TYPE:
            return ""
        text = self._text.between(node.start_byte, node.end_byte).lstrip(": ")
        return "" if text in INFERRED else text

    def declared(self, place: Extent) -> str:
        """Returns the type that the variable at a place is declared with."""
        value = self._types.get(place)
        return value.type if value and not value.steps else ""

    def assigned(self, place: Extent, line: int) -> Value | None:
        """Describes what the target at a place is given, for a use on `line`."""
        origin = self._origins.get(place)
        return self.of(origin[0], line, origin[1]) if origin else None

    def of(self, node: Node | Span, line: int, steps: tuple[str, ...] = ()) -> Value:
        """Describes an expression, for a use on `line`."""
        for _ in range(MOST_STEPS):
            place = node.start_byte, node.end_byte
            if typed := self._types.get(place):
                return Value(0, -1, typed.steps + steps, typed.type)
            use = self.names.get(place)
            if not use and (origin := self._origins.get(place)):
                node, steps = origin[0], origin[1] + steps
                continue
            word = self._text.source[place[0] : min(place[1], place[0] + 10)]
            if use and (use.variable or use.receiver or word not in WORDS):
                return Value(use.line - line, use.column, steps)
            known = WORDS.get(word) or KEYWORDS.get(word) or (isinstance(node, Node) and literal(node.type))
            return Value(0, -1, steps, known) if known else UNKNOWN
        return UNKNOWN

    def callee(self, node: Node | Span) -> Use | None:
        """Finds the name that an expression calls, through any type arguments or brackets."""
        for _ in range(MOST_STEPS):
            origin = self._origins.get(extent(node))
            if not origin or origin[1]:
                break
            node = origin[0]
        return self.names.get(extent(node))


def extent(node: Node | Span) -> Extent:
    return node.start_byte, node.end_byte


def children(node: Node | Span) -> list[Node] | None:
    """Lists the arguments of a call or the parts of a pattern. Returns None if one stands for several."""
    if isinstance(node, Span):
        return None
    found = [child for child in node.named_children if not child.is_extra]
    return None if any(is_spread(child.type) for child in found) else found


@cache
def is_spread(node_type: str) -> bool:
    return SPREAD.search(node_type) is not None


@cache
def literal(node_type: str) -> str:
    return next((name for name, types in LITERALS.items() if re.search(types, node_type)), "")
