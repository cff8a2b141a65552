"""Draws queries whose answers are known: commits' subjects, Django's issues and Semble's questions."""

import gzip
import json
import random
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks import corpora
from tests.benchmarks.corpora import run

RECENT, MOST_FILES, MOST_LINES, FEWEST_WORDS = 1200, 3, 60, 4
CODE = re.compile(r"\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|swift|cs|php|rb|c|h|cc|cpp|hpp|scala|lua)$")
NOT_THE_PRODUCT = re.compile(r"(?i)test|spec|example|bench|docs?/|\.d\.ts$")
CHORE = re.compile(
    r"(?i)bump|releas|version|typo|spell|format|lint|clippy|style|merge|revert|doc|comment|readme|changelog"
    r"|copyright|licen[sc]e|clean|refactor|renam|warning|chore|review|whitespace|\btests?\b|\bci\b"
)


class Task(NamedTuple):
    query: str
    files: list[str]
    changes: list[tuple[str, set[int]]]
    """For each change, its file and its old lines. An insertion has the lines on either side of it."""
    revision: str = ""


def commits(clone: Path, count: int, seed: int) -> list[Task]:
    """Samples recent commits that change a little code, and whose subjects are not those of chores."""
    log = run("git", "log", "--no-merges", "--no-renames", f"-n{RECENT}", "--format=%x00%H %s", "--name-status", cwd=clone)
    eligible = []
    for entry in log.split("\0")[1:]:
        head, *rows = filter(None, entry.split("\n"))
        commit, _, subject = head.partition(" ")
        code = [row.split("\t") for row in rows if CODE.search(row) and not NOT_THE_PRODUCT.search(row)]
        subject = re.sub(r"\(?#\d+\)?", "", subject).strip()
        is_small = 0 < len(code) <= MOST_FILES and all(status == "M" for status, _ in code)
        if is_small and len(subject.split()) >= FEWEST_WORDS and not CHORE.search(subject):
            eligible.append((commit, subject, [path for _, path in code]))
    tasks = {}
    for commit, subject, paths in random.Random(seed).sample(eligible, len(eligible)):
        changes = [(path, lines) for path in paths for lines in _old_lines(clone, commit, path)]
        if 0 < sum(len(lines) for _, lines in changes) <= MOST_LINES and len(tasks) < count:
            tasks[commit] = Task(subject, paths, changes, f"{commit}^")
        if len(tasks) == count:
            break
    # In the order of history, so that each checkout changes little.
    return [tasks[commit] for commit, _, _ in eligible if commit in tasks]


def _old_lines(clone: Path, commit: str, path: str) -> Iterator[set[int]]:
    diff = run("git", "diff", "-U0", f"{commit}^", commit, "--", path, cwd=clone, errors="replace")
    for start, length in re.findall(r"(?m)^@@ -(\d+)(?:,(\d+))? ", diff):
        yield set(range(int(start), int(start) + (int(length or 1) or 2)))


def django_issues(data: Path, cache: Path, rows: slice) -> Iterator[tuple[Path, list[Task]]]:
    """Yields each release of Django with its issues. A change whose lines the release lacks is left out."""
    with gzip.open(data / "django-issues.jsonl.gz") as file:
        issues = sorted([json.loads(line) for line in file][rows], key=lambda issue: issue["release"])
    for release, group in groupby(issues, lambda issue: issue["release"]):
        root = corpora.from_pypi(cache, f"django=={release}")
        yield root, [Task(each["query"], each["files"], _located(root, each)) for each in group]


def _located(root: Path, issue: dict) -> list[tuple[str, set[int]]]:
    changes = []
    for path, old in issue.get("changed", ()):
        text = (root / path).read_text() if (root / path).exists() else ""
        lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        for at in range(len(lines)):
            if [line for _, line in lines[at : at + len(old)]] == old:
                changes.append((path, {number for number, _ in lines[at : at + len(old)]}))
                break
    return changes


def semble_questions(data: Path) -> Iterator[tuple[str, str, list[Task]]]:
    """Yields each repository's name, the folder to search, and its questions, with paths from that folder."""
    rows = [json.loads(line) for line in (data / "questions-semble.jsonl").read_text().splitlines()]
    for (repository, root), group in groupby(rows, lambda row: (row["repo"], row["root"])):
        tasks = []
        for row in group:
            files = [path.removeprefix(f"{root}/") for path in row["relevant"] + row["secondary"]]
            tasks.append(Task(row["query"], files, [], row["revision"]))
        yield repository.partition("/")[2], root, tasks
