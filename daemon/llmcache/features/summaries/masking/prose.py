"""Finds what could be a credential in text that no quotes mark: comments, documents and commands.

| Where a word stands | It is kept if |
| --- | --- |
| Where a value does: in quotes, after `=`, after `password:` | never |
| In a command, a line of code, or a paragraph that speaks of credentials | it is common, or sent anyway |
| In any other sentence | the same, or it is made only of letters |
"""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from llmcache.features.summaries.masking.credentials import CREDENTIAL, PASSWORD, Span

_CUE = re.compile(
    rf"{CREDENTIAL}|(?i:identified by|\b(?:logs|logged|sign|signs) in|authenticat|unlock"
    r"|wi-?fi|username|\badmin\b)"
)
# Common words that are also the commonest passwords.
_DEFAULT_PASSWORD = re.compile("admin|root|test|testing|guest|master|hello|welcome|demo|dev")

_PARAGRAPH = re.compile(r"^(?:[^\w\n]*+\w.*+\n?|[ \t]*+\|.*+\n?)++", re.MULTILINE)
_LINE = re.compile(r".+")
_CHUNK = re.compile(r"(?:(?!\]\()[^\s=，。、；：（）！？])+")
_CORE = re.compile(r"\w(?:.*\w)?")
_CODE_LINE = re.compile(r"[=|]|(?<!\S)(?:--?[A-Za-z]|[/$] |>>>)|[{};]\s*+$|:[ ]\S++\s*+(?:-->|\*/)?$")
_WORD = re.compile(r"[^\W\d]++(?:(?:[-.'’]|::)[^\W\d]++)*+")
_ATOM = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_]")
_SYMBOL_INSIDE = re.compile(r"[^\W_][@!%^&*+~?$]++\w")
_HARMLESS = re.compile(r"\d{1,3}|[^\W\d]{1,2}|[A-Za-z]\d|_++|[A-Z]++\d?(?:_[A-Z]++\d?)++")
_VARIABLE = re.compile(r"\$\$?(?:[({][\w@*#]++[)}:]|[A-Z_]++\b|\d\b)")
# A function that is called, a variable that is set or read, or a long option.
_NAME = re.compile(
    r"(?<![\w@$-])([A-Za-z_]++)(?=\(|[ ]?=[^=\n])|\$[({]([A-Za-z_]++)|(?<!\S)--([a-z-]++)", re.MULTILINE
)

# How a sentence about a credential goes on, if it does not give the value.
_DESCRIPTION = r"(?i:the|an?|if|not|no|in|to|for|too|only|also|then|(?:in)?valid|\w{2,20}(?:ed|ing))[ ]"
_VALUES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        # In quotes.
        r'"""((?s:.*?))"""',
        r"'''((?s:.*?))'''",
        r'"((?:\\.|[^"\n])*+)"?',
        r"(?:(?<![\w`)])|(?<=\b[bfru])|(?<=-[A-Za-z]))'((?:\\.|[^'\n]|'(?=[a-z]))*+)'?",
        r"[“‘«„「]([^”’»“‘«„「」\n]*+)",
        # `NAME=value` and `${NAME:-value}`.
        r"(?:(?<=\w)=|:[-=](?=\S{0,200}\}))(?![=\"'`(]|\$\(|\d\d?(?!\S))([^\s\"']++)",
        # `Password: value`, on that line or the next.
        rf"{CREDENTIAL}\w{{0,20}}+[\"'*`\])]{{0,4}}[ \t]{{0,40}}+"
        r"(?:[:?+]?=>?|[:：|→是为]|->|[-–—](?=[ ]))"
        rf"(?![:=/])[*`]{{0,3}}[ \t]{{0,40}}+(?:(?<!s:)\n[\s#/*>`-]{{0,80}}+)?"
        rf"(?!{_DESCRIPTION}|\$\(|[\"'])(\S[^\n|]*+)",
        # `The password is value.`
        rf"(?:{PASSWORD}|\bPIN|(?i:identified(?=[ ]by)))s?(?:[ ]for(?:[ ]\S{{1,40}}+){{1,3}}?)?"
        rf"[ ](?i:is|was|by)[ ](?!{_DESCRIPTION})((?:[^\n,.;]|[,.;](?=\S))++)",
        # `--password value`, and the user in a URL.
        rf"(?<!\S)(?:-[apPuw]|--?[\w-]{{0,30}}?{CREDENTIAL})[ ]++(?![-\"'])(\S++)",
        r"://([^\s/@]{1,200}+)@",
    )
]


