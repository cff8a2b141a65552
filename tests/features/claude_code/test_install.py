"""`install`, `uninstall` and the check that `status` makes."""

import json
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmcache.features.claude_code import entries
from llmcache.features.claude_code.setup import check_setup
from tests.support.project import LLMCACHE

THEIR_HOOK = {"matcher": "Write", "hooks": [{"type": "command", "command": "lint é"}]}
THEIRS = {
    ".claude.json": '{"numStartups":3,"cut":"\\ud83d","mcpServers":{"other":{"command":"x"}}}',
    ".claude/settings.json": json.dumps(
        {"model": "opus", "hooks": {"PreToolUse": [THEIR_HOOK], "Stop": []}, "permissions": {"allow": []}},
        indent=4,
    ),
    ".claude/CLAUDE.md": "# Mine\r\n\r\nBe brief.",
}


@pytest.fixture
def user(project):
    """Files are written relative to the home folder."""
    return type(project)(project.home, project.home, git=False)


def tree(folder):
    paths = [path for path in folder.rglob("*") if not {".llmcache", ".git"} & set(path.parts)]
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mode) for path in paths}


def load(path):
    return json.loads(path.read_bytes())


@pytest.mark.parametrize(
    "files",
    [
        {},
        THEIRS,
        dict.fromkeys(THEIRS, ""),
        {name: text.encode("utf-8-sig") for name, text in THEIRS.items()},
    ],
    ids=["none", "theirs", "empty", "bom"],
)
def test_twice_is_once_and_uninstall_restores_every_byte(user, home, files):
    before = tree(user.write(files).root)
    assert user.cli("install", "--dry-run").count("Would set") == 3
    assert tree(home) == before
    assert all(str(home / name) in user.cli("install", "--dry-run") for name in THEIRS)
    assert user.cli("install").count("Set ") == 3
    installed = tree(home)
    assert user.cli("install") == "Already set up; nothing to change."
    assert user.cli("uninstall", "--dry-run").count("Would undo") == 3
    assert tree(home) == installed
    user.cli("uninstall")
    assert tree(home) == before
    assert user.cli("uninstall").startswith("Nothing is installed")
    assert tree(home) == before
    assert list(user.state.glob("claude-code/*")) == []


def test_theirs_survives_and_so_does_what_they_add_later(user, home):
    user.write(THEIRS).cli("install")
    servers, settings = load(home / ".claude.json"), load(home / ".claude/settings.json")
    assert servers["mcpServers"]["llmcache"] == {"type": "stdio", "command": LLMCACHE, "args": ["mcp"]}
    assert settings["permissions"] == {"allow": ["mcp__llmcache"]}
    assert settings["hooks"]["PreToolUse"][0] == THEIR_HOOK
    settings["hooks"]["PostToolUse"][0]["hooks"].append(later := {"type": "command", "command": "later"})
    memory = (home / ".claude/CLAUDE.md").read_bytes() + b"Later.\r\n"
    changed = {".claude.json": json.dumps(servers | {"numStartups": 4}), ".claude/CLAUDE.md": memory}
    user.write(changed | {".claude/settings.json": json.dumps(settings)}).cli("uninstall")
    assert load(home / ".claude.json") == json.loads(THEIRS[".claude.json"]) | {"numStartups": 4}
    assert load(home / ".claude/settings.json")["hooks"] == {
        "PreToolUse": [THEIR_HOOK],
        "PostToolUse": [{"matcher": "Read|Edit|MultiEdit|Write", "hooks": [later]}],
        "Stop": [],
    }
    assert (home / ".claude/CLAUDE.md").read_bytes() == b"# Mine\r\n\r\nBe brief.\r\nLater.\r\n"


def test_a_project_install_stays_in_the_workspace(project, home):
    before = tree(project.write({"src/a.py": "", "AGENTS.md": "Rules.\n"}).root)
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    project.cli("install", "--project", cwd="src")
    assert tree(home) == {}
    assert "llmcache" in load(project.root / ".mcp.json")["mcpServers"]
    assert "llmcache:start" in (project.root / "AGENTS.md").read_text()
    assert check_setup(str(project.root / "src")) == ["Claude Code: set up, with the Read hook."]
    project.cli("uninstall", "--project")
    (project.root / "CLAUDE.md").unlink()
    assert tree(project.root) == before
    assert "no project" in project.error("install", "--project", cwd=home)


def test_a_project_install_makes_no_claude_md_and_takes_back_an_earlier_one(project):
    before = tree(project.write({"AGENTS.md": "Rules.\n"}).root)
    project.write({"CLAUDE.md": entries.BLOCK}).cli("install", "--project")
    assert not (project.root / "CLAUDE.md").exists()
    assert (project.root / ".claude/rules/llmcache.md").read_bytes() == entries.BLOCK
    assert project.cli("install", "--project") == "Already set up; nothing to change."
    project.cli("uninstall", "--project")
    assert tree(project.root) == before


