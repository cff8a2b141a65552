"""The hook's cost, the input saved and the ledger's accuracy, in the real client against a scripted API.

The script stands in for a model. It shows what llmcache does to a fixed sequence of calls, not what a model
would choose to do.
"""

import ast
import random
import re
import statistics
import tempfile
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from tests.benchmarks import corpora
from tests.support.claude_code import large_source, replace_server, results_in, run_claude, tokens_in, use
from tests.support.project import Project

CLIENT = "@anthropic-ai/claude-code-linux-x64@2.1.358"
# Over the hook's threshold, and whole in one Read.
LARGE = range(16_000, 85_000)


def main():
    parser = corpora.arguments(__doc__)
    parser.add_argument("--claude", help=f"the client to run (default: {CLIENT}, fetched)")
    parser.add_argument("--seeds", type=int, default=3, help="how many choices of ten files")
    parser.add_argument("--sequences", type=int, default=10)
    options = parser.parse_args()
    program = options.claude or str(corpora.from_npm(options.cache, CLIENT) / "package/claude")
    django = corpora.from_pypi(options.cache, "django==5.2.7")
    with tempfile.TemporaryDirectory() as folder:
        root = corpora.as_repository(django, Path(folder, "django"))
        tasks(program, root, options.seeds)
        hook_time(program, root)
        sequences(program, Path(folder, "sequences"), options.sequences)


@contextmanager
def fresh(root, *, installed):
    with tempfile.TemporaryDirectory() as home, Project(root, home, git=False) as project:
        project.environment = {"PATH": project.environment["PATH"], "HOME": home}
        if installed:
            project.cli("install")
            with project.bridge() as bridge:
                bridge.initialize_mcp()
        yield project


def large_files(root):
    paths = sorted(root.glob("django/**/*.py"))
    return [path for path in paths if path.stat().st_size in LARGE and len(functions_in(path)) >= 2]


def functions_in(path):
    """The functions and methods whose `def` line is the only one of its text, with that line."""
    text = path.read_text()
    owners = [("", ast.parse(text))]
    owners += [(f"{node.name}.", node) for node in owners[0][1].body if isinstance(node, ast.ClassDef)]
    lines = text.split("\n")
    nodes = [(prefix, n) for prefix, owner in owners for n in owner.body if isinstance(n, ast.FunctionDef)]
    return [(p + n.name, n, lines[n.lineno - 1]) for p, n in nodes if text.count(lines[n.lineno - 1]) == 1]


def scripts(root, files, seed):
    """Each looks into ten files, wants two functions of each, and edits two of the files."""
    choice = random.Random(seed)
    plain, hook, tools, again, both, edits = [], [], [], [], [], []
    for path in choice.sample(files, 10):
        name, wanted = str(path.relative_to(root)), choice.sample(functions_in(path), 2)
        read = use("Read", file_path=str(path))
        ranges = [
            use("Read", file_path=str(path), offset=node.lineno, limit=node.end_lineno - node.lineno + 1)
            for _, node, _ in wanted
        ]
        detail = use("get_file_detail", path=name, symbol=",".join(symbol for symbol, _, _ in wanted))
        plain += [read]
        hook += [read, ranges]
        again += [read, lambda run, read=read: [read] * ("is an outline" in run.results()[-1])]
        both += [use("understand_file", path=name), read]
        # Claude Code wants a Read before an Edit.
        tools += [use("understand_file", path=name), ranges if len(edits) < 2 else detail]
        if len(edits) < 2:
            line = wanted[0][2]
            edits.append(use("Edit", file_path=str(path), old_string=line, new_string=f"{line}  # edited"))
    named = {"": plain, "Read, then two ranges": hook, "understand_file, then two names": tools}
    named |= {"Read, then the whole text": again, "understand_file, then the whole text": both}
    return {name: script + edits for name, script in named.items()}