def possible_credentials(view: str, unquoted: bytes, text: str, names: set[str]) -> Iterator[Span]:
    """Yields the spans of `view` to hide. It is `text` with spaces for all but prose and unquoted text.

    `unquoted` has a 1 for each character that is not prose. `names` are the names in the file's code.
    """
    values = [match.span(1) for pattern in _VALUES for match in pattern.finditer(view)]
    yield from (span for span in values if _ATOM.search(_VARIABLE.sub("", view[slice(*span)])))
    known = names | {word for match in _NAME.finditer(view) for word in _ATOM.findall(match[0])}
    doubtful: list[tuple[re.Match[str], bool]] = []
    for start, end, is_cued in _paragraphs(view, text):
        yield from _table_values(view, start, end) if is_cued else ()
        is_lone_word = len(_ATOM.findall(view, start, end)) == 1 and not view.startswith("# ", start)
        for line in _LINE.finditer(view, start, end):
            is_sentence = not (is_cued or is_lone_word or _CODE_LINE.search(line[0]))
            in_code_span = False
            for chunk in _CHUNK.finditer(view, *line.span()):
                if core := _CORE.search(view, *chunk.span()):
                    is_code = in_code_span or "`" in chunk[0] or unquoted[core.start()]
                    is_compound = len(_PART.findall(core[0])) > 1 and core[0].isascii()
                    if (
                        is_sentence
                        and _WORD.fullmatch(core[0])
                        and (not is_code or (is_compound and "`" in chunk[0]))
                    ):
                        known.update(_ATOM.findall(core[0]))
                    else:
                        doubtful.append((core, is_cued))
                in_code_span ^= len(re.findall("`+", chunk[0])) % 2 == 1
    known |= {part.lower() for name in known for part in (name, *_PART.findall(name))}
    for core, is_cued in doubtful:
        atoms = _ATOM.findall(_VARIABLE.sub(" ", core[0]))
        if _SYMBOL_INSIDE.search(core[0]) or not all(_is_safe(atom, known, is_cued) for atom in atoms):
            yield core.span()


def is_common(word: str) -> bool:
    """Tells whether a word, with or without its ending, is one that many projects use."""
    stem = re.sub(r"(?:e?s|ed|ing|ly|ers?)$", "", word.lower())
    return not _common_words().isdisjoint((word.lower(), stem, f"{stem}e"))


def has_cue(text: str) -> bool:
    """Tells whether a text speaks of credentials."""
    return _CUE.search(text) is not None


def _paragraphs(view: str, text: str) -> Iterator[tuple[int, int, bool]]:
    """Yields each paragraph, and whether it, its introduction or the code beside it speaks of credentials."""
    is_introduced = False
    for paragraph in _PARAGRAPH.finditer(view):
        start, end = paragraph.span()
        line_below = _LINE.match(text, end)
        is_cued = has_cue(text[start : line_below.end() + 1 if line_below else end])
        yield start, end, is_cued or is_introduced
        is_heading = "\n" not in paragraph[0].strip() and not paragraph[0].rstrip().endswith(".")
        is_introduced = is_cued and (is_heading or paragraph[0].rstrip().endswith(":"))


def _table_values(view: str, start: int, end: int) -> Iterator[Span]:
    """Yields the cells of a table that stand below the name of a credential."""
    columns: set[int] = set()
    for line in _LINE.finditer(view, start, end):
        cells = list(re.finditer(r"[^|]+", line[0])) if "|" in line[0] else []
        for number, cell in enumerate(cells):
            if number in columns and (core := _CORE.search(cell[0])):
                yield line.start() + cell.start() + core.start(), line.start() + cell.start() + core.end()
        columns = columns or {n for n, cell in enumerate(cells) if re.search(PASSWORD, cell[0])}


def _is_safe(atom: str, known: set[str], is_cued: bool) -> bool:
    if is_cued and _DEFAULT_PASSWORD.fullmatch(atom.lower()):
        return False
    if atom in known or atom.lower() in known or is_common(atom) or _HARMLESS.fullmatch(atom):
        return True
    parts = _PART.findall(atom)
    return not is_cued and all(
        part.isalpha() and (is_common(part) or part.lower() in known) for part in parts
    )


@cache
def _common_words() -> frozenset[str]:
    """Loads the words that occur in the comments and documents of many unrelated projects."""
    return frozenset(files(__package__).joinpath("common_words.txt").read_text().split())
