"""Indexing, outlines and start-up, beside codegraph."""

import random
import shutil
import statistics
import subprocess
import time

from tests.benchmarks import corpora
from tests.benchmarks.measuring import (
    cpu_seconds,
    duration,
    family,
    median_seconds,
    megabytes,
    print_table,
    project_of,
    scratch,
    seconds,
)
from tests.support.project import Peer, eventually

CODEGRAPH = "@colbymchenry/codegraph@1.6.1"
QUIET = {
    "CODEGRAPH_TELEMETRY": "0",
    "CODEGRAPH_NO_UPDATE_CHECK": "1",
    # Its daemon then leaves soon after the benchmark's last client.
    "CODEGRAPH_DAEMON_IDLE_TIMEOUT_MS": "2000",
}


class Ours:
    def __init__(self, corpus, folder):
        self.project = project_of(corpus, folder)
        self.root = self.project.root

    def reset(self):
        self.project.cli("stop")
        shutil.rmtree(self.project.state, ignore_errors=True)

    def index(self):
        self.project.cli("index")

    index_again = index

    def connect(self):
        return self.project.bridge().initialize_mcp()

    def outline(self, client, path):
        return client.text("understand_file", path=path)


class Codegraph:
    def __init__(self, corpus, folder, program):
        project = project_of(corpus, folder)
        self.root, self._program, self._environment = project.root, program, project.environment | QUIET

    def reset(self):
        shutil.rmtree(self.root / ".codegraph", ignore_errors=True)

    def index(self, command="init"):
        corpora.run(self._program, command, self.root, env=self._environment, stdin=subprocess.DEVNULL)

    def index_again(self):
        self.index("sync")

    def connect(self):
        return Peer([self._program, "serve", "--mcp"], self.root, self._environment).initialize_mcp()

    def outline(self, client, path):
        return client.text("codegraph_node", file=path, symbolsOnly=True)


def main():
    parser = corpora.arguments(__doc__)
    parser.add_argument("--runs", type=int, default=9)
    arguments = parser.parse_args()
    django = corpora.from_pypi(arguments.cache, "django==5.2.7")
    typescript = corpora.from_npm(arguments.cache, "effect@3.10.0") / "package/src"
    program = install_codegraph(arguments.cache)
    with scratch() as folder:
        tools = Ours(typescript, folder / "a"), Codegraph(typescript, folder / "b", program)
        with tools[0].project:
            rows = [compared("Cold index, effect (TypeScript)", cold_index(tools, arguments.runs))]
        tools = Ours(django, folder / "c"), Codegraph(django, folder / "d", program)
        with tools[0].project:
            rows.insert(0, compared("Cold index, Django", cold_index(tools, arguments.runs)))
            rows += warm_rows(tools)
    print_table(["", "llmcache", "codegraph", "Ratio"], rows)


def install_codegraph(cache):
    """The platform package's own launcher, which starts sooner than the one that npm links."""
    folder = corpora.fetched(
        cache / "codegraph",
        lambda into: corpora.run("npm", "i", "--ignore-scripts", "--prefix", into, CODEGRAPH),
    )
    return next(folder.glob("node_modules/@colbymchenry/codegraph-*/bin/codegraph"))


def cold_index(tools, runs):
    times = [[], []]
    for _ in range(runs):
        # Ours goes last, so that what it does after answering is not charged to the peer.
        for tool in tools:
            tool.reset()
        for tool, taken in reversed(list(zip(tools, times, strict=True))):
            taken.append(seconds(tool.index))
    return map(statistics.median, times)


def warm_rows(tools):
    ours = tools[0]
    time.sleep(3)
    rows = [compared("Index again, nothing changed", [median_seconds(7, tool.index_again) for tool in tools])]
    rows.append(compared("Spawn to `tools/list`, daemon warm", map(start_up, tools)))

    sizes = {
        str(path.relative_to(ours.root)): len(text)
        for path in sorted(ours.root.rglob("*.py"))
        if (text := path.read_text()).count("\n") >= 100
    }
    sample = random.Random(1).sample(sorted(sizes), 100)
    latency, share, stale = [], [], []
    for tool in tools:
        with tool.connect() as client:
            tool.outline(client, "django/__init__.py")
            time.sleep(2)
            latency.append(statistics.median(seconds(tool.outline, client, path) for path in sample))
            share.append(statistics.median(len(tool.outline(client, path)) / sizes[path] for path in sizes))
            stale.append(sum(is_stale_after_edit(tool, client, path) for path in sample[:20]))
    rows.append(compared("Outline p50, first request for each of 100 files", latency))
    rows.append(["Outline ÷ file, median characters", *(f"{each:.1%}" for each in share), ""])
    rows.append(["Stale answers straight after 20 edits", *stale, ""])
    rows.append(idle_row(ours, "Idle daemon after all that"))
    with ours.connect() as client:
        outline, hover = outline_and_hover(ours, client, sample)
    rows.append(["Hover p50; outline p50, asked in turn", f"{duration(hover)}; {duration(outline)}", "", ""])
    return [*rows, idle_row(ours, "Idle daemon after serving an editor too")]


def start_up(tool):
    with tool.connect() as keeps_it_warm:
        tool.outline(keeps_it_warm, "django/__init__.py")
        time.sleep(2)
        return statistics.median(spawn_to_tools(tool) for _ in range(15))


def spawn_to_tools(tool):
    started = time.perf_counter()
    with tool.connect() as client:
        assert client.request("tools/list", {})["result"]["tools"]
        return time.perf_counter() - started


def outline_and_hover(ours, agent, sample):
    """Each after a pause, as when a hand moves to the mouse."""
    outlines, hovers = [], []
    with ours.project.bridge("lsp") as client:
        client.request("initialize", {"processId": None, "rootUri": ours.root.as_uri(), "capabilities": {}})
        client.notify("initialized", {})
        for path in sample:
            symbols = ours.project.json("show", path)["outline"]["symbols"]
            if not symbols:
                continue
            document = {"uri": (ours.root / path).as_uri()}
            opened = document | {"languageId": "python", "version": 1, "text": (ours.root / path).read_text()}
            client.notify("textDocument/didOpen", {"textDocument": opened})
            position = {"line": symbols[-1]["name_line"] - 1, "character": symbols[-1]["name_column"]}
            time.sleep(0.1)
            outlines.append(seconds(ours.outline, agent, path))
            time.sleep(0.1)
            started = time.perf_counter()
            reply = client.request("textDocument/hover", {"textDocument": document, "position": position})
            hovers.append(time.perf_counter() - started)
            assert reply["result"], path
            client.notify("textDocument/didClose", {"textDocument": document})
    return statistics.median(outlines), statistics.median(hovers)


def is_stale_after_edit(tool, client, path):
    with (tool.root / path).open("a") as file:
        file.write("\n\ndef added_a_moment_ago():\n    pass\n")
    return "added_a_moment_ago" not in tool.outline(client, path)


def idle_row(ours, label):
    """Over a minute, in which the workers leave and the daemon tidies up once."""
    with ours.connect():
        pid = ours.project.daemon_pid()
        eventually(lambda: len(family(pid)) == 1, seconds=120)
        before = cpu_seconds(pid)
        time.sleep(60)
        return [
            label,
            f"{megabytes(pid):.0f} MB; {cpu_seconds(pid) - before:.2f} s of CPU in a minute",
            "",
            "",
        ]


def compared(label, times):
    ours, theirs = times
    return [label, duration(ours), duration(theirs), f"{theirs / ours:.1f}×"]


if __name__ == "__main__":
    main()
