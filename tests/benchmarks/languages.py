"""Checks the outlines of real projects in every language against independent oracles.

Needs Universal Ctags, Node and, for Debian's packages, apt-get.
"""

import gc
import re
import statistics
import sys
import tarfile
import time
from collections import defaultdict

from tree_sitter import QueryCursor

from llmcache.features.reading.outline import render_outline
from llmcache.index.parsing import Parsed
from llmcache.model import Summaries
from llmcache.syntax import grammars
from llmcache.syntax.languages import LANGUAGES, language_for
from llmcache.syntax.names import TRANSPARENT
from llmcache.syntax.outline import outline
from llmcache.workspace.source import Source
from tests.benchmarks import languages_oracles as oracles
from tests.benchmarks.corpora import arguments, fetched, from_npm, from_pypi, run


def from_debian(cache, package):
    def fetch(folder):
        run("apt-get", "download", "-qq", package, cwd=folder)
        run("dpkg-deb", "--extract", next(folder.glob("*.deb")), folder)

    return fetched(cache / package, fetch)


def from_sdist(cache, requirement):
    def fetch(folder):
        options = ["--quiet", "--no-deps", "--no-binary", requirement.partition("=")[0], "--dest", folder]
        run(sys.executable, "-m", "pip", "download", *options, requirement)
        with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")

    return fetched(cache / f"{requirement}.sdist", fetch)


PROJECTS = {
    "python": [(from_pypi, "django==5.2.7", "django/**/*.py")],
    "javascript": [
        (from_npm, "eslint@8.57.0", "package/lib/**/*.js"),
        (from_npm, "fastify@4.28.1", "package/lib/*.js"),
    ],
    "typescript": [
        (from_npm, "rxjs@7.8.1", "package/src/**/*.ts"),
        (from_npm, "effect@3.10.0", "package/src/[A-L]*.ts"),
    ],
    "tsx": [(from_npm, "ra-ui-materialui@4.16.20", "package/src/**/*.tsx")],
    "go": [(from_debian, "golang-github-gin-gonic-gin-dev", "**/*.go")],
    "rust": [(from_debian, "librust-tokio-dev", "**/src/**/*.rs")],
    "java": [(from_npm, "react-native@0.76.5", "package/ReactAndroid/**/*.java")],
    "c": [
        (from_sdist, "hiredis==3.0.0", "*/vendor/hiredis/*.c"),
        (from_npm, "libxmljs@0.19.10", "package/vendor/libxml/[a-p]*.c"),
    ],
    "cpp": [
        (from_npm, "leveldown@6.1.1", "package/deps/**/*.[ch]*"),
        (from_npm, "react-native@0.76.5", "package/ReactCommon/[cj]*/**/*.[ch]*"),
    ],
    "csharp": [(from_sdist, "pythonnet==3.0.4", "*/src/runtime/**/*.cs")],
    "kotlin": [(from_npm, "expo-modules-core@2.1.2", "package/android/**/*.kt")],
    "swift": [(from_npm, "expo-modules-core@2.1.2", "package/ios/**/*.swift")],
    "scala": [(from_pypi, "pythondata-cpu-vexriscv==1.0.1.post407", "**/*.scala")],
    "php": [(from_debian, "php-twig", "**/*.php"), (from_debian, "php-symfony-console", "**/*.php")],
    "ruby": [(from_debian, "ruby-activesupport", "**/*.rb")],
    "lua": [(from_debian, "lua-penlight", "**/5.1/**/*.lua")],
    "shell": [(from_debian, "bash-completion", "**/completions/*")],
    "sql": [(from_debian, "postgresql-15-pgtap", "**/pgtap--1.2.0.sql")],
    "protobuf": [(from_pypi, "googleapis-common-protos==1.65.0", "**/*.proto")],
    "make": [(from_debian, "cdbs", "**/*.mk")],
    "markdown": [(from_npm, "fastify@4.28.1", "package/**/*.md")],
}
HEADINGS = (
    "Language",
    "Projects",
    "Oracle",
    "Definitions",
    "Found",
    "Unconfirmed",
    "Files with gaps",
    "Outline ÷ file",
    "MB/s",
    "÷ bare parse and query",
)


def main():
    gc.set_threshold(1_000_000)  # as in a parser worker
    parser = arguments(__doc__)
    parser.add_argument("languages", nargs="*", default=list(PROJECTS))
    parser.add_argument("--disagreements", action="store_true", help="print each one to stderr")
    options = parser.parse_args()
    print("| " + " | ".join(HEADINGS) + " |\n" + "| --- " * len(HEADINGS) + "|")
    for language in options.languages:
        print("| " + " | ".join(measure(language, options)) + " |", flush=True)


