"""The hooks, called over MCP with the arguments that the installed settings would send."""

import json
import re
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llmcache.features.claude_code.entries import HOOK
from tests.support.claude_code import Hooks, large_source
from tests.support.model_api import save
from tests.support.notebooks import code, notebook

SOURCE = large_source()
JS_CHECK = "    expect(add(1, 2)).toBe(3);\n"
JS_TEST = f"  it('adds', () => {{\n{JS_CHECK * 10}  }});\n"
RUBY_TEST = "    it 'adds' do\n      expect(add(1, 2)).to eq(3)\n    end\n"
RUBY_SET_UP = "    let(:sum) { add(1, 2) }\n"


@pytest.fixture
def hooks(workspace):
    with workspace.write({"big.py": SOURCE}).bridge() as bridge:
        yield Hooks(workspace, bridge.initialize_mcp())


def test_the_outline_says_what_it_is_and_how_to_get_the_text(hooks):
    first, heading, definition, *_, last = hooks.read("big.py").split("\n")
    assert "outline of big.py, not its text" in first
    assert heading.startswith("big.py (720 lines")
    assert definition == "L1-12 task_0(value)"
    assert "repeat this Read" in last
    assert hooks.read("big.py") is None
    assert hooks.write("big.py") is None


def test_a_stored_summary_is_shown_with_the_outline(hooks, workspace):
    workspace.write({"told.py": large_source(61)})
    save(workspace, "told.py", "Adds up the lengths of numbered steps.")
    assert "~Adds up the lengths of numbered steps." in hooks.read("told.py")


def test_ranges_count_towards_the_whole_in_any_order(hooks):
    assert hooks.read("big.py", 700, 21) is None
    assert hooks.read("big.py")
    hooks.read("big.py", 100, 100)
    assert "not read: 1-99, 200-699." in hooks.write("big.py")
    hooks.read("big.py", 150, 550)
    hooks.read("big.py", 1, 99)
    assert hooks.write("big.py") is None


def test_a_write_is_left_alone_where_nothing_was_withheld(hooks):
    hooks.read("big.py", 1, 10)
    assert hooks.write("big.py") is None
    assert hooks.write("new.py") is None


def test_state_is_per_conversation_agent_and_content(hooks, workspace):
    assert hooks.read("big.py")
    assert hooks.read("big.py") is None
    assert hooks.read("big.py", agent="helper")
    assert hooks.read("big.py", conversation="another")
    assert hooks.write("big.py") is None
    assert hooks.write("big.py", agent="helper")
    workspace.write({"big.py": "def added(): pass\n" + SOURCE})
    assert "L1-1 added()" in hooks.read("big.py")
    assert hooks.write("big.py")


def test_a_file_that_keeps_changing_is_no_trap(hooks, workspace):
    outlined = [
        bool(workspace.write({"big.py": f"{SOURCE}# {n}\n"}) and hooks.read("big.py")) for n in range(3)
    ]
    assert outlined == [True, True, False]


def test_an_edited_file_passes_and_stays_guarded_only_if_unseen(hooks, workspace):
    workspace.write({"seen.py": SOURCE})
    assert hooks.read("big.py") and hooks.read("seen.py") and not hooks.read("seen.py")
    for name in ("big.py", "seen.py"):
        workspace.write({name: SOURCE + "edited = 1\n"})
        hooks.send(event="PostToolUse", tool_name="Edit", path=name)
    assert hooks.write("seen.py") is None
    assert hooks.write("big.py")
    assert hooks.read("big.py") is None


def test_it_backs_off_where_most_outlines_are_followed_by_the_text(hooks, workspace):
    workspace.write({f"{n}.py": SOURCE for n in range(5)})
    for name in ("0.py", "1.py", "2.py"):
        assert hooks.read(name)
    hooks.read("0.py")
    assert hooks.read("3.py")
    hooks.read("1.py")
    hooks.read("2.py", 1, 720)
    assert hooks.read("4.py") is None
    assert hooks.read("4.py", conversation="a fresh one")


def test_a_reference_to_the_outline_is_replaced_by_the_text(hooks):
    unchanged = {"event": "PostToolUse", "tool_name": "Read", "path": "big.py", "result": "file_unchanged"}
    hooks.read("big.py")
    assert hooks.send(**unchanged)["updatedToolOutput"]["file"]["content"] == SOURCE.rstrip()
    assert hooks.send(**unchanged) is None
    assert hooks.write("big.py") is None


def test_a_link_is_the_file_that_it_names(hooks, workspace):
    (workspace.root / "link.py").symlink_to("big.py")
    assert hooks.read("link.py")
    assert hooks.write("big.py")


