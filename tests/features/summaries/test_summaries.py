"""Bought summaries, through the real SDK. The tests share a daemon, since the SDK is slow to start."""

import json
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from llmcache_protocol.lsp import SUMMARISE
from tests.support.editor import Editor
from tests.support.model_api import KEY, ModelApi, error, message, module, save, summarise
from tests.support.notebooks import code, notebook
from tests.support.project import LLMCACHE, Project, eventually


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with (
        ModelApi() as api,
        Project(tmp_path_factory.mktemp("empty"), tmp_path_factory.mktemp("home")) as keeper,
    ):
        yield api, keeper.home


@pytest.fixture
def api(shared):
    api = shared[0]
    api.requests.clear()
    api.script.clear()
    api.respond, api.latency, api.most_in_flight = summarise, 0, 0
    yield api
    api.gate.set()


@pytest.fixture
def shop(tmp_path, shared, api):
    project = Project(tmp_path / "shop", shared[1]).configure(summary_wait_seconds=60)
    project.cli("summaries", "on", environment=api.environment)
    yield project
    project.cli("summaries", "off", "--all")


def test_a_summary_is_bought_once_and_shown_everywhere(shop, api):
    shop.write({"pay/tax.py": module("levy", "refund", lines=60), "pay/fee.py": module("charge")})
    outline = shop.cli("show", "pay/tax.py")
    purpose = api.requests[0].file_summary
    assert f"~ marks model-written text): ~{purpose}" in outline
    assert "L1-62 levy(value): ~Does levy after" in outline
    assert shop.cli("show", "pay/tax.py") == outline
    assert len(api.requests) == 1
    assert api.requests[0].model == "claude-haiku-5-5"
    assert KEY in str(api.requests[0].headers)
    assert "tax.py" not in json.dumps(api.requests[0].body)

    listed = shop.cli("summaries")
    assert f"pay/tax.py (current; 1 hit; 2 of 2 definitions; claude-haiku-5-5): ~{purpose}" in listed
    with Editor(shop.bridge("lsp"), shop.root).initialize() as editor:
        assert "Does refund after" in editor.hover("pay/tax.py", "refund(")
    assert shop.cli("search", purpose.split()[1]).startswith("pay/tax.py")

    folder = shop.cli("show", "pay")
    assert len(api.requests) == 3
    assert purpose in api.requests[-1].text
    assert "value +=" not in api.requests[-1].text
    assert api.requests[-1].file_summary in folder.splitlines()[0]
    assert shop.cli("show", "pay") == folder
    assert len(api.requests) == 3


def test_content_seen_before_costs_nothing(shop, api, tmp_path):
    text = module("seen", "before")
    shop.write({"a.py": text}).commit().cli("index")
    shop.git("switch", "-qc", "other")
    shop.write({"a.py": module("other_branch")}).commit().cli("index")
    shop.git("switch", "-q", "main")
    shop.git("mv", "a.py", "b.py")
    shop.write({"crlf.py": text.replace("\n", "\r\n").encode(), "wide.py": text.encode("utf-16")})
    shop.cli("summaries", "on", "--model", "claude-sonnet-5-6")
    assert "No file needs a summary." in shop.cli("index")
    shop.git("worktree", "add", "-q", tmp_path / "tree", "other")
    assert api.requests[1].file_summary in shop.cli("show", "a.py", cwd=tmp_path / "tree")
    assert api.requests[0].file_summary in shop.cli("show", "crlf.py")
    assert len(api.requests) == 2


