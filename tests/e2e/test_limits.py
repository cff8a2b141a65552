"""The rows of docs/limits.md, just under and past each, in processes held to 2 GB and a minute of CPU.

Limits that take long to reach, such as timeouts, or that a feature's own tests reach, are not here.
"""

import re
import resource
import subprocess
import sys
from contextlib import closing
from datetime import date, timedelta

import httpx2
import pytest

from llmcache.answers import Cache
from llmcache.features.reading.outline import REPLY_LIMIT
from llmcache.features.savings.ledger import add_to_ledger
from llmcache.store.blobs import Store
from llmcache.workspace.source import MAX_FILE_BYTES
from tests.support.editor import Editor
from tests.support.model_api import ModelApi, module
from tests.support.project import LLMCACHE, Project, eventually
from tests.support.upstreams import MESSAGES, Upstream, serving

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces caps on memory")

MEMORY_BYTES, CPU_SECONDS = 2 << 30, 60
DEFINITION = "def function_{0}(a, b):\n    return shared(a) + {0}\n"
METHOD = "class C{0}:\n    def run(self, other):\n        other.run(self.run())\n"
SUBCLASS = "class C{1}(C{0}):\n    def go(self): self.run()\n"


def repeated(template, times):
    """`{0}` counts from 0, and `{1}` from 1."""
    return "".join(template.format(number, number + 1) for number in range(times))


