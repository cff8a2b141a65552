"""Claude Code's deny rules bind llmcache's tools."""

import json
import plistlib

import pytest

from llmcache.config import Config
from llmcache.workspace import claude_settings
from llmcache.workspace.policy import Policy
from llmcache.workspace.roots import home_folder
from tests.support.model_api import ModelApi, module

FILES = ["a.py", "vault/b.py", "src/vault/c.py", "src/a.py", "src/x (1).py"]


def settings(*rules, kind="deny"):
    return json.dumps({"permissions": {kind: list(rules)}})


@pytest.fixture(autouse=True)
def this_home():
    home_folder.cache_clear()
    yield
    home_folder.cache_clear()


def refused(root, policy=None):
    policy = policy or Policy(str(root))
    policy.refresh(Config(), ["src"])
    return [path for path in FILES if policy.refusal_reason(path)]


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("Read", FILES),
        ("Read(*)", FILES),
        ("R*", FILES),
        ("*", FILES),
        ("Edit*", []),
        ("Read(../shop/vault/**)", ["vault/b.py"]),
        ("Read(./**)", FILES),
        ("Read(a.py)", ["a.py", "src/a.py"]),
        ("Read(./A.PY)", ["a.py", "src/a.py"]),
        ("Read(/a.py)", ["a.py"]),
        ("Read(vault/**)", ["vault/b.py", "src/vault/c.py"]),
        ("Read(/vault/**)", ["vault/b.py"]),
        ("Read(src/**/c.py)", ["src/vault/c.py"]),
        (r"Read(src/x \(1\).py)", ["src/x (1).py"]),
        ("Read(~/shop/vault/)", ["vault/b.py"]),
        ("Read(/HOME/shop/*/a.py)", ["src/a.py"]),
        ("Read(/HOME/link/*.py)", ["vault/b.py"]),
        ("Read(//**/b.py)", ["vault/b.py"]),
        ("Read(~/**)", FILES),
        ("Edit(a.py)", []),
        ("Read(a.py\\)", []),
        ("Read([z-a])", []),
        ("Read(\0/a)", []),
        (7, []),
    ],
)
def test_path_syntax(home, rule, expected):
    (home / "link").symlink_to("shop/vault")
    rule = rule.replace("HOME", str(home)) if isinstance(rule, str) else rule
    put(home / "shop/.claude/settings.json", settings(rule))
    assert refused(home / "shop") == expected


def test_every_source_of_settings_counts(home, monkeypatch):
    monkeypatch.setattr(claude_settings, "MANAGED_FOLDER", str(home / "managed"))
    put(home / "managed/managed-settings.json", settings("Read(/a.py)"))
    put(home / "managed/managed-settings.d/10.json", settings("Read(b.py)"))
    put(home / ".claude/settings.json", settings("Read(c.py)", "Read(/src/**)").encode("utf-16"))
    put(
        home / "shop/.claude/settings.local.json",
        settings("Read(x*)", "Read", kind="ask").encode("utf-8-sig"),
    )
    assert refused(home / "shop") == [path for path in FILES if path != "src/a.py"]
    put(home / "shop/src/.claude/settings.json", settings("Read(/a.py)"))
    assert refused(home / "shop") == FILES


@pytest.mark.parametrize("form", [plistlib.FMT_XML, plistlib.FMT_BINARY])
def test_a_macs_managed_preferences_count(home, monkeypatch, form):
    monkeypatch.setattr(claude_settings, "MANAGED_PREFERENCES", str(home / "managed"))
    rules = plistlib.dumps(json.loads(settings("Read(/a.py)")), fmt=form)
    put(home / "managed/com.anthropic.claudecode.plist", rules)
    assert refused(home / "shop") == ["a.py"]


def test_a_slip_in_the_settings_lifts_no_rule(home):
    policy, file = Policy(str(home / "shop")), home / "shop/.claude/settings.json"
    put(file, settings("Read(/a.py)"))
    assert refused(home / "shop", policy) == ["a.py"]
    put(file, '{"permissions": {')
    assert refused(home / "shop", policy) == ["a.py"]
    file.unlink()
    assert refused(home / "shop", policy) == []


def test_a_denied_file_leaves_every_tool_at_once_and_comes_back(workspace):
    hidden = "from shop import pay\n\ndef launch_codes():\n    pay()\n"
    workspace.write({"vault/codes.py": hidden, "shop.py": "def pay(): pass\n" + "# padding\n" * 80})
    calls = [
        ("search_code", {"query": "launch"}),
        ("understand_package", {"path": "."}),
        ("find_references", {"symbol": "pay"}),
        ("get_file_detail", {"symbol": "pay"}),
        ("get_file_detail", {"symbol": "launch_code"}),
    ]
    with workspace.bridge() as bridge:
        bridge.initialize_mcp()
        assert all("codes" in bridge.text(tool, **arguments) for tool, arguments in calls)
        workspace.write({".claude/settings.json": settings("Read(./vault/**)")})
        assert "codes" not in bridge.text("understand_file", path="shop.py")
        assert [tool for tool, arguments in calls if "codes" in bridge.text(tool, **arguments)] == []
        for tool, path in (("understand_file", "vault/codes.py"), ("understand_package", "vault")):
            assert "settings deny reading it" in bridge.text(tool, path=path)
        (workspace.root / ".claude/settings.json").unlink()
        assert "launch_codes" in bridge.text("search_code", query="launch")


def test_a_denied_file_is_not_sent_to_be_summarised(project):
    project.write({"open.py": module("public", lines=60), "vault/b.py": module("hidden", lines=60)})
    put(project.home / ".claude/settings.json", settings("Read(vault/**)"))
    with ModelApi() as api:
        project.cli("summaries", "on", environment=api.environment)
        project.cli("index")
    sent = json.dumps([request.body for request in api.requests])
    assert "public" in sent
    assert "hidden" not in sent


def test_a_bridge_tells_the_daemon_of_another_config_folder(project):
    put(project.home / "work/settings.json", settings("Read(a.py)"))
    project.write({"a.py": "def f(): pass\n"})
    with project.bridge(environment={"CLAUDE_CONFIG_DIR": str(project.home / "work")}) as bridge:
        assert "settings deny reading it" in bridge.initialize_mcp().text("understand_file", path="a.py")


def test_install_tells_the_daemon_of_another_config_folder(project):
    put(project.home / "work/settings.json", settings("Read(a.py)"))
    environment = {"CLAUDE_CONFIG_DIR": str(project.home / "work")}
    project.write({"a.py": "def f(): pass\n"}).cli("show", "a.py")
    project.cli("install", environment=environment)
    assert "deny" in project.error("show", "a.py")
    assert {path.name for path in (project.home / "work").iterdir()} == {
        ".claude.json",
        "CLAUDE.md",
        "settings.json",
    }