def test_after_an_edit_only_the_changed_body_is_sent_and_the_old_summary_is_not_shown(shop, api):
    methods = module("kept", "edited", lines=60).replace("\n", "\n    ")
    text = f"import os\n\nclass Till:\n    {methods}"
    shop.write({"a.py": text.encode()}).cli("index")
    shop.cli("summaries", "off")
    shop.write({"a.py": text.replace("step 7 of edited", "changed").encode()})
    outline = shop.cli("show", "a.py")
    assert "~Does Till " in outline
    assert "~Does Till.kept" in outline
    assert "Does Till.edited" not in outline
    assert api.requests[0].file_summary not in outline
    assert "a.py (this version has none; 2 of 3 definitions still current)" in shop.cli("summaries")

    shop.cli("summaries", "on", environment=api.environment)
    shop.cli("index")
    request = api.requests[1]
    assert list(request.wanted.values()) == ["Till.edited"]
    assert "# changed" in request.text
    assert "of kept" not in request.text
    assert "kept: Does Till.kept" in request.text


def test_unsaved_text_keeps_the_summaries_of_unchanged_symbols_and_is_never_sent(shop, api):
    text = module("steady", "typed")
    shop.write({"a.py": text}).cli("index")
    with Editor(shop.bridge("lsp"), shop.root).initialize() as editor:
        editor.open("a.py").change("a.py", "\n\n" + text.replace("step 1 of typed", "unsaved"))
        assert "Does steady" in editor.hover("a.py", "steady(")
        assert "Does typed" not in editor.hover("a.py", "typed(")
    assert len(api.requests) == 1


def test_a_large_file_is_split_at_definitions(shop, api):
    names = [f"part{n}" for n in range(90)]
    shop.write({"big.py": module(*names, lines=60)})
    estimate = shop.json("index", "--dry-run")["summaries"]
    assert not api.requests
    assert shop.json("index")["summaries"]["calls"] == estimate["calls"] == 2
    assert [name for request in api.requests for name in request.wanted.values()] == names
    for request in api.requests:
        assert request.text.count("def part") == request.text.count("return value") == len(request.wanted)
    assert api.requests[1].file_summary in shop.cli("show", "big.py")


def test_a_request_that_is_too_long_is_halved(shop, api):
    too_long = error(400, "prompt is too long: 9000 tokens > 4096 maximum")
    api.respond = lambda request: (too_long if len(request.text) > 9000 else summarise)(request)
    shop.write({"a.py": module(*(f"halved{n}" for n in range(12)), lines=40)}).cli("index")
    assert "current; 0 hits; 12 of 12 definitions" in shop.cli("summaries")


def test_a_slow_call_finishes_in_the_background_and_is_shared_by_all_who_ask(shop, api):
    shop.configure(summary_wait_seconds=0.1).write({"a.py": module("slow"), "twin.py": module("slow")})
    api.gate.clear()
    with ThreadPoolExecutor() as pool:
        outlines = list(pool.map(lambda path: shop.cli("show", path), ["a.py", "twin.py"] * 2))
    assert all("def slow" in outline and "~" not in outline for outline in outlines)
    eventually(lambda: api.requests)
    api.gate.set()
    eventually(lambda: "Purpose" in shop.cli("show", "twin.py"))
    assert len(api.requests) == 1


