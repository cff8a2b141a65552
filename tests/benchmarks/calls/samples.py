"""Draws a repository's judged calls and implementations, and keeps them so that a judge runs once.

A judge is a context manager, given a clone, its source files and the cache folder. What it yields has:

- `calls`: each with `path`, `line` (from 1), `column` (code points, from 0) and `name`.
- `targets(call)`: the `path` and `line` of each name that is a right answer. It is empty for a call that
  leaves the repository, and None for one that the compiler cannot resolve, or of a parameter or local value.
- `implementations()`: the methods that have some, each with `path`, `line`, `name` and `implementations`.
- `defined`: the names of the repository's functions, methods and classes.
"""

import json
import random
from collections import Counter
from operator import itemgetter

from tests.benchmarks.calls import compilers, python, rust
from tests.benchmarks.corpora import run

INSIDE, OUTSIDE, FOR_EACH_NAME = 600, 150, 8
LANGUAGES = {
    "Go": ((".go",), compilers.go),
    "TypeScript": ((".ts", ".tsx", ".mts", ".cts"), compilers.typescript),
    "Java": ((".java",), compilers.java),
    "Rust": ((".rs",), rust.rust),
    "Python": ((".py",), python.python),
}


def language_of(root):
    """The judged language with the most files in a clone, or None."""
    counts = {language: len(sources(root, language)) for language in LANGUAGES}
    return max(counts, key=counts.get) if any(counts.values()) else None


def sources(root, language):
    paths = run("git", "ls-files", "-z", cwd=root).split("\0")
    suffixes, _ = LANGUAGES[language]
    return [path for path in paths if path.endswith(suffixes) and not (root / path).is_symlink()]


def judged(root, language, cache, seed):
    """A clone's sampled calls, and all of its methods that have implementations."""
    folder = cache / "calls"
    files = [folder / f"{root.name}.{kind}.jsonl" for kind in ("calls", "implementations")]
    stamp = folder / f"{root.name}.revision"
    revision = f"{run('git', 'rev-parse', 'HEAD', cwd=root).strip()} seed {seed}\n"
    if not stamp.exists() or stamp.read_text() != revision:
        _, start = LANGUAGES[language]
        with start(root, sources(root, language), cache) as judge:
            results = sample(judge, random.Random(seed)), list(judge.implementations())
        folder.mkdir(parents=True, exist_ok=True)
        for file, records in zip(files, results, strict=True):
            ordered = sorted(records, key=itemgetter("path", "line", "name"))
            file.write_text("".join(json.dumps(record) + "\n" for record in ordered))
        stamp.write_text(revision)
    return [[json.loads(line) for line in file.read_text().splitlines()] for file in files]


def sample(judge, chance):
    """Calls that stay inside, then calls that leave: first those with a name that the repository defines."""
    calls = sorted(judge.calls, key=itemgetter("path", "line", "column"))
    chance.shuffle(calls)
    inside, namesakes, others, counts = [], [], [], Counter()
    for call in calls:
        outside = namesakes if call["name"] in judge.defined else others
        if counts[call["name"]] == FOR_EACH_NAME or (len(inside), len(outside)) == (INSIDE, OUTSIDE):
            continue
        if (targets := judge.targets(call)) is None:
            continue
        group, size = (inside, INSIDE) if targets else (outside, OUTSIDE)
        if len(group) < size:
            group.append(call | {"targets": targets})
            counts[call["name"]] += 1
    return inside + (namesakes + others)[:OUTSIDE]
