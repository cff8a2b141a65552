"""The real client's worktrees, folders and permissions. Read is the judge of what may be shown."""

import json

import pytest

from tests.support.claude_code import run_claude, use
from tests.support.programs import require

FILES = {
    "web/shop.py": "def pay():\n    return 'web-text'\n",
    "payroll/wage.py": "def wage():\n    return 'payroll-text'\n",
    "private/code.py": "def code():\n    return 'private-text'\n",
}
EDITS = [
    use("Write", file_path="web/till.py", content="from shop import pay\npay()\n"),
    use("Read", file_path="web/shop.py"),
    use("Edit", file_path="web/shop.py", old_string="web-text", new_string="edited"),
]
QUESTIONS = [use("get_file_detail", symbol="pay"), use("find_references", symbol="pay")]
BLOCKER = {"matcher": "Read", "hooks": [{"type": "command", "command": "echo blocked >&2; exit 2"}]}


def rules(**permissions):
    return json.dumps({"permissions": permissions})


@pytest.fixture
def claude(project):
    program = require("claude")
    with project.write(FILES).commit().bridge() as bridge:
        bridge.initialize_mcp()
    project.cli("install")
    return lambda *script, **options: run_claude(program, project, script, **options)


@pytest.mark.parametrize("install", [[], ["--no-hook"]], ids=["hooks", "roots"])
def test_after_entering_a_worktree_the_answers_are_its_own(claude, project, install):
    project.cli("install", *install)
    leave = use("ExitWorktree", action="keep")
    *_, source, uses, _, back = claude(
        use("EnterWorktree", name="w"), *EDITS, *QUESTIONS, leave, QUESTIONS[0]
    ).results()
    assert source.startswith("web/shop.py L1-2")
    assert "edited" in source
    assert "\nweb/till.py\n" in uses
    assert ("This is the checkout" in uses) == bool(install)
    assert "web-text" in back


def test_isolated_subagents_and_their_parent_each_get_their_own_checkout(claude):
    def subagent(prompt):
        options = {"subagent_type": "general-purpose", "isolation": "worktree", "run_in_background": False}
        return use("Agent", description="work", prompt=prompt, **options)

    scripts = {"Edit it.": [*EDITS, *QUESTIONS], "Only look.": QUESTIONS * 3}
    run = claude([*map(subagent, scripts), *QUESTIONS], QUESTIONS[0], scripts=scripts, cwd="web")
    source, uses = run.results("Edit it.")[-2:]
    assert "edited" in source
    assert "\nweb/till.py\n" in uses
    assert all("web-text" in each or "No uses" in each for each in run.results("Only look."))
    assert run.results()[-1].startswith("shop.py L1-2 pay\n1\tdef pay():\n2\t    return 'web-text'")


@pytest.mark.parametrize(
    ("files", "options", "cwd", "first", "shown"),
    [
        ({}, [], "web", [], {"web"}),
        ({}, ["--add-dir", "../payroll"], "web", [], {"web", "payroll"}),
        ({".claude/settings.local.json": rules(additionalDirectories=[".."])}, [], "web", [], set(FILES)),
        ({}, ["--disallowedTools", "Read(/private/**)"], ".", [], {"web", "payroll"}),
        ({}, ["--disallowedTools=Read"], ".", [], set()),
        ({}, ["--settings", rules(deny=["Read(wage.py)"])], ".", [], {"web", "private"}),
        ({"s.json": rules(deny=["Read(/web/**)"])}, ["--settings", "../s.json"], "web", [], set()),
        ({".claude/settings.json": rules(deny=["R*"])}, [], ".", [], set()),
        ({".claude/settings.json": rules(ask=["Read"])}, [], ".", [], set()),
        ({".claude/settings.json": json.dumps({"hooks": {"PreToolUse": [BLOCKER]}})}, [], ".", [], set()),
        (
            {".claude/settings.local.json": rules(deny=["Read(/private/**)"])},
            ["-w", "w"],
            ".",
            [],
            {"web", "payroll"},
        ),
        (
            {".claude/settings.local.json": rules(deny=["Read(/private/**)"])},
            [],
            ".",
            [use("EnterWorktree", name="w")],
            {"web", "payroll"},
        ),
    ],
)
def test_the_tools_show_just_what_read_shows(claude, project, files, options, cwd, first, shown):
    project.write(files)
    paths = [path if cwd == "." else f"../{path}" for path in FILES]
    reads = [use("Read", file_path=path) for path in paths]
    ours = [use("understand_file", path=path) for path in paths]
    ours += [use("get_file_detail", symbol="pay, wage, code"), use("search_code", query="return text")]
    results = claude(*first, *reads, *ours, options=options, cwd=cwd).results()[len(first) :]

    def folders_in(texts):
        return {name for name in ("web", "payroll", "private") if f"{name}-text" in "".join(texts)}

    assert folders_in(results[:3]) == folders_in(results[3:]) == {name.partition("/")[0] for name in shown}


def test_a_hook_on_read_is_not_bypassed_with_the_permissions(claude, project):
    project.write({".claude/settings.json": json.dumps({"hooks": {"PreToolUse": [BLOCKER]}})})
    options = {"options": ["--permission-mode", "bypassPermissions"], "environment": {"IS_SANDBOX": "1"}}
    assert "web-text" not in claude(QUESTIONS[0], **options).results()[0]
    project.write({".claude/settings.local.json": rules(allow=["mcp__llmcache__*"])})
    assert "web-text" in claude(QUESTIONS[0], **options).results()[0]


def test_a_project_install_leaves_agents_md_in_force(claude, project):
    project.write({"web/AGENTS.md": "Indent with tabs.\n"}).cli("uninstall")
    project.cli("install", "--project")
    sent = json.dumps(claude(cwd="web").requests[0]["messages"])
    assert "Indent with tabs." in sent
    assert "llmcache's search_code" in sent