def tasks(program, root, seeds):
    print("| Task | Files | Tool results, last request | Tool results, all requests | Whole input ", end="")
    print("| Net tokens: mock | stats | at most | Its error | Once: mock | at most |\n" + "| --- " * 11 + "|")
    files = large_files(root)
    for seed in range(seeds):
        for name, script in scripts(root, files, seed).items():
            with fresh(root, installed=bool(name)) as project:
                if name:
                    project.cli("index")
                run = run_claude(program, project, script)
                stats = project.json("stats") if name else None
                assert not any(result.startswith("ERROR") for result in run.results()), run.results()
                assert len(project.git("diff", "--name-only").split()) == 2
                project.git("restore", ".")
            results = [sum(map(len, results_in(request))) for request in run.requests]
            tokens = [tokens_in(request) for request in run.requests]
            sizes = (results[-1], sum(results), sum(tokens), tokens[-1])
            if not name:
                without = sizes
                continue
            changes = " | ".join(f"{sizes[n] / without[n] - 1:+.0%}" for n in range(3))
            saved, once = without[2] - sizes[2], without[3] - sizes[3]
            # The plain script does Read each file whole, which is what "at most" assumes.
            net, most = stats["net"], stats["at_most"]["net"]
            error = f"{(most['tokens'] - saved) / abs(saved):+.1%}"
            ledger = (
                f"{saved:,} | {net['tokens']:,} | {most['tokens']:,} | {error} | {once:,} | {most['once']:,}"
            )
            print(f"| {name} | set {seed + 1} | {changes} | {ledger} |", flush=True)


def hook_time(program, root, rounds=7):
    large = large_files(root)[:20]
    small = [path for path in sorted(root.glob("django/**/*.py")) if 2000 < path.stat().st_size < 4000][:20]
    reads = {
        "Small file": [use("Read", file_path=str(path)) for path in small],
        "Range of a large file": [use("Read", file_path=str(path), offset=10, limit=50) for path in large],
        "Large file, outlined": [use("Read", file_path=str(path)) for path in large],
    }
    with (
        fresh(root, installed=False) as none,
        fresh(root, installed=True) as idle,
        fresh(root, installed=True) as ours,
    ):
        for project in (none, idle):
            replace_server(project, "")
        ours.cli("index")
        print(
            "\n| Read | No hook | A hook that does nothing adds | llmcache adds | Ratio |\n"
            + "| --- " * 5
            + "|"
        )
        for name, script in reads.items():
            times = {project: [] for project in (none, idle, ours)}
            for _ in range(rounds):
                for project, found in times.items():
                    found += times_after_reads(program, project, script)
            base, nothing, llmcache = map(trimmed_mean, times.values())
            added = f"{nothing - base:.1f} ms | {llmcache - base:.1f} ms"
            print(
                f"| {name} | {base:.1f} ms | {added} | {(llmcache - base) / (nothing - base):.2f} |",
                flush=True,
            )


def times_after_reads(program, project, script):
    """Milliseconds from the end of each Read to the end of its hooks, by the client's own debug log."""
    log = project.home / "debug.log"
    log.unlink(missing_ok=True)
    run_claude(program, project, script, options=["--debug-file", str(log)])
    pairs = re.findall(
        r"(?ms)^(\S+) [^\n]*tool_dispatch_end.*?^(\S+) [^\n]*tool\.call settled", log.read_text()
    )
    assert len(pairs) == len(script), "this version of the client logs differently"
    return [(datetime.fromisoformat(b) - datetime.fromisoformat(a)).total_seconds() * 1000 for a, b in pairs]


def trimmed_mean(values):
    """The log counts whole milliseconds, which only a mean sees through. The slowest 5% are left out."""
    return statistics.mean(sorted(values)[: -len(values) // 20])


def sequences(program, root, count):
    """Random calls on one file. The check knows only which of its lines were in the results."""
    text = large_source()
    body = {line.strip() for line in text.split("\n") if "this is step" in line}
    unreachable = overwritten = writes = 0
    Project(root, root.parent)
    with fresh(root, installed=True) as project:
        for seed in range(count):
            choice = random.Random(seed)
            project.write({"big.py": text})
            read, write = use("Read", file_path="big.py"), use("Write", file_path="big.py", content=text)
            steps = [read, write, use("understand_file", path="big.py")]
            steps += [use("Read", file_path="big.py", offset=first, limit=300) for first in (1, 250, 500)]
            steps += [
                use("Edit", file_path="big.py", old_string="(value)", new_string="(value )", replace_all=True)
            ]
            script = [read, *choice.choices(steps, k=6), read]
            seen = set()
            for call, result in zip(script, run_claude(program, project, script).results(), strict=True):
                if call is write:
                    writes += 1
                    overwritten += not result.startswith("ERROR") and not seen >= body
                seen.update(line.partition("\t")[2].strip() for line in result.split("\n"))
            unreachable += not seen >= body
    print(
        f"\nOf {count} random sequences, with {writes} Writes: the text was out of reach in {unreachable}, ",
        end="",
    )
    print(f"and an unseen body was overwritten in {overwritten}.")


if __name__ == "__main__":
    main()
