"""Search through the MCP bridge. Run: python -m tests.benchmarks.search DATA [--clones FOLDER]

It measures how often one reply shows the lines that a fix changed, how well files are ranked, and the speed
beside ripgrep. FOLDER holds git clones with their history; for `semble`, those that its questions are about.
"""

import math
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path

from tests.benchmarks import corpora
from tests.benchmarks.measuring import duration, print_table, project_of, scratch, seconds
from tests.benchmarks.search import tasks
from tests.support.project import Project

QUERIES = {
    "One word": "middleware redirect cache session timezone signal cookie template field model",
    "An identifier": "get_or_create QuerySet Model.save MEDIA_URL select_related HttpResponse as_sql",
}
QUESTIONS = [
    "how are passwords checked and upgraded",
    "where is the csrf token compared",
    "Apps aren't loaded yet.",
    "send email over smtp",
    "when does a session expire",
    "how are migration dependencies sorted",
]
ROUNDS = 5
PARTS = ["commits", "issues", "semble", "speed"]


def main():
    parser = corpora.arguments(__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--clones", type=Path)
    parser.add_argument("--commits", type=int, default=40, help="how many to sample from each clone")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    clones = sorted(git.parent.resolve() for git in options.clones.glob("*/.git")) if options.clones else []
    if "commits" in options.only and clones:
        report({clone.name: on_commits(clone, options.commits) for clone in clones})
    if "issues" in options.only:
        parts = {"Odd rows": slice(1, None, 2), "Even rows, used to set weights": slice(0, None, 2)}
        releases = {
            label: tasks.django_issues(options.data, options.cache, rows) for label, rows in parts.items()
        }
        report(
            {label: [row for each in found for row in on_issues(*each)] for label, found in releases.items()}
        )
    if "semble" in options.only and clones:
        on_questions(options.data, {clone.name: clone for clone in clones})
    if "speed" in options.only:
        issues = [
            task.query
            for _, found in tasks.django_issues(options.data, options.cache, slice(0, None, 16))
            for task in found
        ]
        speed(corpora.from_pypi(options.cache, "django==5.2.7"), issues)


def on_commits(clone, count):
    rows, peer = [], PlainBm25()
    with scratch() as home:
        corpora.run("git", "clone", "-q", "--shared", clone, home / "work")
        with Project(home / "work", home, git=False) as project, project.bridge().initialize_mcp() as client:
            for task in tasks.commits(clone, count, seed=0):
                # A partial clone may lack some old files.
                with suppress(subprocess.CalledProcessError):
                    project.git("checkout", "-qf", task.revision)
                    project.cli("index")
                    rows.append(
                        judged(task, client.text("search_code", query=task.query), peer.of(project.root))
                    )
    return rows


def on_issues(root, issues):
    with (
        scratch() as home,
        Project(root, home, git=False) as project,
        project.bridge().initialize_mcp() as client,
    ):
        project.cli("index")
        peer = PlainBm25().of(root)
        return [judged(task, client.text("search_code", query=task.query), peer) for task in issues]


def on_questions(data, clones):
    gains = {}
    for name, root, questions in tasks.semble_questions(data):
        with scratch() as home:
            corpora.run("git", "clone", "-q", "--shared", "--no-checkout", clones[name], home / "clone")
            corpora.run("git", "checkout", "-q", questions[0].revision, "--", root, cwd=home / "clone")
            shutil.move(home / "clone" / root, home / "work")
            with (
                Project(home / "work", home, git=False) as project,
                project.bridge().initialize_mcp() as client,
            ):
                project.cli("index")
                replies = [client.text("search_code", query=each.query, limit=10) for each in questions]
                gains[name] = [
                    ndcg(list(shown_lines(reply)), each.files)
                    for each, reply in zip(questions, replies, strict=True)
                ]
    gains["All"] = [gain for each in gains.values() for gain in each]
    print_table(
        ["Semble's questions", "NDCG@10"],
        [[name, f"{statistics.mean(each):.3f}"] for name, each in gains.items()],
    )


def ndcg(ranked, relevant):
    gains = [1 / math.log2(place + 2) for place in range(10)]
    found = sum(gain for gain, path in zip(gains, ranked, strict=False) if path in relevant)
    return found / sum(gains[: len(relevant)])


def shown_lines(reply):
    """The files of a reply, in order, with the numbers of the lines whose source it holds."""
    files, lines = {}, set()
    for line in reply.split("\n"):
        if source := re.match(r"(\d+)\t", line):
            lines.add(int(source[1]))
        elif path := re.match(r"([^\s:]+\.\w+)(?:$|: | \()", line):
            lines = files[path[1]] = set()
    return files


def judged(task, reply, peer):
    shown, plain = shown_lines(reply), peer.best_five(task.query)
    is_shown = [not lines.isdisjoint(shown.get(path, ())) for path, lines in task.changes]
    row = {"Some change shown": any(is_shown), "All shown": all(is_shown)} if is_shown else {}
    for label, ranked in (("", list(shown)), ("Plain BM25: ", plain)):
        row |= {f"{label}first": not set(task.files).isdisjoint(ranked[:1])}
        row |= {f"{label}in the first five": not set(task.files).isdisjoint(ranked[:5])}
    return row | {"Characters": len(reply)}


def report(groups):
    groups["All"] = [row for rows in groups.values() for row in rows]
    columns = max(groups["All"], key=len)

    def mean(rows, column):
        value = statistics.mean(row[column] for row in rows if column in row)
        return f"{value:,.0f}" if column == "Characters" else f"{value:.1%}"

    print_table(
        ["", "Queries", "With lines", *columns],
        [
            [
                name,
                len(rows),
                sum("All shown" in row for row in rows),
                *(mean(rows, each) for each in columns),
            ]
            for name, rows in groups.items()
            if rows
        ],
    )


class PlainBm25:
    """Over whole files of code, with identifiers split. It leaves out tests, examples and docs."""

    def __init__(self):
        self.count_in = cache(lambda path, _: self.count(path.read_text(errors="replace")))

    def of(self, root):
        paths = {
            str(path.relative_to(root)): path for path in root.rglob("*.*") if tasks.CODE.search(path.name)
        }
        self.files = {
            name: self.count_in(path, path.stat().st_mtime_ns)
            for name, path in paths.items()
            if path.is_file() and (name.startswith("django/") or not tasks.NOT_THE_PRODUCT.search(name))
        }
        self.holders = Counter(word for counts in self.files.values() for word in counts)
        average = statistics.mean(counts.total() for counts in self.files.values())
        self.norms = {path: 0.3 + 0.9 * counts.total() / average for path, counts in self.files.items()}
        return self

    @staticmethod
    def count(text):
        return Counter(map(str.lower, re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)))

    def best_five(self, query):
        worth = {
            word: times
            * math.log(1 + (len(self.files) - self.holders[word] + 0.5) / (self.holders[word] + 0.5))
            for word, times in self.count(query).items()
        }

        def score(path):
            counts = self.files[path]
            return sum(worth[w] * counts[w] / (counts[w] + self.norms[path]) for w in worth.keys() & counts)

        return sorted(self.files, key=score, reverse=True)[:5]


