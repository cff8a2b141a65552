"""The real client, after a real `llmcache install`. The assertions are on what the model would receive."""

import json
import os
import shutil
import signal
import subprocess

import psutil
import pytest

from tests.support.claude_code import (
    bare_environment,
    large_source,
    replace_server,
    run_claude,
    tokens_in,
    use,
)
from tests.support.programs import require
from tests.support.project import LLMCACHE

SOURCE = large_source()
BODY = "step 9 of 59"
CONVERSATION = "11111111-1111-4111-8111-111111111111"
READ = use("Read", file_path="big.py")
WRITE = use("Write", file_path="big.py", content="replaced = True\n")


@pytest.fixture
def claude(project):
    program = require("claude")
    warmed(project).cli("install")
    return lambda *script, **options: run_claude(program, project, script, **options)


def warmed(project):
    """The client waits two seconds for a server, which is too little for a cold one on a busy machine."""
    with project.write({"big.py": SOURCE}).commit().bridge() as bridge:
        bridge.initialize_mcp()
        project.cli("index")
    return project


def is_outline(result):
    return "this is an outline of" in result and "L1-" in result and BODY not in result


def is_refused(result):
    return result.startswith("ERROR") and "have not read" in result


def test_the_tools_are_there_with_no_search_step_and_no_prompt(claude):
    run = claude(use("understand_file", path="big.py"), READ)
    offered = {tool["name"] for tool in run.requests[0]["tools"] if not tool.get("defer_loading")}
    names = ("understand_file", "understand_package", "get_file_detail", "search_code", "find_references")
    assert {name for name in offered if "llmcache" in name} >= {f"mcp__llmcache__{name}" for name in names}
    assert "llmcache__hook" not in json.dumps(run.requests[0])
    assert "llmcache's search_code" in json.dumps(run.requests[0]["messages"])
    outline, text = run.results()
    assert "task_59" in outline
    assert BODY in text, "it has had the outline already"


def test_the_first_read_is_an_outline_and_the_text_stays_in_reach(claude, project):
    edit = use("Edit", file_path="big.py", old_string="def task_3(", new_string="def renamed(")
    outline, ranged, refusal, edited, still, text, written = claude(
        READ, use("Read", file_path="big.py", offset=1, limit=5), WRITE, edit, WRITE, READ, WRITE
    ).results()
    assert is_outline(outline)
    assert "step 0 of 0" in ranged
    assert is_refused(refusal)
    assert "6-720" in refusal
    assert not edited.startswith("ERROR")
    assert is_refused(still)
    assert BODY in text
    assert not written.startswith("ERROR")
    assert (project.root / "big.py").read_text() == "replaced = True\n"


def test_edit_needs_at_most_a_one_line_read_in_the_same_turn(claude):
    def edit(number):
        return use("Edit", file_path="big.py", old_string=f"task_{number}(", new_string=f"done_{number}(")

    assert "updated" in claude(use("get_file_detail", symbol="task_30"), edit(30)).results()[1]
    script = (
        use("get_file_detail", symbol="task_31"),
        edit(31),
        [use("Read", file_path="big.py", limit=1), edit(31)],
    )
    _, refusal, _, edited = claude(*script, options=["--model", "claude-haiku-4-5"]).results()
    assert "has not been read" in refusal
    assert "updated" in edited


def test_a_repeated_read_gives_the_text_and_ranges_lift_the_guard(claude, project):
    project.write({"other.py": SOURCE})
    halves = [use("Read", file_path="other.py", offset=first, limit=400) for first in (1, 401)]
    other = use("Write", file_path="other.py", content="")
    results = claude(READ, READ, use("Read", file_path="other.py"), halves, other).results()
    assert is_outline(results[0])
    assert BODY in results[1]
    assert is_outline(results[2])
    assert (project.root / "other.py").read_text() == ""


