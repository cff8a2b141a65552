"""Finds the keys of a settings file, and their lines.

The scanners reject nothing, since such files are often templates, half edited, or in a dialect with comments.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from llmcache.phrases import shortened

# Deeper keys count as their owner's value, and longer names are cut, which bounds the length of a path.
MAX_DEPTH, LONGEST_NAME = 32, 200

_STRING = r'"(?:[^"\\\n]++|\\.)*+"?+'
_QUOTED = rf"{_STRING}|'[^'\n]*+'?+"
_JSON_TOKEN = re.compile(rf"({_QUOTED}|[\w$]++)(\s*+:)?|//.*|/\*(?s:.*?)(?:\*/|\Z)|[][{{}},\n]")
_YAML_ITEM = re.compile(r"-(?:\s++|$)")
_YAML_KEY = re.compile(
    rf"""(?:&\S++ ++)?({_QUOTED}|[^\s"'#\[{{|>](?:[^:#]|:(?=\S)|(?<=\S)#)*+) *+:(?:\s++|$)"""
)
_YAML_NO_VALUE = re.compile(r"(?:[&!]\S*+\s*+)*+(?:#|$)")
_YAML_IGNORED = re.compile(r"#|\{[{%#]|$")
_HEADER = re.compile(r"\s*+(\[\[?+)([^]]++)\]\]?\s*+(?:[#;]|$)")
_TOML_KEY = re.compile(rf"\s*+((?:{_QUOTED}|[\w. \t-])++)=")
_TOML_TOKEN = re.compile(
    rf'''"""(?:[^"\\]++|\\(?s:.)|"(?!""))*+"*+|\'\'\'(?:[^']++|'(?!''))*+'*+|{_QUOTED}|#.*|[][{{}}\n]'''
)
_INI_KEY = re.compile(r"\s*+([^\s#;!=:][^=:]*+)[=:]")
_XML_TOKEN = re.compile(
    r"""<!--(?s:.*?)(?:-->|\Z)|<!\[CDATA\[(?s:.*?)(?:]]>|\Z)|<(/?)([\w:.-]++)(?:"[^"<]*+"|'[^'<]*+'|[^<>])*+>"""
)
_INDEX = re.compile(r"\[\d+\]")


@dataclass(slots=True, eq=False)
class Key:
    """A key, a table, an element, or an item of a list, whose name is like `[0]`."""

    name: str
    parent: "Key | None"
    first: int
    last: int

    def __post_init__(self) -> None:
        self.name = shortened(self.name, LONGEST_NAME)

    @property
    def is_item(self) -> bool:
        return _INDEX.fullmatch(self.name) is not None

    @property
    def lineage(self) -> list["Key"]:
        """Lists its owners, the outermost first, and then itself."""
        return [*self.parent.lineage, self] if self.parent else [self]

    @property
    def path(self) -> str:
        names = (key.name if key.is_item else f".{key.name}" for key in self.lineage)
        return "".join(names).removeprefix(".")


def has_keys(path: str) -> bool:
    return _scanner_for(path) is not None


def read_keys(path: str, text: str) -> list[Key]:
    """Lists a file's keys in the order of its text. A file of another format has none."""
    scanner = _scanner_for(path)
    return list(scanner(text)) if scanner else []


def key_at(keys: list[Key], line: int) -> Key | None:
    """Finds the innermost key that holds all of a line."""
    begun = bisect_right(keys, line, key=lambda key: key.first)
    key = keys[begun - 1] if begun else None
    while key and (key.last < line or (key.parent and key.parent.first == key.parent.last)):
        key = key.parent
    return key


def keys_named(keys: list[Key], name: str) -> list[Key]:
    """Finds the keys with this path, or else those whose path ends so. A list's indexes may be left out."""
    name = _unquoted(name)
    last_part = name.rpartition(".")[2]
    paths = {key: key.path for key in keys if last_part.endswith(key.name) or last_part in key.name}
    # `tool.ruff` also stands for the table `[tool.ruff.lint]`.
    dotted = [key for key in keys if key.parent is None and key.name.startswith(f"{name}.")]
    whole = [key for key, path in paths.items() if path == name] + dotted
    return sorted(whole, key=lambda key: key.first) or [
        key
        for key, path in paths.items()
        if any(f".{each}".endswith(f".{name}") for each in (path, _INDEX.sub("", path)))
    ]


def _json_keys(text: str) -> Iterator[Key]:
    # For each open bracket: the key that it belongs to, and in a list the number of the present item.
    owners: list[Key | None] = []
    items: list[int | None] = []
    key, line = None, 1
    for token in _JSON_TOKEN.finditer(text):
        mark, is_shallow = token[0], 0 < len(owners) <= MAX_DEPTH
        if token[2] and is_shallow:
            yield (key := Key(_unquoted(token[1]), owners[-1], line, line))
        elif mark in "[{":
            if is_shallow and items[-1] is not None:
                yield (key := Key(f"[{items[-1]}]", owners[-1], line, line))
            owners.append(key)
            items.append(0 if mark == "[" else None)
        elif mark in "]}" and owners:
            items.pop()
            if owner := owners.pop():
                owner.last = line
            key = None
        elif mark == "," and items and items[-1] is not None:
            items[-1] += 1
        elif token[1] and key:
            key.last = line
        line += mark.count("\n")
    for owner in filter(None, owners):
        owner.last = line - text.endswith("\n")


def _yaml_keys(text: str) -> Iterator[Key]:
    # The open keys and their indentation. An item may be level with its list's key, so it gets half more.
    opened: list[tuple[float, Key]] = []
    items: Counter[Key | None] = Counter()
    is_in_value = False
    for number, line in enumerate(text.split("\n"), 1):
        at = len(line) - len(line.lstrip())
        if line.startswith(("---", "...")):
            opened, is_in_value = [], line.rstrip().endswith(("|", ">"))
            continue
        if _YAML_IGNORED.match(line, at) and not (is_in_value and opened and at > opened[-1][0]):
            continue
        is_in_value = is_in_value and (not opened or at > opened[-1][0])
        while not is_in_value and (found := _YAML_ITEM.match(line, at) or _YAML_KEY.match(line, at)):
            is_item = found.re is _YAML_ITEM
            while opened and opened[-1][0] >= at + is_item / 2:
                opened.pop()
            parent = opened[-1][1] if opened else None
            key = Key(f"[{items[parent]}]" if is_item else _unquoted(found[1]), parent, number, number)
            items[parent] += is_item
            opened.append((at + is_item / 2, key))
            yield key
            at = found.end()
            is_in_value = len(opened) == MAX_DEPTH
            if not is_item:
                break
        is_in_value = is_in_value or bool(opened and not _YAML_NO_VALUE.match(line, at))
        for _, key in opened if line.strip() else ():
            key.last = number


def _toml_keys(text: str) -> Iterator[Key]:
    table, repeats = None, Counter[str]()
    at, line = 0, 1
    while at < len(text):
        end = _end_of_line(text, at)
        if header := _HEADER.match(text, at, end):
            name = _unquoted(header[2])
            index = f"[{repeats[name]}]" if header[1] == "[[" else ""
            repeats[name] += 1
            yield (table := Key(name + index, None, line, line))
        elif found := _TOML_KEY.match(text, at, end):
            end = _end_of_toml_value(text, found.end())
            yield (key := Key(_unquoted(found[1]), table, line, line + text.count("\n", at, end)))
            (table or key).last = key.last
        at, line = end + 1, line + text.count("\n", at, end) + 1


def _end_of_toml_value(text: str, start: int) -> int:
    depth = 0
    for token in _TOML_TOKEN.finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if token[0] == "\n" and depth <= 0:
            return token.start()
    return len(text.removesuffix("\n"))


def _ini_keys(text: str) -> Iterator[Key]:
    section = key = None
    key_indentation, is_continued = 0, False
    for number, line in enumerate(text.split("\n"), 1):
        indentation = len(line) - len(line.lstrip())
        if key and line.strip() and (is_continued or indentation > key_indentation):
            key.last = (section or key).last = number
        elif header := _HEADER.match(line):
            yield (section := Key(header[2].strip(), None, number, number))
            key = None
        elif found := _INI_KEY.match(line):
            yield (key := Key(found[1].strip(), section, number, number))
            key_indentation, (section or key).last = indentation, number
        is_continued = line.endswith("\\")


def _xml_keys(text: str) -> Iterator[Key]:
    opened: list[Key] = []
    line, counted_to = 1, 0
    for tag in _XML_TOKEN.finditer(text):
        line, counted_to = line + text.count("\n", counted_to, tag.start()), tag.start()
        if tag[1]:
            while any(key.name == tag[2] for key in opened):
                (key := opened.pop()).last = line
                if key.name == tag[2]:
                    break
        elif tag[2] and len(opened) < MAX_DEPTH:
            yield (key := Key(tag[2], opened[-1] if opened else None, line, line + tag[0].count("\n")))
            opened += [] if tag[0].endswith("/>") else [key]
    for key in opened:
        key.last = text.count("\n", 0, -1) + 1


def _end_of_line(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def _unquoted(name: str) -> str:
    return name.strip().replace('"', "").replace("'", "")


_Scanner = Callable[[str], Iterator[Key]]
_ENDINGS: dict[_Scanner, str] = {
    _json_keys: ".json .jsonc .json5 .webmanifest .babelrc .swcrc composer.lock pipfile.lock flake.lock",
    _yaml_keys: ".yaml .yml .cff .clang-format .clang-tidy pubspec.lock",
    _toml_keys: ".toml pipfile cargo.lock poetry.lock uv.lock pdm.lock",
    _ini_keys: ".ini .cfg .properties .editorconfig .gitmodules .flake8 .coveragerc pylintrc .service",
    _xml_keys: ".xml .xsd .csproj .fsproj .vbproj .vcxproj .props .targets .plist .resx .xaml .nuspec",
}
_SCANNERS = {tuple(endings.split()): scanner for scanner, endings in _ENDINGS.items()}
_TEMPLATE_ENDING = re.compile(r"\.(?:j2|jinja2?|te?mpl|tpl|template|erb|in|dist|example|sample)$")


def _scanner_for(path: str) -> _Scanner | None:
    path = _TEMPLATE_ENDING.sub("", path.lower())
    return next((scanner for endings, scanner in _SCANNERS.items() if path.endswith(endings)), None)
