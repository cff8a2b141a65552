"""Recognises code that the project's own people did not write. Imports no parser."""

import re

VENDORED = re.compile(
    r"(?:^|/)(?:_?vendor(?:ed)?|third[-_]?party|3rd[-_]?party|node_modules|bower_components"
    r"|site-packages|dist-packages|\.?venv|\.yarn|pods|carthage)/"
)
GENERATED_PATH = re.compile(
    r"(?:^|/)(?:dist/|__generated__/|generated/|generated-sources/|zz_generated)"
    r"|(?:[.-]min|\.bundle)\.[cm]?js$|_pb2(?:_grpc)?\.pyi?$|_pb\.(?:js|d\.ts|ts|rb)$"
    r"|\.(?:pb|pb\.gw|g|gen|generated|designer)\.\w+$|_generated\.\w+$"
)
COMMENT_LINE = re.compile(r"^[ \t]*(?:#|//|/?\*|--|<!--|\"\"\"|''').*", re.MULTILINE)
GENERATED_NOTICE = re.compile(
    r"(?<![`'\"])@generated\b|<auto-?generated|generated\b.*\bdo not (?:edit|modify)|do not edit.*generated"
    r"|^\W*(?:this (?:\w+ )?(?:file|code|module|header) (?:is|was|has been) )?"
    r"(?:auto-?|automatically |machine[- ])generated(?: (?:by|from|with|using|file|code)\b|\W*$)"
    r"|\bthis (?:\w+ )?(?:file|code|module|header) (?:is|was|has been) generated\b"
    r"|^\W*(?:code )?generated (?:automatically )?(?:by|from) (?!django\b|['`])|a bison parser, made by"
)
# Tools put their notice first, at most below a licence.
HEADER_CHARACTERS = 2500
# People keep lines near 100 characters; minifiers that wrap at all do so at 500 or more.
MINIFIED_LINE = 250


def is_vendored(path: str) -> bool:
    return VENDORED.search(path.lower()) is not None


def is_generated_path(path: str) -> bool:
    return GENERATED_PATH.search(path.lower()) is not None


def says_generated(text: str) -> bool:
    """Tells whether an unindented comment near the top says that a tool wrote the text."""
    header = text[:HEADER_CHARACTERS].lower()
    comments = (line for line in COMMENT_LINE.findall(header) if not line.startswith(("  ", "\t")))
    return any(GENERATED_NOTICE.search(line) for line in comments)


def is_minified(text: str, lines: int) -> bool:
    """Looks for long lines with few spaces. One long sentence or table in a short file is not enough."""
    return len(text) > MINIFIED_LINE * max(lines, 2) and text.count(" ") * 12 < len(text)