def test_a_file_too_big_for_one_read_is_outlined_and_can_be_paged(claude, project):
    project.write({"big.py": large_source(300)})
    rest = [use("Read", file_path="big.py", offset=first, limit=1000) for first in range(1, 3600, 1000)]
    outline, page, refusal, *pages, written = claude(READ, READ, WRITE, *rest, WRITE).results()
    assert is_outline(outline)
    assert "task_299" in outline
    assert BODY in page
    assert refusal.startswith("ERROR")
    assert "step 9 of 299" in pages[-1]
    assert not written.startswith("ERROR")


def test_other_reads_are_left_alone(claude, project):
    cells = [{"cell_type": "code", "source": SOURCE[:20_000], "metadata": {}, "outputs": []}]
    pixel = "47494638396101000100800000000000ffffff21f90401000000002c00000000010001000002024401003b"
    files = {
        "notes.md": "# Notes\n" + SOURCE,
        "small.py": "def f():\n    return 'whole'\n",
        "book.ipynb": json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}),
        "pixel.gif": bytes.fromhex(pixel),
        "../outside/big.py": SOURCE,
    }
    reads = [use("Read", file_path=str(project.write(files).root / name)) for name in files]
    options = ["--add-dir", str(project.root.parent / "outside")]
    prose, small, notebook, image, outside = claude(*reads, options=options).results()
    assert BODY in prose
    assert "whole" in small
    assert "step 9 of 0" in notebook
    assert "[image]" in image
    assert BODY in outside


def test_a_subagent_has_a_state_of_its_own(claude, project):
    agent = use("Agent", description="look", prompt="Look into it.", subagent_type="general-purpose")
    run = claude(READ, READ, agent, scripts={"Look into it.": [READ, WRITE, READ]})
    outline, refusal, text = run.results("Look into it.")
    assert BODY in run.results()[1]
    assert is_outline(outline)
    assert is_refused(refusal)
    assert BODY in text


def test_the_guard_outlives_the_daemon_the_bridge_and_a_fork(claude, project):
    pid = project.daemon_pid()
    first = claude(
        READ, lambda _: os.kill(pid, signal.SIGKILL), WRITE, options=["--session-id", CONVERSATION]
    )
    assert is_outline(first.results()[0])
    assert is_refused(first.results()[1])
    assert (
        claude(WRITE, options=["--resume", CONVERSATION, "--fork-session"]).results()[-1].startswith("ERROR")
    )
    *_, refusal, text = claude(WRITE, READ, options=["--resume", CONVERSATION]).results()
    assert refusal.startswith("ERROR")
    assert BODY in text
    assert (project.root / "big.py").read_text() == SOURCE


def test_the_guard_outlives_a_bridge_that_is_killed(claude, project):
    def kill_the_bridge(_):
        for process in psutil.Process().children(recursive=True):
            if process.cmdline()[-2:] == [LLMCACHE, "mcp"] and process.cwd() == str(project.root):
                process.kill()

    ranged = use("Read", file_path="big.py", offset=1, limit=720)
    outline, refusal, text = claude(READ, kill_the_bridge, WRITE, ranged).results()
    assert is_outline(outline)
    assert is_refused(refusal)
    assert BODY in text


@pytest.mark.parametrize("trouble", ["typo", "ignored", "no daemon", "no state"])
def test_the_guard_holds_and_lifts_whatever_goes_wrong(claude, project, trouble):
    def break_it(_):
        project.write({".llmcacheignore": "big.py"}) if trouble == "ignored" else project.configure(typo=1)
        if trouble.startswith("no"):
            project.cli("stop")
        if trouble == "no state":
            shutil.rmtree(project.state / "conversations")

    outline, refusal, text, written = claude(READ, break_it, WRITE, READ, WRITE).results()
    assert is_outline(outline)
    assert is_refused(refusal)
    assert BODY in text
    assert not written.startswith("ERROR")