def filled(template, size):
    return repeated(template, size // len(template.format(99_999)))


def nested(depth):
    return "".join(f"{' ' * level}def f{level}():\n" for level in range(depth)) + " " * depth + "pass\n"


def numbered_files(name, template, times):
    return {name.format(number): template.format(number, number + 1) for number in range(times)}


def write(project, files):
    project.write({name: text.encode() for name, text in files.items()})


def cases(**rows):
    return pytest.mark.parametrize("case", rows.values(), ids=rows)


@pytest.fixture(scope="module")
def capped_home(tmp_path_factory):
    with Project(tmp_path_factory.mktemp("empty"), tmp_path_factory.mktemp("home")) as keeper:
        # Address space gets more, as the stores' maps and each watcher's stacks reserve what they never use.
        caps = f"ulimit -d {MEMORY_BYTES >> 10} -v {4 * MEMORY_BYTES >> 10} -t {CPU_SECONDS}"
        command = ["bash", "-c", f'{caps} && exec "$0" watch --detach', LLMCACHE]
        subprocess.run(command, cwd=keeper.root, env=keeper.environment, check=True)
        pid = keeper.daemon_pid()
        yield keeper.home
        # A daemon that hit a cap would have been replaced by one that has none.
        assert keeper.daemon_pid() == pid


@pytest.fixture
def capped(tmp_path, capped_home):
    return Project(tmp_path / "capped", capped_home)


@pytest.fixture
def client(capped):
    with capped.bridge().initialize_mcp() as connected:
        yield connected


@cases(
    largest=("a.py", lambda: filled(DEFINITION, MAX_FILE_BYTES), "Reply limit reached"),
    too_large=("a.py", lambda: "#" * (MAX_FILE_BYTES + 1), "over the limit of 4 MB"),
    longest_line=("a.js", lambda: "f(1,[2]);" * 220_000, "No definitions"),
    too_long_a_line=("a.js", lambda: "f(1,[2]);" * 230_000, "a line of more than 2,000,000"),
    deepest=("a.c", lambda: f"int a = {'(' * 3900}1{')' * 3900};", "L1-1 a"),
    too_deep=("a.c", lambda: f"int a = {'(' * 50_000}1{')' * 50_000};", "nests more than 4,000"),
    most_indents=("a.py", lambda: nested(399), "L1-400 f0"),
    too_many_indents=("a.py", lambda: nested(2000), "more than 400 levels"),
    comments=("a.py", lambda: "def f():\n" + "    # remark\n" * 20_000 + "    pass\n", "L1-20002 f"),
    errors=("a.ts", lambda: filled("class A{0} {{ f( {{ <T>(\n", 300_000), "Parsing failed at lines 1-"),
    headings=("a.md", lambda: filled("# Title {0}\n", MAX_FILE_BYTES // 8), "Reply limit reached"),
    name=("a.md", lambda: "# " + "word " * 100_000, "L1-1 # word"),
    signature=("a.py", lambda: f"def f({repeated('a{0}, ', 50_000)}):\n    pass\n", "…"),
    doc=("a.py", lambda: f'def f():\n    """{"word " * 200_000}"""\n', "…"),
)
def test_a_file_is_served_or_refused(capped, client, case):
    name, text, expected = case
    write(capped, {name: text()})
    reply = client.text("understand_file", path=name)
    assert expected in reply
    assert "failed on it" not in reply
    assert len(reply) < REPLY_LIMIT + 1000


def remember(question="What does shared do in a.py?", answer="Nothing.", sources=("a.py",)):
    return "remember_answer", {"question": question, "answer": answer, "sources": sources}


@cases(
    longest_query=("search_code", {"query": "a.shared::" * 2000}, "def shared("),
    too_long_a_query=("search_code", {"query": "shared " * 10**6}, "Only the query's first and last"),
    many_words=("search_code", {"query": "shared shared " + repeated("w{0} ", 3000)}, "return shared(a)"),
    longest_name=("find_references", {"symbol": "a." * 250}, "not found"),
    too_long_a_name=("find_references", {"symbol": "x" * 10**7}, "at most 500 characters"),
    many_uses=("find_references", {"symbol": "shared"}, "Certain (5,000 in 1 file)"),
    most_names=("get_file_detail", {"symbol": repeated("function_{0},", 20)}, "def function_19("),
    too_many_names=("get_file_detail", {"symbol": "a," * 5_000_000}, "at most 20 names"),
    longest_names=("get_file_detail", {"symbol": "<" * 2000 + ">" * 2000}, "not found"),
    longest_path=("understand_file", {"path": "./" * 2040 + "a.py:9999"}, "function_4999"),
    too_long_a_path=("understand_file", {"path": "a/" * 5_000_000}, "it is not a path"),
    largest_answer=(*remember("How does shared " + "a " * 490, "y" * 8000, ["a.py"] * 50), "Stored"),
    too_long_a_question=(*remember(question="x" * 10**7), "1 to 1,000 characters"),
    too_long_an_answer=(*remember(answer="y" * 8001), "1 to 8,000"),
    too_many_sources=(*remember(sources=["a.py"] * 10**5), "at most 50 sources"),
    too_long_a_source=(*remember(sources=[" 1" * 10**6]), "Not stored"),
    too_long_to_recall=("recall_answer", {"question": "x" * 10**7}, "No remembered answer"),
    longest_summary=("save_summaries", {"path": "a.py", "summary": "x" * 400}, "Saved"),
    too_long_a_summary=("save_summaries", {"path": "a.py", "summary": "x" * 10**7}, "1 to 400"),
)
def test_a_request_gets_a_bounded_reply(capped, client, case):
    tool, arguments, expected = case
    write(capped, {"a.py": "def shared(a): ...\n" + repeated(DEFINITION, 5000)})
    capped.cli("index")
    client.text("understand_file", path="a.py")
    reply = client.text(tool, **arguments)
    assert expected in reply
    assert len(reply) < 10_000


NAMESAKES = numbered_files("m{0}.py", "def run(): return {0}\n", 300)
HEIRS = {"a.py": "class C0:\n    def run(self): ...\n" + repeated(SUBCLASS, 1000)}
USERS = {"a.py": "def run(): ...\n"} | numbered_files("m{0}.py", "from a import run\nrun({0})\n", 50)
# Each star import leads to all the others.
STARS = {"a.py": "def run(): ...\n"} | numbered_files(
    "m{0}.py", repeated("from m{0} import *\n", 35) + "run()", 35
)


@cases(
    candidates=(NAMESAKES, "get_file_detail", {"symbol": "run"}, "and 275 more.", 1000),
    files_found=(NAMESAKES, "search_code", {"query": "run", "limit": 10**9}, "300 files", 2000),
    map=(NAMESAKES, "understand_package", {"path": "."}, "Not described", 6000),
    large_class=(
        {"a.py": "class K:\n" + repeated("    def m{0}(self): ...\n", 20_000)},
        *("get_file_detail", {"symbol": "K"}, "here are its members", REPLY_LIMIT + 1000),
    ),
    long_function=(
        {"a.py": "def f():\n" + repeated("    x = {0}\n", 20_000)},
        *("get_file_detail", {"symbol": "f"}, "Reply limit reached", REPLY_LIMIT + 1000),
    ),
    long_match=(
        {"a.py": f"def f():\n    g('{'a ' * 10**5}needle')\n"},
        "search_code",
        {"query": "needle"},
        "…",
        440,
    ),
    long_use=({"a.js": "function f(){}" + "f(1);" * 20_000}, "find_references", {"symbol": "f"}, "…", 9000),
    base_classes=(HEIRS, "find_references", {"symbol": "C0.run"}, "Certain (39 in", 9000),
    import_cycles=(STARS, "find_references", {"symbol": "run"}, "Same name only", 9000),
    methods=(
        {"a.py": repeated(METHOD, 5000)},
        "find_references",
        {"symbol": "C5.run"},
        "Certain (1 in",
        9000,
    ),
    overloads=(
        {"a.py": "def f(a):\n    f(a)\n" * 15_000},
        "get_file_detail",
        {"symbol": "f"},
        "more definitions",
        45_000,
    ),
    callers=(USERS, "get_file_detail", {"symbol": "run"}, "Not listed: 44 more files", 1000),
    most_uses=(
        {"a.py": "def run(): ...\n"}
        | numbered_files("m{0}.py", "from a import run\n" + "run()\n" * 10_000, 9),
        *("find_references", {"symbol": "run"}, "Incomplete. Not examined: ", 9000),
    ),
)
def test_a_crowded_workspace_gets_a_bounded_reply(capped, client, case):
    files, tool, arguments, expected, longest = case
    write(capped, files)
    capped.cli("index")
    reply = client.text(tool, **arguments)
    assert expected in reply
    assert len(reply) <= longest


@cases(
    extends_itself=("tsconfig.json", '{"extends": [' + '"./tsconfig",' * 100 + "]}"),
    open_comments=("package.json", '{"name": "a"' + " /*" * 200_000),
    open_string=("package.json", '{"name": "a' + '\\"' * 200_000),
)
def test_an_awkward_manifest_holds_nothing_up(capped, client, case):
    name, text = case
    write(
        capped,
        {name: text, "a.ts": "export function run() {}", "b.ts": 'import {run} from "./a"; import "c"'},
    )
    assert "Certain (1 in 1 file)" in client.text("find_references", symbol="run")


def test_a_pattern_with_many_stars_is_matched(capped, client):
    write(capped, {".llmcacheignore": "*a" * 40 + "b", "a" * 100 + ".py": "def run(): ..."})
    assert "L1-1 run" in client.text("search_code", query="run")


def test_a_message_past_the_limit_fails_and_the_next_is_answered(capped, client):
    write(capped, {"a.py": "def survivor(): ...\n"})
    assert "Only the query's first" in client.text("search_code", query="survivor " * (7 << 20))
    arguments = {"query": "x" * (65 << 20)}
    assert "error" in client.request("tools/call", {"name": "search_code", "arguments": arguments})
    assert "L1-1 survivor" in client.text("search_code", query="survivor")


def test_an_editors_lists_are_cut(capped):
    write(capped, NAMESAKES | {"a.py": repeated(DEFINITION, 6000)})
    with Editor(capped.bridge("lsp"), capped.root).initialize() as editor:
        assert len(editor.open("a.py").about("documentSymbol", "a.py")) == 5000
        assert len(editor.ask("workspace/symbol", {"query": "fn"})) == 100
        assert editor.ask("workspace/symbol", {"query": "n" * 10**7}) == []
        assert (
            len({place["path"] for place in editor.ask("llmcache/search", {"query": "run"})["places"]}) == 15
        )
        editor.change("a.py", filled("# {0:99}\n", MAX_FILE_BYTES - 20) + "def f(): ...\n")
        assert len(editor.about("documentSymbol", "a.py")) == 1
        editor.change("a.py", "def f(): ...\n#".ljust(MAX_FILE_BYTES * 10))
        assert editor.about("documentSymbol", "a.py") == []


@cases(
    one_long_definition=({"a.py": module("long", lines=20_000)}, ".", 2, 1),
    many_definitions=({"a.py": module(*repeated("many_{0} ", 900).split(), lines=1)}, ".", 5, 900),
    nesting=({"a.py": nested(50) + (" " * 50 + "pass\n") * 3}, ".", 1, 6),
    folder=(numbered_files("p/m{0}.py", module("member_{0}"), 60), "p", 41, 40),
)
def test_what_is_sent_for_summaries_is_bounded(capped, client, case):
    files, path, calls, definitions = case
    write(capped, files)
    with ModelApi() as api:
        capped.cli("summaries", "on", environment=api.environment)
        if path == ".":
            capped.cli("index")
        else:
            eventually(lambda: "~Purpose" in client.text("understand_package", path=path).partition("\n")[0])
        capped.cli("summaries", "off")
    assert (len(api.requests), sum(len(each.wanted) for each in api.requests)) == (calls, definitions)
    assert all(len(each.text) < 125_000 and len(each.wanted) <= 200 for each in api.requests)


@cases(small=(3, 25), large=(3000, 3))
def test_a_summarize_prompt_names_a_batch(capped, client, case):
    lines, named = case
    write(capped, numbered_files("m{0}.py", module("step_{0}", lines=lines), 30))
    prompt = client.request("prompts/get", {"name": "summarize", "arguments": {}})["result"]
    text = prompt["messages"][0]["content"]["text"]
    assert text.count('{"path"') == named
    assert f"next of {30 - named} more" in text


def test_stats_shows_the_last_days_of_a_long_ledger(capped):
    days = [date(2020, 1, 1) + timedelta(number) for number in range(120)]
    with closing(Store(capped.state / "db/data", durable=True)) as store:
        for day in days:
            add_to_ledger(store, [(("line", "replies", "tokens"), -1)], day)
    assert days[0].isoformat() in capped.json("stats")["days"]
    rows = re.findall(r"(?m)^\d{4}-\d\d-\d\d ", capped.cli("stats", "--detail"))
    assert len(rows) == 31
    assert len(set(re.findall(r"\d{4}-\d\d-\d\d(?=:)", capped.cli("stats", "--html", "-")))) == 90


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with (
        Upstream() as upstream,
        serving(tmp_path_factory.mktemp("serve"), upstream.url, upstream.url) as running,
    ):
        # Not the address space, as the store is already mapped.
        resource.prlimit(running.process.pid, resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
        resource.prlimit(running.process.pid, resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        yield running


@pytest.mark.parametrize("size", [980, 2_000_000])
@pytest.mark.parametrize("unit", ["a", "\u0301\u0316", "the ", ". ", '"', "hi, ", "it ", "a-", "please "])
def test_a_question_of_any_length_and_shape_matches_itself(server, unit, size):
    question = f"How does Basket {unit * (size // len(unit))}x"
    with Cache(backend=server.url) as cache:
        assert cache.set(question, "So.", session_id=unit, standalone=True).stored
        assert cache.lookup(question, session_id=unit, standalone=True).reason == "exact"


@cases(largest=(16_000_000, None), too_large=(16_000_001, "too_large"))
def test_a_response_is_stored_or_refused(server, case):
    size, reason = case
    with Cache(backend=server.url) as cache:
        assert cache.set("Print the whole of Basket.", "x" * size, exact=True).reason == reason


def test_a_follow_up_is_not_cached_once_its_subject_is_forgotten(server):
    questions = ["How do I reverse a list in Python?", *(f"What about its step {n}?" for n in range(33))]
    with Cache(backend=server.url) as cache:
        reasons = [cache.set(question, "So.", session_id="long").reason for question in questions]
    assert reasons == [None] * 33 + ["context_dependent"]


@cases(
    largest=(MESSAGES, 63, 200),
    too_large=(MESSAGES, 65, 413),
    upload=("/v1/files", 65, 200),
)
def test_a_body_is_passed_on_or_refused(server, case):
    path, megabytes, status = case
    body = {"messages": [{"role": "user", "content": "a " * (megabytes << 19)}]}
    assert httpx2.post(server.url + path, json=body, timeout=CPU_SECONDS).status_code == status
