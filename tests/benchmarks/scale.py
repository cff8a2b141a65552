"""Every command, tool and request on a small project, on Django, and on a mixed tree ten times its size."""

import random
import statistics
import subprocess
import sys
import time
from collections import defaultdict

from tests.benchmarks import corpora
from tests.benchmarks.measuring import (
    duration,
    family,
    megabytes,
    print_table,
    project_of,
    scratch,
    seconds,
)
from tests.support.project import LLMCACHE, eventually

SAMPLE = 40


def main():
    arguments = corpora.arguments(__doc__).parse_args()
    cache = arguments.cache
    trees = {
        "Small": corpora.from_pypi(cache, "click==8.1.8"),
        "Django": corpora.from_pypi(cache, "django==5.2.7"),
        "Large": corpora.large_tree(cache),
    }
    columns = []
    with scratch() as folder:
        for name, tree in trees.items():
            with project_of(tree, folder / name) as project:
                columns.append(measure(project))
    print_table(["", *trees], [[row, *(column[row] for column in columns)] for row in columns[0]])


def measure(project):
    time.sleep(2)  # until then, no stat is trusted
    started = time.perf_counter()
    index = project.json("index")
    row = {"Cold index": duration(time.perf_counter() - started)}
    row["Source"] = f"{index['files']:,} files, {index['bytes'] / 1e6:.1f} MB"
    row["Store"] = f"{project.json('status')['store_bytes'] / 1e6:.1f} MB"
    sample = choose_symbols(project)
    with project.bridge().initialize_mcp() as agent, Editor(project, sample) as editor:
        wait_for_calm(project)
        row |= tools(project, agent, sample)
        row |= editor.requests()
        row |= commands(project, sample)
        pid = project.daemon_pid()
        eventually(lambda: len(family(pid)) == 1, seconds=120)
        time.sleep(61)  # the daemon frees what is unused once a minute
        row["Idle memory, an agent and an editor connected"] = f"{megabytes(pid):.0f} MB"
        row["... of which files that it maps, such as the store"] = (
            f"{family(pid)[0].memory_info().shared / 1e6:.0f} MB"
        )
    return row | restart(project, sample[0][0])


def choose_symbols(project):
    """(path, symbol) of a function in each of some Python files, of similar size in every tree."""
    paths = [path for path in sorted(project.root.rglob("*.py")) if 4000 < path.stat().st_size < 40_000]
    sample = []
    for path in random.Random(1).sample(paths, min(SAMPLE, len(paths))):
        shown = project.json("show", path)
        functions = [each for each in shown["outline"]["symbols"] if each["kind"] in ("function", "method")]
        if functions:
            sample.append((shown["path"], max(functions, key=lambda each: len(each["name"]))))
    return sample


def wait_for_calm(project):
    (daemon, *_) = family(project.daemon_pid())
    eventually(lambda: daemon.cpu_percent(interval=1) < 2, seconds=120)


def p50(function, items):
    return duration(statistics.median(seconds(function, *item) for item in items))


def tools(project, agent, sample):
    def tool(name, **makers):
        def call(path, symbol):
            reply = agent.text(name, **{key: make(path, symbol) for key, make in makers.items()})
            assert not reply.startswith("ERROR"), reply

        return p50(call, sample)

    def path(path, _):
        return path

    def name(_, symbol):
        return symbol["qualified"]

    def words(_, symbol):
        return symbol["name"].replace("_", " ")

    def question(path, symbol):
        return f"What does {symbol['qualified']} in {path} return?"

    def always(text):
        return lambda *_: text

    def read(path, _):
        """The first Read in a conversation, which gets an outline if the file is large."""
        event = {"event": "PostToolUse", "tool_name": "Read", "result": "text"}
        agent.text("hook", conversation=path, call=path, path=path, first_line="1", lines="2000", **event)

    def grep(_, symbol):
        corpora.run("rg", "-n", symbol["name"], ".", cwd=project.root)

    return {
        "The Read hook": p50(read, sample),
        "`understand_file`": tool("understand_file", path=path),
        "`get_file_detail`, with its callers": tool("get_file_detail", path=path, symbol=name),
        "`get_file_detail`, no path": tool("get_file_detail", symbol=name),
        "`understand_package`, a folder": tool(
            "understand_package", path=lambda path, _: path.rpartition("/")[0]
        ),
        "`understand_package`, the root": tool("understand_package", path=always(".")),
        "`search_code`, a name's words": tool("search_code", query=words),
        "`rg`, that name": p50(grep, sample),
        "`find_references`": tool("find_references", path=path, symbol=name),
        "`save_summaries`": tool("save_summaries", path=path, summary=always("Does one job well.")),
        "`list_summaries`": tool("list_summaries"),
        "`remember_answer`": tool(
            "remember_answer", question=question, answer=always("A value."), sources=lambda path, _: [path]
        ),
        "`recall_answer`": tool("recall_answer", question=question),
    }


def commands(project, sample):
    def runs(path, name):
        queries = [["show", path], ["search", name], ["refs", name, path], ["summaries"], ["index"]]
        others = [["status"], ["stats"], ["gc", "--dry-run"], ["install", "--dry-run"], ["team", "status"]]
        return {"floor": [sys.executable, "-c", "pass"]} | {w[0]: [LLMCACHE, *w] for w in queries + others}

    options = {"cwd": project.root, "env": project.environment, "stdout": subprocess.DEVNULL, "check": True}
    times = defaultdict(list)
    for path, symbol in sample:
        for key, command in runs(path, symbol["qualified"]).items():
            times[key].append(seconds(subprocess.run, command, **options))
    medians = {key: statistics.median(taken) for key, taken in times.items()}
    floor = medians.pop("floor")
    return {
        f"`llmcache {key}` (÷ `python -c pass`)": f"{duration(t)} ({t / floor:.1f}×)"
        for key, t in medians.items()
    }


def restart(project, path):
    project.cli("stop")
    first = seconds(project.cli, "show", path)
    again = seconds(project.cli, "search", "parse the header")
    return {
        "After a restart: first outline; then first search": f"{duration(first)}; {duration(again)}",
        "After a restart: files parsed again": project.json("status")["parsed_files"],
    }


class Editor:
    def __init__(self, project, sample):
        self._client, self._places = project.bridge("lsp"), []
        self._client.request(
            "initialize", {"processId": None, "rootUri": project.root.as_uri(), "capabilities": {}}
        )
        self._client.notify("initialized", {})
        for path, symbol in sample:
            document = {"uri": (project.root / path).as_uri()}
            opened = document | {
                "languageId": "python",
                "version": 1,
                "text": (project.root / path).read_text(),
            }
            self._client.notify("textDocument/didOpen", {"textDocument": opened})
            position = {"line": symbol["name_line"] - 1, "character": symbol["name_column"]}
            self._places.append({"textDocument": document, "position": position, "query": symbol["name"]})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.__exit__()

    def requests(self):
        methods = [
            "textDocument/hover",
            "textDocument/codeLens",
            "textDocument/documentSymbol",
            "workspace/symbol",
            "llmcache/search",
        ]
        return {
            f"`{method}`": p50(self._ask, [(method, place) for place in self._places]) for method in methods
        }

    def _ask(self, method, place):
        keys = ["textDocument", "position"] if method.startswith("textDocument/") else ["query"]
        reply = self._client.request(method, {key: place[key] for key in keys})
        assert "error" not in reply, reply


if __name__ == "__main__":
    main()
