"""Hover and references, against compilers. Run: python -m tests.benchmarks.calls FOLDER [NAME ...]

FOLDER holds git clones. Judging a clone for the first time needs `go` (1.24 or later), `node`, a JDK (17 or
later) or `rust-analyzer` on PATH. Timing needs `rg`.
"""

import random
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from tests.benchmarks import corpora, measuring
from tests.benchmarks.calls import samples
from tests.benchmarks.calls.scoring import Score, measure

# A column's heading, what it counts, and what that is a share of.
HOVER = [
    ("Found", "right", "inside"),
    ("True", "right", "named"),
    ("Found, without `Probably`", "surely right", "inside"),
    ("True, without `Probably`", "surely right", "surely named"),
]
REFERENCES = [
    ("Calls listed", "listed", "looked for"),
    ("... as certain", "certain", "looked for"),
    ("Implementations listed", "overrides listed", "overrides"),
]
TIMES = {"hover": "Hover", "first": "`find_references`", "again": "... asked again", "rg": "`rg -nw`"}


def main():
    parser = corpora.arguments(__doc__)
    parser.add_argument("folder", type=Path, help="a folder of clones")
    parser.add_argument("names", nargs="*", help="the clones to measure; by default, all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="print each miss and each wrong answer")
    options = parser.parse_args()
    folder = options.folder.resolve()
    scores = defaultdict(dict)
    for name in options.names or sorted(git.parent.name for git in folder.glob("*/.git")):
        if not (folder / name / ".git").exists():
            parser.error(f"{folder / name} is not a git clone")
        if not (language := samples.language_of(folder / name)):
            print(f"{name} is left out: none of its languages has a judge.", file=sys.stderr)
            continue
        calls, methods = samples.judged(folder / name, language, options.cache.resolve(), options.seed)
        scores[language][name] = measure(folder / name, calls, methods, random.Random(options.seed))
        if options.verbose:
            print(*(f"{name}: {fault}\n" for fault in scores[language][name].faults), sep="", flush=True)
    report(scores)


def report(scores):
    rows = {}
    for language, clones in sorted(scores.items()):
        rows |= {f"{name} ({language})": score for name, score in clones.items()}
        if len(clones) > 1:
            rows[f"**{language}**"] = sum(clones.values(), Score())
    for title, columns in (("Hover", HOVER), ("References", REFERENCES)):
        measuring.print_table(
            [title, *(heading for heading, _, _ in columns)],
            [[name, *(share(score, *column[1:]) for column in columns)] for name, score in rows.items()],
        )
    measuring.print_table(
        ["p50; p95", *TIMES.values()],
        [[name, *(percentiles(score.seconds[key]) for key in TIMES)] for name, score in rows.items()],
    )


def share(score, part, whole):
    total = score.counts[whole]
    return f"{score.counts[part] / total:.1%} of {total:,}" if total else "none"


def percentiles(seconds):
    if len(seconds) < 2:
        return "too few"
    p95 = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    return f"{measuring.duration(statistics.median(seconds))}; {measuring.duration(p95)}"


if __name__ == "__main__":
    main()
