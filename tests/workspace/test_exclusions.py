"""A folder's exclusions hold wherever the client starts."""

import json

import pytest

from tests.support.project import Project

KEYS = "def launch_codes():\n    return 1\n"
DENY = json.dumps({"permissions": {"deny": ["Read(/keys.py)"]}})


def is_hidden(project, path, **options):
    found = project.cli("search", "launch_codes", **options)
    return "not served" in project.run("show", path, **options).stderr and "L1-" not in found


@pytest.mark.parametrize(
    "rules",
    [{".llmcacheignore": "KEYS.py"}, {".claude/settings.json": DENY}, {".claude/settings.local.json": DENY}],
    ids=lambda rules: next(iter(rules)),
)
def test_a_nested_repositorys_own_rules_hold_from_outside(tmp_path, shared_home, rules):
    code = Project(tmp_path / "code", shared_home, git=False)
    inner = Project(code.root / "a", shared_home).write({"keys.py": KEYS})
    code.write({"b/keys.py": "def other(): ...\n"})
    assert not is_hidden(code, "a/keys.py")
    inner.write(rules)
    assert is_hidden(code, "a/keys.py")
    assert is_hidden(inner, "keys.py")
    assert "other" in code.cli("show", "b/keys.py")


def test_a_subfolders_file_holds_at_once_and_undoes_no_other(workspace):
    workspace.write({"svc/keys.py": KEYS, "keys.py": "def other(): ...\n"})
    assert not is_hidden(workspace, "svc/keys.py")
    workspace.write({"svc/.llmcacheignore": "/keys.py", ".gitignore": ".llmcacheignore"})
    assert is_hidden(workspace, "svc/keys.py")
    assert "svc/.llmcacheignore excludes it" in workspace.error("show", "svc/keys.py")
    assert "other" in workspace.cli("show", "keys.py")
    workspace.write({"svc/.llmcacheignore": "!keys.py", ".llmcacheignore": "svc/keys.py"})
    assert is_hidden(workspace, "svc/keys.py")
    (workspace.root / ".llmcacheignore").unlink()
    assert not is_hidden(workspace, "svc/keys.py")


def test_an_outer_folders_rules_hold_in_a_repository_inside_it(workspace):
    inner = Project(workspace.root / "lib", workspace.home).write({"keys.py": KEYS})
    workspace.write({".llmcacheignore": "lib/keys.py"})
    assert is_hidden(inner, "keys.py")


def test_a_file_of_rules_that_cannot_be_read_excludes_its_folder_alone(workspace):
    workspace.write({"svc/keys.py": KEYS, "svc/.llmcacheignore": b"\0" * 99, "a.py": "def other(): ...\n"})
    assert is_hidden(workspace, "svc/keys.py")
    assert "a.py" in workspace.cli("search", "other")


@pytest.mark.parametrize("place", [".claude/worktrees/w", "../beside"])
@pytest.mark.parametrize(
    "file", [".claude/settings.local.json", ".llmcacheignore", "private/.llmcacheignore"]
)
def test_what_the_main_checkout_hides_is_hidden_in_its_worktrees(workspace, place, file):
    workspace.write({"private/keys.py": KEYS, "a.py": "def other(): ...\n"}).commit()
    workspace.git("worktree", "add", "-q", place)
    rule = json.dumps({"permissions": {"deny": ["Read(/private/**)"]}})
    workspace.write({file: rule if file.endswith("json") else "keys.py\n.claude/"})
    assert is_hidden(workspace, "private/keys.py", cwd=place)
    assert is_hidden(workspace, f"{place}/private/keys.py")
    assert "other" in workspace.cli("show", "a.py", cwd=place)


@pytest.mark.parametrize("variable", ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "XDG_CONFIG_HOME"])
def test_the_ignore_rules_of_a_clients_git_settings_hold_for_every_client(project, home, variable):
    project.write({"keys.py": KEYS, "own.py": "def own(): ...\n", ".gitignore": "", "a.py": "def a(): ...\n"})
    settings = Project(home, home, git=False).write({".config/git/ignore": "own.py", "rules": "keys.py"})
    settings.write({"other/git/config": f"[core]\nexcludesFile = {home}/rules\n"})
    del project.environment["GIT_CONFIG_NOSYSTEM"]
    assert not is_hidden(project, "keys.py")
    place = home / ("other" if variable == "XDG_CONFIG_HOME" else "other/git/config")
    assert is_hidden(project, "keys.py", environment={variable: str(place)})
    project.cli("stop")
    assert is_hidden(project, "keys.py")
    assert project.json("show", ".")["files"] == ["a.py"]


def test_any_pattern_is_taken_and_none_stalls_the_daemon(workspace):
    deep = "/".join(["a" * 60] * 4)
    patterns = "*a*a*a*/*a*a*a*/*a*a*a*/*a*a*a*/b\n*-*-*-*-*.py\n"
    workspace.write({".llmcacheignore": patterns, f"{deep}/c.py": "def kept(): ...\n", "1-2-3-4-5.py": KEYS})
    assert "c.py" in workspace.cli("search", "kept")
    assert is_hidden(workspace, "1-2-3-4-5.py")
