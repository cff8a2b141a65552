"""`llmcache stats` after work in the real client, against the input that the API was sent."""

import pytest

from tests.e2e.test_claude_code import READ, warmed
from tests.support.claude_code import run_claude, tokens_in, use
from tests.support.programs import require

REST = [use("Bash", command="echo working")] * 3


def saved_by(project, script, *, instead_of):
    """Returns how much less input the script takes with llmcache than the other call takes without it."""
    program, options = require("claude"), ["--allowedTools=Grep"]
    without = run_claude(program, warmed(project), [instead_of, *REST], options=options)
    project.cli("install")
    with_it = run_claude(program, project, [*script, *REST], options=options)
    return sum(map(tokens_in, without.requests)) - sum(map(tokens_in, with_it.requests))


def test_a_tool_call_that_grep_would_have_matched_is_no_saving(project):
    grep = use("Bash", command="grep -n -A11 'def task_30' big.py")
    saved = saved_by(project, [use("get_file_detail", symbol="task_30")], instead_of=grep)
    stats = project.json("stats")
    assert stats["net"]["tokens"] <= saved < 0 < stats["at_most"]["net"]["tokens"]


@pytest.mark.parametrize(
    "later",
    [
        use("Grep", pattern="step", path="big.py", output_mode="content"),
        use("Write", file_path="big.py", content="replaced = True\n" * 500),
    ],
    ids=["grep", "refused write"],
)
def test_what_an_outline_leads_to_is_taken_off_the_net(project, later):
    saved = saved_by(project, [READ, later], instead_of=READ)
    stats = project.json("stats")
    lines = stats["lines"]
    assert max(lines["later_reads"]["once"], lines["extra_turns"]["tokens"]) < 0
    assert stats["net"]["tokens"] == pytest.approx(saved, abs=0.05 * lines["reads_avoided"]["tokens"])
