"""Asks other programs for their lists of definitions.

Each maps a path to rows of (name, line, required). A required row is a function, method or type, which an
outline must list; any row confirms that something listed is a definition.
"""

import ast
import json
import re
from pathlib import Path

from markdown_it import MarkdownIt
from pygments.lexers import get_lexer_by_name
from pygments.token import Keyword, Name

from tests.benchmarks.corpora import from_npm, run

# The name of each language in Universal Ctags, and its kinds that are functions, methods or types.
CTAGS = {
    "go": ("Go", "func methodSpec struct interface type talias"),
    "rust": ("Rust", "function method struct enum interface typedef macro"),
    "java": ("Java", "method class interface enum annotation"),
    "c": ("C", "function prototype struct union enum typedef"),
    "cpp": ("C++", "function prototype class struct union enum typedef"),
    "csharp": ("C#", "method class struct interface enum"),
    "kotlin": ("Kotlin", "method class interface object typealias"),
    "php": ("PHP", "function class interface trait"),
    "ruby": ("Ruby", "method singletonMethod class module"),
    "lua": ("Lua", "function"),
    "shell": ("Sh", "function"),
    "sql": ("SQL", "function procedure table view trigger domain"),
    "protobuf": ("Protobuf", "message enum service rpc"),
    "make": ("Make", "target"),
}
# Rows that Ctags lists and that are no definitions, as `name|line`: calls, statements, lambda parameters.
CALLS = (
    r"[^|]*\..*\||(?:try|lock|when|using|fixed|T)\|"
    r"|(\w+)\|(?:(?:(?!\1).)*(?:\bnew |[({=.] ?)\1[(<]|\1\(.*\);$)"
)
CTAGS_MISTAKES = {
    "java": CALLS,
    "csharp": CALLS,
    "c": r"[A-Z_]{4,}(?:_\w+)?\|",
    "cpp": r"[A-Z_]{4,}(?:_\w+)?\|(?!.*\b(?:TEST\w*\(|struct|class|enum|typedef))",
    "kotlin": r"(?!([^|]+)\|.*\b(?:fun|class|interface|object|typealias)\b[^({]*\b\1(?!\w))",
    "lua": r"(?!.*\|(?:local )?function |.*[\w\]'\"]\s*=\s*function\s*\()"
    r"|([\w.]+)\|(?!.*\1\W*=\s*function|.*function )",
    "shell": r"(?!([^|=]+)\|(?:function +\1|\1 *\(\)))",
}
# For the languages that Ctags does not know: the keywords that start required definitions, and others.
KEYWORDS = {
    "swift": ("func class struct enum protocol actor typealias associatedtype", "let var extension"),
    "scala": ("def class object trait enum type", "val given"),
}
OTHER_KEYWORDS = "type const static namespace class struct enum trait impl for fn def local alias operator"


def definitions(language, paths, cache):
    """Returns the oracle's name, and what it lists."""
    if language == "python":
        return "`ast`", {str(path): python_ast(path) for path in paths}
    if language == "markdown":
        return "markdown-it", {str(path): markdown_it(path) for path in paths}
    if language in KEYWORDS:
        return "Pygments", {str(path): after_keywords(path, language, *KEYWORDS[language]) for path in paths}
    if language in CTAGS:
        return "Ctags", ctags(language, paths)
    compiler = from_npm(cache, "typescript@5.6.3") / "package/lib/typescript.js"
    script = Path(__file__).with_name("languages_typescript.js")
    return "`tsc`", json.loads(run("node", script, compiler, input="\n".join(map(str, paths))))


def python_ast(path):
    rows = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            rows.append((node.name, node.lineno, True))
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            rows.append((node.id, node.lineno, False))
    return rows


def markdown_it(path):
    tokens = MarkdownIt().enable("table").parse(path.read_text())
    headings = (
        index for index, token in enumerate(tokens) if token.type == "heading_open" and not token.level
    )
    return [(tokens[index + 1].content, tokens[index].map[0] + 1, True) for index in headings]


def ctags(language, paths):
    name, kinds = CTAGS[language]
    options = [f"--language-force={name}", f"--kinds-{name}=*", "--fields=+nE", "--sort=no", "-L", "-"]
    listed = run(
        "ctags",
        "--options=NONE",
        "--quiet",
        "--output-format=json",
        *options,
        input="\n".join(map(str, paths)),
        errors="replace",
    )
    rows = {str(path): [] for path in paths}
    for tag in map(json.loads, listed.splitlines()):
        if tag["_type"] == "tag" and "anonymous" not in tag.get("extras", "") and tag["name"] != "<lambda>":
            rows[tag["path"]].append((tag["name"], tag["line"], tag["kind"] in kinds.split()))
    return rows


def is_mistake(language, name, line):
    return re.match(CTAGS_MISTAKES.get(language, "(?!)"), f"{name}|{line.strip()}") is not None


def tokens(path, language):
    """Yields each of Pygments' tokens that is not blank, with its line."""
    line = 1
    for kind, text in get_lexer_by_name(language, stripnl=False).get_tokens(path.read_text(errors="replace")):
        if text.strip():
            yield kind, text.strip(), line
        line += text.count("\n")


def after_keywords(path, language, required, others):
    """Finds the names that follow defining keywords."""
    keywords = (*required.split(), *others.split())
    rows, before, keyword = [], "", ""
    for kind, text, line in tokens(path, language):
        if keyword and text == "`":
            continue
        if keyword and text not in keywords and text not in "{(,:)]":
            rows.append((text, line, keyword in required.split()))
        if text in ("init", "deinit", "subscript", "constructor") and kind in Keyword and before != ".":
            rows.append((text, line, True))
        is_keyword = text in keywords and (kind in Keyword or kind in Name.Builtin)
        keyword = text if is_keyword and before not in (".", "import") else ""
        before = text
    return rows


def second_opinion(path, language):
    """Finds the names that Pygments shows as being defined, for what Ctags leaves out."""
    defining = (Name.Function, Name.Class, Name.Namespace)
    rows = [
        (text, line, False)
        for kind, text, line in tokens(path, language)
        if any(kind in one for one in defining)
    ]
    return rows + after_keywords(path, language, "", OTHER_KEYWORDS)