def test_a_fork_is_refused_the_write_and_then_given_the_text(claude):
    claude(READ, options=["--session-id", CONVERSATION])
    *_, refusal, text = claude(WRITE, READ, options=["--resume", CONVERSATION, "--fork-session"]).results()
    assert refusal.startswith("ERROR")
    assert BODY in text


def test_the_guard_holds_in_a_worktree(claude):
    _, outline, refusal = claude(use("EnterWorktree", name="w"), READ, WRITE).results()
    assert "outline of big.py," in outline
    assert is_refused(refusal)


def test_after_compaction_a_read_is_a_first_one_again(claude):
    claude(READ, READ, options=["--session-id", CONVERSATION])
    claude(prompt="/compact", options=["--resume", CONVERSATION])
    run = claude(READ, WRITE, READ, options=["--resume", CONVERSATION])
    outline, refusal, text = run.results()
    assert is_outline(outline)
    assert is_refused(refusal)
    assert BODY in text


def test_reads_go_through_while_the_daemon_is_suspended(claude, project):
    pid = project.daemon_pid()
    try:
        run = claude(lambda _: os.kill(pid, signal.SIGSTOP), READ, lambda _: os.kill(pid, signal.SIGCONT))
    finally:
        os.kill(pid, signal.SIGCONT)
    assert BODY in run.results()[0]


def test_reads_go_through_when_the_daemon_cannot_start(claude, project):
    project.configure(no_such_setting=1).cli("stop")
    text, written = claude(READ, WRITE).results()
    assert BODY in text
    assert not written.startswith("ERROR")


def test_reads_go_through_when_the_answer_is_garbage(claude, project):
    replace_server(project, '{"hookSpecificOutput": \x00 [')
    assert BODY in claude(READ).results()[0]


def test_a_hook_that_is_set_up_twice_still_guards(claude, project):
    project.cli("install", "--project")
    outline, refusal, text = claude(READ, WRITE, READ).results()
    assert is_outline(outline)
    assert is_refused(refusal)
    assert BODY in text


def test_what_read_is_denied_our_tools_refuse(claude, project):
    rules = ["Read(vault/**)", "Read(/src/UPPER.py)", "Read(*.gen.py)", f"Read(/{project.root}/lib)"]
    names = [
        "vault/a.py",
        "src/vault/b.py",
        "src/upper.py",
        "src/c.gen.py",
        "lib/d.py",
        "src/lib/e.py",
        "f.py",
    ]
    project.write(dict.fromkeys(names, "def f(): pass\n"))
    project.write({".claude/settings.json": json.dumps({"permissions": {"deny": rules}})})
    reads = [use("Read", file_path=name) for name in names]
    results = claude(*reads, *(use("understand_file", path=name) for name in names)).results()
    assert [result.startswith("ERROR") for result in results] == 2 * ([True] * 5 + [False] * 2)


def test_plain_mcp_add_works(project):
    program = require("claude")
    warmed(project)
    command = [program, "mcp", "add", "llmcache", "--", LLMCACHE, "mcp"]
    subprocess.run(command, cwd=project.root, env=bare_environment(project), check=True, capture_output=True)
    script = [use("get_file_detail", symbol="task_59")]
    assert BODY in run_claude(program, project, script, options=["--allowedTools=mcp__llmcache"]).results()[0]
    assert project.json("stats")["hits"] == 1


@pytest.mark.parametrize("again", [None, READ, use("Bash", command="sed -n 1,600p big.py")])
def test_the_net_is_the_difference_that_the_api_sees(project, again):
    program = require("claude")
    warmed(project)
    rest = [use("Bash", command="echo working")] * 3
    without = run_claude(program, project, [READ, *rest])
    project.cli("install")
    with_it = run_claude(program, project, [READ, *[again] * bool(again), *rest])
    difference = sum(map(tokens_in, without.requests)) - sum(map(tokens_in, with_it.requests))
    assert (difference < 0) == bool(again)
    assert project.json("stats")["net"]["tokens"] == pytest.approx(difference, rel=0.15)