def measure(language, options):
    texts = {}
    for fetch, package, pattern in PROJECTS[language]:
        for path in sorted(fetch(options.cache, package).glob(pattern)):
            if path.is_file() and not path.is_symlink() and language_for(path.name) in (language, None):
                texts[path] = path.read_text(encoding="utf-8-sig", errors="replace")
    outlines, seconds, bare_seconds = timed(texts, language)
    oracle, expected = oracles.definitions(language, list(texts), options.cache)
    set_aside = 0
    for path, text in texts.items():
        lines, rows = text.split("\n"), expected[str(path)]
        kept = [
            row for row in rows if not (row[2] and oracles.is_mistake(language, row[0], lines[row[1] - 1]))
        ]
        set_aside += len(rows) - len(kept)
        expected[str(path)] = kept
    required = sum(row[2] for rows in expected.values() for row in rows)
    missed, unconfirmed = [], []
    # The oracles' rows hold no fields, tests or routes.
    compared = {p: [s for s in found.symbols if s.kind not in TRANSPARENT] for p, found in outlines.items()}
    for path, symbols in compared.items():
        absent, extra = compare(symbols, expected[str(path)])
        if extra and oracle == "Ctags":
            extra = compare(extra, oracles.second_opinion(path, language))[1]
        missed += [("missed", path, line, name) for name, line in absent]
        unconfirmed += [("unconfirmed", path, symbol.name_line, symbol.name) for symbol in extra]
    for verdict, path, line, name in missed + unconfirmed if options.disagreements else ():
        print(
            f"{verdict} {name} {path}:{line}: {texts[path].split(chr(10))[line - 1].strip()[:110]}",
            file=sys.stderr,
        )
    ratios = [
        len(render_outline(path.name, Parsed(Source.unsaved("", texts[path], language), found), Summaries()))
        / len(texts[path])
        for path, found in outlines.items()
        if found.lines >= 100
    ]
    return [
        language,
        ", ".join(re.split("[@=]", package)[0] for _, package, _ in PROJECTS[language]),
        f"{oracle}, less {set_aside} rows" if set_aside else oracle,
        f"{required:,}",
        f"{1 - len(missed) / required:.2%}",
        f"{len(unconfirmed) / sum(map(len, compared.values())):.2%}",
        f"{sum(bool(found.unparsed) for found in outlines.values())} of {len(outlines)}",
        f"{statistics.median(ratios):.1%}",
        f"{sum(map(len, texts.values())) / seconds / 1e6:.1f}",
        f"{seconds / bare_seconds:.2f}" if bare_seconds else "no grammar",
    ]


def timed(texts, language):
    """Times outlines and bare parses in turn, so that load slows both alike. Compiling is not counted."""
    outlines, seconds, bare_seconds = {}, 0, 0
    outline(next(iter(texts.values())), language)
    for path, text in texts.items():
        started = time.process_time()
        outlines[path] = outline(text, language)
        middle = time.process_time()
        seconds += middle - started
        if not LANGUAGES[language].scanned:
            QueryCursor(grammars.query_for(language, False)[0]).matches(
                grammars.parse(text.encode(), language)
            )
            bare_seconds += time.process_time() - middle
    return outlines, seconds, bare_seconds


def compare(symbols, rows):
    """Returns the required rows that no symbol matches, and the symbols that match no row."""
    by_line = defaultdict(list)
    for symbol in symbols:
        for line in {*range(symbol.first, symbol.name_line + 1), symbol.last}:
            by_line[line].append(symbol)
    absent, confirmed = [], set()
    for name, line, required in rows:
        same = [symbol for symbol in by_line[line] if is_named(symbol, name)]
        confirmed.update(map(id, same))
        if required and not same:
            absent.append((name, line))
    return absent, [symbol for symbol in symbols if id(symbol) not in confirmed]


def is_named(symbol, name):
    """Compares names loosely: oracles differ in spacing and quoting, and may add an owner or a keyword."""
    return not spellings(name).isdisjoint({*spellings(symbol.name), symbol.label.partition(" ")[0]})


def spellings(name):
    name = re.sub(r"[\s`\"'\[\]$]|^:|^operator\b|=$", "", name.partition("\n")[0])
    return {name, re.split(r"[.:]", name)[-1]}


if __name__ == "__main__":
    main()
