"""Asks llmcache what a judge was asked, as an editor, an agent and the command line do, and counts."""

import re
import subprocess
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from operator import itemgetter

from llmcache.cli.asking import ask
from llmcache.errors import LlmcacheError
from tests.benchmarks import corpora, measuring
from tests.support.editor import Editor
from tests.support.project import Project

REFERENCED_CALLS, METHODS = 150, 150
place = itemgetter("path", "line")
position = itemgetter("path", "line", "column")


@dataclass
class Score:
    counts: Counter = field(default_factory=Counter)
    seconds: defaultdict = field(default_factory=lambda: defaultdict(list))
    faults: list = field(default_factory=list)

    def __add__(self, other):
        seconds = {key: self.seconds[key] + other.seconds[key] for key in {*self.seconds, *other.seconds}}
        return Score(self.counts + other.counts, defaultdict(list, seconds))


def measure(clone, calls, methods, chance):
    inside = [call for call in calls if call["targets"]]
    referenced = chance.sample(inside, min(REFERENCED_CALLS, len(inside)))
    with measuring.scratch() as home:
        corpora.run("git", "-c", "advice.detachedHead=false", "clone", "-q", "--shared", clone, home / "work")
        with Project(home / "work", home, git=False) as project:
            scorer = Scorer(project)
            project.cli("index")
            scorer.hovers(calls)
            # Or a first request for references would gain from what the hovers left in memory.
            project.cli("stop")
            project.cli("index")
            scorer.time_references(referenced)
            for call in referenced:
                scorer.look_for_call(call)
            for method in chance.sample(methods, min(METHODS, len(methods))):
                scorer.look_for_implementations(method)
    return scorer.score


class Scorer:
    def __init__(self, project):
        self.project, self.root, self.score = project, project.root, Score()
        self.text = cache(lambda path: (self.root / path).read_text(errors="replace"))
        self.ask = cache(self._ask)

    def hovers(self, calls):
        with Editor(self.project.bridge("lsp"), self.root).initialize() as editor:
            for path, own in groupby(calls, itemgetter("path")):
                # With no pause, so that each file's first hover includes opening it.
                editor.open(path, self.text(path), language="")
                for call in own:
                    character = len(self.line(*place(call))[: call["column"]].encode("utf-16-le")) // 2
                    started = time.perf_counter()
                    shown = editor.hover_at(path, call["line"] - 1, character)
                    self.score.seconds["hover"].append(time.perf_counter() - started)
                    self.count_hover(call, shown["contents"]["value"] if shown else "")
                editor.peer.notify("textDocument/didClose", {"textDocument": {"uri": editor.uri(path)}})

    def count_hover(self, call, shown):
        spans = re.findall(r"`([^`\n]+):(\d+)`", shown)
        named = next(((path, int(line)) for path, line in spans if (self.root / path).is_file()), None)
        right, sure = named in map(place, call["targets"]), not re.match(r"\W*Probably", shown)
        facts = {"named": bool(named), "right": right}
        self.score.counts.update(facts | {f"surely {key}": value and sure for key, value in facts.items()})
        self.score.counts["inside"] += bool(call["targets"])
        if named and not right:
            self.fault("wrong" if sure else "wrong (Probably)", call, call["targets"], named)
        elif call["targets"] and not named:
            self.fault("missed", call, call["targets"])

    def time_references(self, calls):
        definitions = dict.fromkeys(each for call in calls for each in self.definitions(call)[:1])
        with self.project.bridge().initialize_mcp() as agent:
            for path, qualified, name in definitions:
                for attempt in ("first", "again"):
                    taken = measuring.seconds(agent.text, "find_references", symbol=qualified, path=path)
                    self.score.seconds[attempt].append(taken)
                search = ["rg", "-nw", "--fixed-strings", "--", name, "."]
                taken = measuring.seconds(subprocess.run, search, cwd=self.root, capture_output=True)
                self.score.seconds["rg"].append(taken)

    def look_for_call(self, call):
        listed = [each for each in self.references(call) if position(each) == position(call)]
        certain = any(each["certain"] for each in listed)
        self.score.counts.update({"looked for": 1, "listed": bool(listed), "certain": certain})
        if not listed:
            self.fault("not listed" if self.definitions(call) else "no definition", call, call["targets"])

    def look_for_implementations(self, method):
        references = self.references({"name": method["name"], "targets": [method]})
        listed = {place(each) for each in references if each["role"] == "override"}
        for each in method["implementations"]:
            found = any((each["path"], line) in listed for line in [each["line"], *each.get("overloads", [])])
            self.score.counts.update({"overrides": 1, "overrides listed": found})
            if not found:
                self.fault("implementation not listed", each | {"name": method["name"]}, [method])

    def references(self, call):
        for path, qualified, _ in self.definitions(call):
            yield from self.ask("find_references", symbol=qualified, path=path).get("references", [])

    def definitions(self, call):
        """The path, qualified name and name that llmcache has for each of a call's targets."""
        found = []
        for path, line in map(place, call["targets"]):
            symbols = self.ask("understand_package", path=path).get("outline", {}).get("symbols", [])
            on_line = [symbol for symbol in symbols if symbol["name_line"] == line]
            # Several names may share a line, and a call may use an alias.
            for symbol in ([each for each in on_line if each["name"] == call["name"]] or on_line)[:1]:
                found.append((path, symbol["qualified"], symbol["name"]))
        return found

    def _ask(self, method, **params):
        """What the command line prints with `--json`. A refusal is an empty answer."""
        with suppress(LlmcacheError):
            return ask(method, params, folder=str(self.root), data=True)["data"] or {}
        return {}

    def line(self, path, line):
        return self.text(path).split("\n")[line - 1]

    def fault(self, kind, use, targets, named=None):
        def quoted(path, line):
            return f"{path}:{line}: {self.line(path, line).strip()[:160]}"

        lines = [f"{kind} `{use['name']}` {quoted(*place(use))}"]
        lines.append(f"judge: {quoted(*place(targets[0])) if targets else 'outside the repository'}")
        lines += [f"named: {quoted(*named)}"] if named else []
        self.score.faults.append("\n    ".join(lines))