def test_a_project_install_follows_no_link_out_of_the_workspace(project, user, home):
    before = tree(user.write({"notes.md": "Mine.\n", "servers.json": "{}"}).root)
    (project.root / "CLAUDE.md").symlink_to(home / "notes.md")
    assert "link out of the workspace" in project.cli("install", "--project")
    project.cli("uninstall", "--project")
    (project.root / ".mcp.json").symlink_to(home / "servers.json")
    assert "link out of the workspace" in project.error("install", "--project")
    assert tree(home) == before


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_root_leaves_a_project_to_its_owner(project):
    os.chown(project.write({".mcp.json": "{}"}).root / ".mcp.json", 111, 112)
    os.chown(project.root, 221, 222)
    project.cli("install", "--project")
    owners = {path.name: (path.stat().st_uid, path.stat().st_gid) for path in tree(project.root)}
    assert owners.pop(".mcp.json") == (111, 112)
    assert set(owners.values()) == {(221, 222)}


@pytest.mark.parametrize(
    ("matcher", "more", "is_approved"),
    [
        *((matcher, {}, False) for matcher in ("Read", "Bash|Read", "", "*", "^Re.*")),
        *((matcher, {}, True) for matcher in ("Bash", "NotebookRead", "mcp__.*")),
        ("Read", {"async": True}, True),
    ],
)
def test_the_tools_are_not_approved_past_a_hook_on_read(user, home, matcher, more, is_approved):
    user.cli("install")
    settings = load(home / ".claude/settings.json")
    settings["hooks"]["PreToolUse"].append({"matcher": matcher, "hooks": [{"command": "check", **more}]})
    said = user.write({".claude/settings.json": json.dumps(settings)}).cli("install")
    assert ("permissions" in load(home / ".claude/settings.json")) == is_approved
    assert (f"A hook in {home}/.claude/settings.json checks each Read" in said) != is_approved
    assert "mending" not in check_setup(str(home))[0]


def test_a_plugins_hook_on_read_counts_too(user, home):
    installed = {"plugins": {"guard@shop": [{"installPath": str(home / "guard")}]}}
    files = {
        ".claude/settings.json": {"enabledPlugins": {"guard@shop": True}},
        ".claude/plugins/installed_plugins.json": installed,
        "guard/hooks/hooks.json": {"hooks": {"PreToolUse": [THEIR_HOOK | {"matcher": "Read"}]}},
    }
    user.write({name: json.dumps(content) for name, content in files.items()})
    assert "guard/hooks/hooks.json checks each Read" in user.cli("install")


def test_no_hook_takes_the_hooks_out_again(user, home):
    user.cli("install")
    user.cli("install", "--no-hook")
    assert load(home / ".claude/settings.json") == {"permissions": {"allow": ["mcp__llmcache"]}}
    assert "without the Read hook" in check_setup(str(home))[0]


def test_uninstall_needs_no_record_of_the_install(user, home):
    user.write({".claude/settings.json": '{"model": "opus"}'}).cli("install")
    shutil.rmtree(user.state)
    user.cli("uninstall")
    assert load(home / ".claude/settings.json") == {"model": "opus"}
    assert not (home / ".claude.json").exists()


def test_a_server_added_by_hand_keeps_its_settings_and_comes_back(user, home):
    by_hand = json.dumps({"mcpServers": {"llmcache": {"command": "llmcache", "env": {"A": "b"}}}})
    environment = {"LLMCACHE_HOME": str(home / "state")}
    user.write({".claude.json": by_hand}).cli("install", environment=environment)
    assert load(home / ".claude.json")["mcpServers"]["llmcache"]["env"] == {"A": "b"} | environment
    user.cli("uninstall", environment=environment)
    assert (home / ".claude.json").read_text() == by_hand


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("settings.json", '{"model": "opus",}', "not valid JSON"),
        ("settings.json", "[]", "not hold a JSON object"),
        ("settings.json", '{"permissions": {"allow": "Read"}}', '"allow" is not a list'),
        ("settings.json", '{"hooks": {"Stop": [1]}}', "not laid out"),
        ("CLAUDE.md", "Mine".encode("utf-16"), "not saved as UTF-8"),
    ],
)
def test_one_bad_file_leaves_all_alone(user, home, name, data, cause):
    before = tree(user.write({f".claude/{name}": data}).root)
    message = user.error("install")
    assert message.startswith(f"{home}/.claude/{name} was left alone")
    assert cause in message
    assert tree(home) == before


def test_the_check_names_each_fault_and_install_mends_it(user, home, monkeypatch):
    assert "Claude Code: not set up. Run `llmcache install`." in user.cli("status")
    user.cli("install")
    servers, settings = load(home / ".claude.json"), load(home / ".claude/settings.json")
    servers["mcpServers"]["llmcache"]["command"] = str(home / "moved")
    del settings["permissions"], settings["hooks"]["PreToolUse"]
    user.write({".claude.json": json.dumps(servers), ".claude/settings.json": json.dumps(settings)})
    assert check_setup(str(home)) == [
        "Claude Code: needs mending.",
        f"  Its server command, {home}/moved, does not exist. Run `llmcache install`.",
        "  It will ask before each use of llmcache's tools. Run `llmcache install`.",
        "  The hooks are incomplete or out of date. Run `llmcache install`.",
    ]
    user.cli("install")
    assert check_setup(str(home)) == ["Claude Code: set up, with the Read hook."]
    user.write({".claude/settings.json": "{"})
    assert "not valid JSON" in check_setup(str(home))[0]


@given(
    st.lists(st.sampled_from([b"\n", b"\r\n", b"text", b"\xe9", b"<!-- llmcache:start -->"])).map(b"".join)
)
def test_the_block_comes_out_of_any_text_without_a_trace(text):
    added = entries.with_block(text)
    assert entries.with_block(added) == added
    assert entries.without_block(added) == text