def speed(corpus, issues):
    kinds = {label: words.split() for label, words in QUERIES.items()}
    kinds |= {"A question": QUESTIONS, "A whole issue": issues}
    with scratch() as folder, project_of(corpus, folder) as project:
        project.cli("index")
        # Until a file's stat is two seconds old, every query hashes it again.
        time.sleep(3)

        def ripgrep():
            corpora.run("rg", "--line-number", "select_related", ".", cwd=project.root)

        with project.bridge().initialize_mcp() as client:
            client.text("search_code", query="warm")
            rows = [
                beside(
                    f"{label}, MCP", lambda query: client.text("search_code", query=query), queries, ripgrep
                )
                for label, queries in kinds.items()
            ]
        print_table(["Django 5.2.7, p50", "llmcache", "`rg` for one word", "Ratio"], rows)

        def python():
            corpora.run(sys.executable, "-c", "pass")

        row = beside("`llmcache search`", lambda query: project.cli("search", query), QUESTIONS, python)
        print_table(["Whole process, p50", "llmcache", "`python -c pass`", "Ratio"], [row])


def beside(label, search, queries, peer):
    """Taken in turns, so that a busy moment slows both."""
    times = [(seconds(search, query), seconds(peer)) for query in queries * ROUNDS]
    ours, theirs = map(statistics.median, zip(*times, strict=True))
    return [label, duration(ours), duration(theirs), f"{ours / theirs:.2f}"]


if __name__ == "__main__":
    main()