@pytest.mark.parametrize(
    "data",
    [SOURCE.replace("\n", "\r\n").encode(), SOURCE.encode("utf-8-sig"), f"# é\n{SOURCE}".encode("cp1252")],
)
def test_other_ways_of_saving_a_file_change_nothing(hooks, workspace, data):
    workspace.write({"源/é x.PY": data})
    assert "task_59(value)" in hooks.read("源/é x.PY")
    assert hooks.write("源/é x.PY")
    hooks.read("源/é x.PY")
    assert hooks.write("源/é x.PY") is None


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("data.py", "print(1)\n" * 3000),
        ("stubs.py", "".join(f"def f{n}(): ...\n" for n in range(2000))),
        ("old_mac.py", SOURCE.replace("\n", "\r")),
        ("binary.c", "\0\1" * 20_000),
        ("log.txt", SOURCE),
        ("ignored.py", SOURCE),
        ("a.test.ts", f"describe('a', () => {{\n{JS_TEST * 20}{JS_CHECK * 800}}});\n"),
        ("a_spec.rb", f"module Shop\n  describe 'a' do\n{RUBY_SET_UP * 900}{RUBY_TEST}  end\nend\n"),
        ("cells.ipynb", notebook(code(SOURCE)).decode()),
        ("script.py", SOURCE + "print('a step at the top level')\n" * 500),
    ],
    ids=lambda value: value[:10],
)
def test_where_an_outline_would_not_serve_the_read_passes(hooks, workspace, name, text):
    workspace.write({name: text.encode(), ".gitignore": "ignored.py"})
    assert hooks.read(name) is None
    assert hooks.write(name) is None


def test_a_file_of_tests_is_outlined_by_their_titles(hooks, workspace):
    workspace.write({"a.test.ts": f"describe('a', () => {{\n{JS_TEST * 80}}});\n{JS_CHECK * 10}"})
    outline = hooks.read("a.test.ts")
    assert '\n  L2-13 it "adds"\n' in outline
    assert "L963-972 (code outside any definition)" in outline


def test_the_threshold_is_a_setting_and_state_outlives_the_daemon(project):
    project.write({"big.py": SOURCE, "less.py": large_source(15)}).configure(read_hook_tokens=1000)
    with project.bridge() as bridge:
        hooks = Hooks(project, bridge.initialize_mcp())
        assert hooks.read("less.py")
        project.configure(read_hook_tokens=100_000).cli("stop")
        assert hooks.read("big.py") is None
        assert hooks.write("less.py")


def test_the_guard_needs_neither_the_configuration_nor_the_policy(project):
    with project.write({"big.py": SOURCE}).bridge() as bridge:
        hooks = Hooks(project, bridge.initialize_mcp())
        assert hooks.read("big.py")
        project.write({".gitignore": "big.py"}).configure(typo=1)
        assert hooks.write("big.py")
        assert hooks.read("big.py") is None
        assert hooks.write("big.py") is None


def test_no_input_makes_it_fail_or_grant_anything(hooks):
    likely = {
        "event": ["PreToolUse", "PostToolUse", "PostCompact", "Stop"],
        "tool_name": ["Read", "Write", "Edit"],
        "path": ["big.py", ".", "../x", "a" * 5000, "big.py/x", "\0"],
        "result": ["text", "file_unchanged", "image"],
        "first_line": ["1", "0", "-5", "9" * 30],
        "lines": ["721", "0", "-1", "9" * 30],
        "transcript": ["", "/missing.jsonl", "\0.jsonl", str(hooks.project.root)],
    }
    fields = {
        name: st.one_of(*[st.sampled_from(likely.get(name, ["", "a", "b"]))] * 3, st.text(max_size=8))
        for name in HOOK["input"]
    }

    @settings(max_examples=400)
    @given(
        st.fixed_dictionaries(fields), st.sampled_from([{}, {"event": "PostToolUse", "tool_name": "Read"}])
    )
    def check(arguments, read):
        text = hooks.bridge.text("hook", **arguments | read)
        output = json.loads(text)["hookSpecificOutput"] if text else {}
        assert output.get("permissionDecision", "deny") == "deny"
        assert "additionalContext" not in output

    check()
    assert hooks.project.json("stats")["input_tokens_avoided"] >= 0
    assert "ledger failed" not in (hooks.project.state / "logs/daemon.log").read_text()


def test_in_any_sequence_write_needs_every_line_and_two_reads_give_them(hooks):
    steps = st.sampled_from(["read", "write", "compact", (1, 400), (300, 421), (500, 10)])

    @settings(max_examples=60)
    @given(st.lists(steps, max_size=10))
    def check(sequence):
        hooks.conversation, seen, outlined = str(uuid.uuid4()), set(), False
        for step in sequence:
            if step == "compact":
                hooks.send(event="PostCompact")
                seen.clear()
            elif step == "write":
                refusal = hooks.write("big.py")
                assert bool(refusal) == (outlined and len(seen) < 720)
                assert not refusal or int(re.search(r"read: (\d+)", refusal)[1]) not in seen
            elif step != "read":
                assert hooks.read("big.py", *step) is None
                seen.update(range(step[0], sum(step)))
            elif hooks.read("big.py"):
                outlined = True
            else:
                seen.update(range(1, 721))
        assert hooks.read("big.py") is None or hooks.read("big.py") is None

    check()
