"""Finds the names that a text uses, and tells its local variables from the rest."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from llmcache.model import Role, Use
from llmcache.syntax.captures import SCOPES, Match, Span, Text, compiled, narrowed
from llmcache.syntax.conflicts import sides_of
from llmcache.syntax.names import DOTTED, without_brackets
from llmcache.syntax.recovery import read
from llmcache.syntax.sides import conflicts_in_code

# Where two captures name one node, the later here decides.
ROLES: dict[str, Role] = {"call": "call", "write": "write", "bind": "write", "key": "keyword", "read": "read"}
# Of two with the same extent, such as a class body and its only method, the earlier here is the outer.
REGIONS = ("outside", *SCOPES, "importing")
COMPANIONS = ("receiver", "type", "constructor", "source", "declaration")
SELF = ("self", "this", "$this")

RECEIVER = compiled(r"(?:new\s+)?([\w$@]+(?:!?\s*(?:\??\.|::|\\|\??->)\s*#?[\w$]+){0,12})!?")
QUOTED = re.compile(rb"""\bLiteral\[[^\]]*\]|(["'])(.*?)\1""")
# Dotted names, in text that the grammar leaves whole: a quoted annotation, or a macro's body.
WORDS = compiled(
    r"""(["']).*?\1|//.*|/\*(?s:.*?)\*/|(?<!\S)#[ \t]*(?:if"""
    r"""|el|end|pragma)\w*|\d\w*|None\b|(\w+(?:(?:\.|->)\w+)*)"""
)
WORD = compiled(r"\w+")
MEMBER_ACCESS = re.compile(r"\.|->")
LONGEST_TYPE = 200
TYPE_DECORATION = re.compile(
    r"(?:\w+\.)?Optional\[|\| *(?:None|null|undefined)\b|\b(?:None|null) *\||&'\w+|^:|[\"'*&?!]"
    r"|\b(?:mut|const|struct|dyn|impl|inout|some|any)\b"
)


@dataclass(slots=True)
class Variable:
    local: bool
    visible_from: int = 0
    declared: set[str] = field(default_factory=set)
    assigned: set[str] = field(default_factory=set)
    """The types of its values, with an empty one for a value of unknown type."""

    @property
    def type(self) -> str:
        types = self.declared or self.assigned
        return next(iter(types)) if len(types) == 1 else ""


@dataclass(slots=True)
class Scope:
    parent: "Scope | None"
    kind: str
    variables: dict[str, Variable] = field(default_factory=dict)

    @property
    def holds_locals(self) -> bool:
        return self.kind in ("scope", "scope.block")

    def fields(self) -> dict[str, Variable]:
        """Returns the fields of the class around this scope."""
        scope = self
        while scope.holds_locals and scope.parent:
            scope = scope.parent
        return scope.variables if scope.parent else {}

    def find(self, name: str, position: int) -> Variable | None:
        scope: Scope | None = self
        while scope:
            variable = scope.variables.get(name)
            # What a class body binds is not visible inside its methods.
            is_hidden = scope is not self and scope.kind == "scope.class"
            if variable and variable.visible_from <= position and not is_hidden:
                return variable
            scope = scope.parent
        return None


# Its first byte, its text, its scope, and whether it is part of an import.
PlacedName = tuple[int, str, Scope, bool]


def uses(text: str, language: str) -> list[Use]:
    """Lists the names used in a text. Raises Unparsable if it would overwhelm the parser."""
    conflicts = conflicts_in_code(text, language)
    if not conflicts:
        content = Text(text)
        return UseFinder(content, read(content, language, with_uses=True)[0]).uses()
    found: dict[tuple[int, int], Use] = {}
    for side in sides_of(text, conflicts):
        for use in uses(side.text, language):
            use.line = side.numbers[use.line - 1]
            # A name that is a variable on only one side is a use of the outer name on the other.
            if (place := (use.line, use.column)) not in found or found[place].local > use.local:
                found[place] = use
    return [found[place] for place in sorted(found)]


class UseFinder:
    """Turns the matches in one text into uses. It knows each name by its first byte."""

    def __init__(self, text: Text, found: list[Match]) -> None:
        self.text = text
        self.captured: defaultdict[str, dict[int, Node | Span]] = defaultdict(dict)
        """By capture. Each of `COMPANIONS` is filed under the name that it tells about."""
        self.regions: list[tuple[int, int, int]] = []
        for settings, captures in found:
            if "name" in captures:
                narrow = narrowed(settings, captures, "name", text.source)
                if narrow and settings["kind"] != "section":
                    may_be_local = "outermost" in settings and settings["kind"] == "constant"
                    name = narrow["name"][0]
                    self.captured["outermost" if may_be_local else "name"][name.start_byte] = name
                continue
            for capture, nodes in captures.items():
                node = nodes[0] if len(nodes) == 1 else Span(nodes[0].start_byte, nodes[-1].end_byte)
                if capture in REGIONS:
                    self.regions.append((node.start_byte, -node.end_byte, REGIONS.index(capture)))
                elif capture in COMPANIONS:
                    subject = captures.get("member") or captures.get("bind") or captures["write"]
                    self.captured[capture][subject[0].start_byte] = node
                else:
                    self.captured[capture][node.start_byte] = node
        self.split_into_words()

    def uses(self) -> list[Use]:
        captured = self.captured
        members, fields, binds = captured["member"], captured["field"], captured["bind"]
        roles = {start: role for capture, role in ROLES.items() for start in captured[capture]}
        placed = list(self.with_scopes(captured["use"] | fields | members | captured["key"] | binds))
        self.bind(placed)
        self.note_types(placed)
        found = []
        for start, name, scope, importing in placed:
            if start in captured["name"]:
                continue
            line, column = self.text.position(start)
            use = Use(name, line, column, "import" if importing else roles.get(start, "read"))
            if start in members:
                use.receiver = self.receiver(captured["receiver"].get(start))
                first, *rest = MEMBER_ACCESS.split(use.receiver, 1)
                variable = scope.find(first.removesuffix("()"), start)
                use.local = bool(variable and variable.local)
                if rest or first.endswith("()"):
                    variable = scope.fields().get(rest[0]) if first in SELF and rest else None
                use.receiver_type = variable.type if variable else ""
            elif start in binds and name in scope.variables:
                use.local = scope.variables[name].local
            elif start not in fields and use.role != "keyword" and (variable := scope.find(name, start)):
                use.local = variable.local
            found.append(use)
        return found

    def split_into_words(self) -> None:
        """Captures the names in `@code`, and inside the quotes of `@quoted`."""
        captured, source = self.captured, self.text.source
        spans = [(node.start_byte, node.end_byte) for node in captured["code"].values()]
        end = 0
        for start, node in sorted(captured["quoted"].items()):
            if start < end:  # Part of the annotation before it.
                continue
            end = node.end_byte
            spans += (found.span(2) for found in QUOTED.finditer(source, start, end) if found[2])
        for span in spans:
            for dotted in WORDS.finditer(source, *span):
                words = list(WORD.finditer(source, *dotted.span(2))) if dotted[2] else []
                for index, word in enumerate(words):
                    captured["member" if index else "use"][word.start()] = Span(*word.span())
                    captured["receiver"][word.start()] = Span(dotted.start(), words[index - 1].end())
                if words and source.startswith(b"(", dotted.end()):
                    captured["call"][words[-1].start()] = Span(*words[-1].span())

    def with_scopes(self, nodes: dict[int, Node | Span]) -> Iterator[PlacedName]:
        regions = sorted(self.regions, reverse=True)
        stack = [(sys.maxsize, Scope(None, "scope.module"), False)]
        end = 0
        for start in sorted(nodes):
            while regions and regions[-1][0] <= start:
                opens, negated_end, index = regions.pop()
                while stack[-1][0] <= opens:
                    stack.pop()
                scope, kind = stack[-1][1], REGIONS[index]
                if kind == "outside":
                    scope = scope.parent or scope
                elif kind != "importing":
                    scope = Scope(scope, kind)
                stack.append((-negated_end, scope, kind == "importing"))
            while stack[-1][0] <= start:
                stack.pop()
            name = self.text.between(start, nodes[start].end_byte)
            # PHP's `$name` holds a `name`; a parser that recovers may take anything, or nothing, for a name.
            if end <= start and name and "\n" not in name:
                end = nodes[start].end_byte
                yield start, name, stack[-1][1], stack[-1][2]

    def bind(self, placed: list[PlacedName]) -> None:
        captured = self.captured
        binds, globals_, outermost = captured["bind"], captured["global"], captured["outermost"]
        for start, name, scope, importing in placed:
            if start in outermost and not scope.holds_locals:
                captured["name"][start] = outermost[start]
            if start in binds or start in globals_:
                while start in captured["hoist"] and scope.kind == "scope.block" and scope.parent:
                    scope = scope.parent
                declaration = captured["declaration"].get(start)
                fresh = Variable(scope.holds_locals, declaration.end_byte if declaration else 0)
                variable = scope.variables.setdefault(name, fresh)
                variable.local &= not (importing or start in globals_ or start in captured["name"])

    def note_types(self, placed: list[PlacedName]) -> None:
        captured = self.captured
        written = captured["bind"].keys() | captured["write"].keys() | captured["global"].keys()
        for start, name, scope, _ in placed:
            if start not in written:
                continue
            targets = (
                [] if start in captured["member"] else [scope.variables.get(name) or scope.find(name, start)]
            )
            if start in captured["property"] or self.receiver(captured["receiver"].get(start)) in SELF:
                targets.append(scope.fields().setdefault(name, Variable(local=False)))
            for target in filter(None, targets):
                declared = captured["type"].get(start)
                if declared and self.text.of([declared]) not in ("var", "auto"):
                    target.declared.add(self.type_name(declared))
                elif not (source := captured["source"].get(start)):
                    target.assigned.add(self.type_name(captured["constructor"].get(start)))
                elif (written_source := self.text.of([source])) not in ("None", "null"):
                    origin = scope.find(written_source, start)
                    target.assigned.add(origin.type if origin and origin.declared else "")

    def type_name(self, node: Node | Span | None) -> str:
        """Finds `Basket` in `*Basket`, `Optional["Basket"]` or `Basket<T> | null`, but not `Basket[]`."""
        if not node or node.end_byte - node.start_byte > LONGEST_TYPE:
            return ""
        written = self.text.of([node])
        name = without_brackets(TYPE_DECORATION.sub("", written)).strip(" ]")
        is_collection = written.endswith("[]") or written.lstrip(":*& ").startswith("[")
        return name if DOTTED.fullmatch(name) and not is_collection else ""

    def receiver(self, node: Node | Span | None) -> str:
        source = self.text.source
        dotted = node and RECEIVER.match(source, node.start_byte, node.end_byte)
        if not node or not dotted:
            return "?"
        name = dotted[1].translate(None, b" \t\n?!").decode(errors="ignore")
        if dotted.end() == node.end_byte:
            return name
        if isinstance(node, Node) and node.child_count and source[dotted.end()] == ord("("):
            is_call = node.child(node.child_count - 1).start_byte == dotted.end()
            return "?" if not is_call else "super" if name == "super" else f"{name}()"
        return "?"