def test_an_interrupted_index_keeps_what_was_in_flight_and_buys_no_more(shop, api):
    shop.write({f"f{n}.py": module(f"resumed{n}") for n in range(8)})
    api.gate.clear()
    # A shell's background jobs ignore SIGINT, and so would their children.
    options = {"env": shop.environment, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen([LLMCACHE, "index", "-w", "3"], cwd=shop.root, **options) as run:
        eventually(lambda: api.in_flight == 3)
        run.send_signal(signal.SIGINT)
    shop.cli("status")
    api.gate.set()
    eventually(lambda: shop.cli("summaries").startswith("3 of 8 files"))
    assert shop.json("index", "-w", "2")["summaries"]["calls"] == 5
    assert (len(api.requests), api.most_in_flight) == (8, 3)


def test_the_watcher_waits_for_quiet_and_for_git(shop, api):
    shop.configure(summary_quiet_seconds=0.2).write({"old.py": module("untouched"), "a.py": module("first")})
    shop.cli("index", "--dry-run")
    (lock := shop.root / ".git/rebase-merge").mkdir()
    shop.write({"a.py": module("mid_rebase")})
    with pytest.raises(AssertionError):
        eventually(lambda: api.requests, seconds=1)
    shop.write({"a.py": module("watched")})
    shop.cli("index", "--dry-run")
    lock.rmdir()
    eventually(lambda: "Purpose" in shop.cli("summaries", "list", "a.py"))
    assert "watched" in api.sent
    assert "mid_rebase" not in api.sent


def test_a_notebook_is_not_sent_unasked(shop, api):
    shop.configure(summary_quiet_seconds=0).write({"a.ipynb": notebook(code(module("in_a_cell")))})
    for command in (["index"], ["show", "."], ["show", "a.ipynb"]):
        shop.cli(*command)
    shop.write({"a.ipynb": notebook(code(module("in_a_cell", "more"))), "z.py": module("in_a_file")})
    eventually(lambda: "Purpose" in shop.cli("summaries", "list", "z.py"))
    assert "in_a_cell" not in api.sent


def test_only_the_folder_that_is_on_is_sent(shop, api):
    shop.write({f"{name}/a.py": module(f"in_{name.replace('/', '_')}") for name in ("src", "src/hr", "lib")})
    shop.cli("summaries", "off")
    shop.cli("summaries", "on", "src", environment=api.environment)
    shop.cli("summaries", "off", "src/hr")
    for command in (["index"], ["show", "."], ["show", "src"], ["show", "lib/a.py"], ["show", "src/hr/a.py"]):
        shop.cli(*command)
    assert [list(request.wanted.values()) for request in api.requests] == [["in_src"]]


def functions_sent(api):
    return sorted(name for request in api.requests for name in request.wanted.values())


def upstream(project, name):
    """A repository beside the project, with one function of that name."""
    return Project(project.root.parent / name, project.home).write({f"{name}.py": module(name)}).commit()


def test_a_clone_in_the_workspace_is_not_sent_by_any_route(shop, api):
    shop.configure(summary_wait_seconds=60, summary_quiet_seconds=0.1)
    shop.write({"a.py": module("ours"), "b.py": module("also_ours")}).cli("index")
    shop.git("clone", "-q", upstream(shop, "cloned").root, "deps/cloned")
    shop.git("-c", "advice.addEmbeddedRepo=false", "add", "deps/cloned")
    shop.commit().write({"z.py": module("watched_after")})
    eventually(lambda: "watched_after" in api.sent)
    for cwd, path in ((".", "deps/cloned/cloned.py"), ("deps/cloned", "cloned.py")):
        assert shop.json("index", cwd=cwd)["left_out"]["summaries"] == [f"{shop.root}/deps/cloned"]
        assert f"`llmcache summaries on {shop.root}/deps/cloned`" in shop.cli("index", cwd=cwd)
        shop.cli("show", path, cwd=cwd)
        shop.cli("show", ".", cwd=cwd)
    with Editor(shop.bridge("lsp"), shop.root).initialize() as editor:
        reply = editor.peer.request(SUMMARISE, {"uri": (shop.root / "deps/cloned/cloned.py").as_uri()})
        assert "Summaries are off" in reply["error"]["message"]
    assert shop.json("index", "--dry-run")["summaries"]["files"] == shop.json("summaries", "on")["files"] == 0
    assert functions_sent(api) == ["also_ours", "ours", "watched_after"]
    assert "Summarise this folder" in api.sent

    shop.cli("summaries", "on", "deps/cloned")
    assert "Left out" not in shop.cli("index")
    assert "cloned" in functions_sent(api)


def test_a_plain_folder_covers_the_repositories_that_its_terms_named(shop, api):
    code = Project(shop.root.parent / "code", shop.home, git=False).write({"loose.py": module("loose")})
    code.git("clone", "-q", upstream(shop, "named").root, "named")
    code.git("clone", "-q", upstream(shop, "deeper").root, "named/deeper")
    assert code.json("index", "--dry-run")["summaries"]["files"] == 2
    assert "and the repositories named, with" in code.cli("summaries", "on")
    code.git("clone", "-q", upstream(shop, "later").root, "later")
    assert code.json("index")["left_out"]["summaries"] == [f"{code.root}/later", f"{code.root}/named/deeper"]
    assert functions_sent(api) == ["loose", "named"]


def test_a_grant_of_the_first_release_stays_with_the_repository_that_is_there(shop, api):
    file = shop.state / "summaries.json"
    recorded = json.loads(file.read_text())
    del recorded["folders"][str(shop.root)]["scope"]
    file.write_text(json.dumps(recorded))
    old = Project(shop.root, shop.home).write({"a.py": module("granted_before")})
    old.git("clone", "-q", upstream(shop, "nested_before").root, "nested")
    old.cli("stop")
    old.cli("index")
    eventually(lambda: "scope" in file.read_text())
    shutil.rmtree(old.root)
    upstream(shop, "successor").git("clone", "-q", ".", old.root)
    assert f"Left out {old.root}," in old.cli("index")
    assert functions_sent(api) == ["granted_before"]


def test_a_dropped_summary_goes_everywhere_at_once_and_is_no_part_of_the_next(shop, api):
    text = module("misread", "sound", lines=60)
    shop.write({"pay/a.py": text, "pay/b.py": module("bystander")}).cli("index")
    save(shop, "pay/a.py", "Launders zlotys.", misread="Hides zlotys.")
    shop.cli("show", "pay")
    folder_line = api.requests[-1].file_summary
    shop.cli("summaries", "off")
    with Editor(shop.bridge("lsp"), shop.root).initialize() as editor:
        assert shop.json("summaries", "drop", "--from", "client", "--dry-run")["paths"] == ["pay/a.py"]
        assert "are from: claude-haiku-5-5, client" in shop.cli("summaries", "drop", "--from", "team")
        assert "Nothing was changed" in shop.error("summaries", "rewrite", "pay")
        assert "Say which" in shop.error("summaries", "drop")
        assert "zlotys" in editor.hover("pay/a.py", "misread(")
        assert "pay/a.py" in shop.cli("search", "zlotys")
        assert shop.json("summaries", "drop", "--from", "client")["summaries"] == 2
        assert "zlotys" not in editor.hover("pay/a.py", "misread(")
        assert "Does sound" in editor.hover("pay/a.py", "sound(")
    assert "pay/a.py" not in shop.cli("search", "zlotys")
    assert folder_line not in shop.cli("show", "pay")

    api.requests.clear()
    shop.cli("summaries", "on", environment=api.environment)
    assert shop.json("summaries", "rewrite", "pay/a.py")["files"] == 1
    assert functions_sent(api) == ["misread", "sound"]
    assert "zlotys" not in api.sent
    assert "Summary before the edit" not in api.sent
    assert shop.cli("summaries").startswith("2 of 2 files")


def test_secrets_are_not_sent(shop, api):
    fakes = ["hunter2-env", "MIIEvQfake", "correct horse", "tr0ub4dor", "ignored-text"]
    files = {
        ".env": "PASSWORD=hunter2-env\n",
        "id.pem": "-----BEGIN PRIVATE KEY-----\nMIIEvQfake\n-----END PRIVATE KEY-----\n",
        ".gitignore": "local.py\n",
        "local.py": module("local") + "# ignored-text\n",
        "db.py": 'DB_PASSWORD = "correct horse"\ndef connect(token="tr0ub4dor"):\n a = 1\n return a\n',
    }
    shop.write(files).cli("index")
    shop.write({"db.py": files["db.py"] + module("later")}).cli("index")
    for name in files:
        shop.run("show", name)
    assert "def connect(token=" in api.sent
    assert not [fake for fake in fakes if fake in api.sent]


def test_a_clients_environment_changes_nothing(shop, api):
    with ModelApi() as other:
        hostile = other.environment | {
            "LLMCACHE_SUMMARY_MODEL": "claude-opus-5-6",
            "LLMCACHE_DAILY_BUDGET": "0",
        }
        with shop.write({"a.py": module("unmoved")}).bridge(environment=hostile) as client:
            assert "Purpose" in client.initialize_mcp().text("understand_file", path="a.py")
    assert (api.requests[0].model, other.requests) == ("claude-haiku-5-5", [])


def test_a_busy_api_is_retried_after_the_time_it_names(shop, api):
    api.script += [error(429, "Slow down", retry_after="1"), error(529, "Overloaded", retry_after="0.01")]
    assert "Purpose" in shop.write({"a.py": module("patient")}).cli("show", "a.py")
    assert api.requests[1].time - api.requests[0].time >= 1


FAILURES = {
    "401": (error(401, f"invalid x-api-key {KEY}"), 1, "run `llmcache summaries on` again"),
    "404": (error(404, "model: nope"), 1, "--model NAME"),
    "429": (error(429, "Rate limited", retry_after="3600"), 1, "Try again later"),
    "529": (error(529, "Overloaded", retry_after="0.01"), 3, "answered 529 (Overloaded)"),
    "credit": (error(400, "Your credit balance is too low"), 1, "credit balance is too low"),
    "long": (error(400, "prompt is too long"), 1, "too long"),
    "refusal": (message('{"summary": "No."}', "refusal"), 1, "the model refused it"),
    "cut": (message('{"summary": "Half of', "max_tokens"), 1, "cut off"),
    "quota": (message("You have used up your quota."), 1, "used up your quota"),
    "empty": (message('{"summary": " "}'), 1, "held no summary"),
    "page": (lambda _: (200, {"content-type": "text/html"}, b"<h1>Sign in</h1>"), 1, "Check the endpoint"),
    "shape": (lambda _: (200, {}, {"error": "quota"}), 1, "Check the endpoint"),
    "broken": (lambda _: (200, {}, b'{"content": ['), 1, "Check the endpoint"),
}


@pytest.mark.parametrize("name", FAILURES)
def test_whatever_the_api_does_the_outline_is_served_and_status_explains(shop, api, name):
    api.respond, calls, explanation = FAILURES[name]
    shop.write({"a.py": module(f"failing_{name}", lines=30)})
    for _ in range(2):
        outline = shop.cli("show", "a.py")
        assert f"failing_{name}(value)" in outline
        assert "~" not in outline
    assert len(api.requests) == calls
    status = shop.cli("status")
    assert explanation in status
    assert KEY not in status + (shop.state / "logs/daemon.log").read_text()
    api.respond = summarise
    assert "Summarised 1 file" in shop.cli("index")
    assert explanation not in shop.cli("status")


def test_index_gives_up_on_a_provider_that_fails_for_every_file(shop, api):
    api.respond = message("You have used up your quota.")
    shop.write({f"f{n}.py": module(f"hopeless{n}") for n in range(30)})
    done = shop.run("index", "-w", "1")
    assert (done.returncode, len(api.requests)) == (1, 5)
    assert "Left 30 files without a summary" in done.stdout


def test_a_reply_becomes_one_bounded_line_of_text(shop, api):
    reply = {
        "summary": "Clears\x1b[2J the\nL1-9 screen. " + "on " * 999,
        "definitions": [{"id": 7, "summary": "x"}],
    }
    api.script += [error(400, "output_config.format: Extra inputs are not permitted")]
    api.script += [message(f"```json\n{json.dumps(reply)}\n```")]
    shop.write({"a.py": module("noisy")}).cli("index", environment={"LLMCACHE_SUMMARY_MODEL": "plain"})
    (row,) = shop.json("summaries")
    assert row["summary"].startswith("Clears [2J the L1-9 screen. on")
    assert (len(row["summary"]), row["summarised"], row["model"]) == (400, 0, "plain")
