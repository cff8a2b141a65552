"""Search through the MCP bridge: how well it ranks Django's issues, and how fast it is beside ripgrep."""

import gzip
import json
import math
import re
import statistics
import sys
import time
from collections import Counter
from pathlib import Path

from tests.benchmarks import corpora
from tests.benchmarks.measuring import duration, print_table, project_of, scratch, seconds
from tests.support.project import Project

HTTPX_QUESTION = "where are redirects followed and when is auth stripped?"
HTTPX_ANSWERS = ("_send_handling_redirects", "_redirect_headers")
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


def main():
    parser = corpora.arguments(__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds django-issues.jsonl.gz")
    parser.add_argument("--only", choices=["ranking", "speed"])
    arguments = parser.parse_args()
    with gzip.open(arguments.data / "django-issues.jsonl.gz") as file:
        issues = [json.loads(line) for line in file]
    if arguments.only != "speed":
        releases = sorted({issue["release"] for issue in issues})
        ranking(issues, {each: corpora.from_pypi(arguments.cache, f"django=={each}") for each in releases})
        httpx_question(corpora.from_pypi(arguments.cache, "httpx==0.28.1"))
    if arguments.only != "ranking":
        speed(corpora.from_pypi(arguments.cache, "django==5.2.7"), [issue["query"] for issue in issues[::16]])


def ranking(issues, releases):
    ours, plain = {}, {}
    with scratch() as home:
        for release, corpus in releases.items():
            bm25 = PlainBm25(corpus)
            with Project(corpus, home, git=False) as project, project.bridge().initialize_mcp() as client:
                project.cli("index")
                for issue in (each for each in issues if each["release"] == release):
                    reply = client.text("search_code", query=issue["query"])
                    ours[issue["id"]] = re.findall(r"(?m)^\S+/[^\s:]+", reply)
                    plain[issue["id"]] = bm25.best_five(issue["query"])
    parts = {"All": issues, "Even rows, used to set weights": issues[::2], "Odd rows": issues[1::2]}
    print_table(
        ["Django issues", "First", "In the first five", "Plain BM25: first", "In the first five"],
        [
            [
                f"{label} ({len(rows)})",
                *(hit_rate(rows, found, top) for found in (ours, plain) for top in (1, 5)),
            ]
            for label, rows in parts.items()
        ],
    )


def hit_rate(issues, found, top):
    hits = sum(not set(issue["files"]).isdisjoint(found[issue["id"]][:top]) for issue in issues)
    return f"{hits / len(issues):.1%}"


class PlainBm25:
    """Over whole Python files, with identifiers split."""

    def __init__(self, root):
        self.files = {
            str(path.relative_to(root)): self.count(path.read_text()) for path in root.rglob("*.py")
        }
        self.holders = Counter(word for counts in self.files.values() for word in counts)
        average = statistics.mean(counts.total() for counts in self.files.values())
        self.norms = {path: 0.3 + 0.9 * counts.total() / average for path, counts in self.files.items()}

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


def httpx_question(corpus):
    with scratch() as home, Project(corpus, home, git=False) as project:
        reply = project.cli("search", HTTPX_QUESTION)
    found = ", ".join(f"`{name}`" for name in HTTPX_ANSWERS if f".{name}(" in reply)
    print_table(["httpx 0.28.1", "Found", "Characters"], [[HTTPX_QUESTION, found, f"{len(reply):,}"]])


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
