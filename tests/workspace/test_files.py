"""Which files a workspace has, which are refused, and how they may be saved."""

import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.project import Project, eventually
from tests.support.samples import BASKET, body

CODE = "def defined(): ...\n"
ACCENTED = (
    f'"""Café prices, déjà calculés."""\n\ndef price():\n    """Le prix détaillé, très élevé."""\n{body(30)}'
)


def indexed(project, **options):
    return sorted(project.json("show", project.root, **options)["files"])


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(ACCENTED.encode("utf-8-sig"), id="bom"),
        pytest.param(ACCENTED.encode("utf-16"), id="utf-16"),
        pytest.param(ACCENTED.encode("cp1252"), id="cp1252"),
        pytest.param(ACCENTED.replace("\n", "\r\n").encode(), id="crlf"),
        pytest.param(ACCENTED.replace("\n", "\r").encode(), id="cr"),
        pytest.param(ACCENTED.rstrip().encode(), id="no final newline"),
        pytest.param(ACCENTED.replace("\n\n", "\n\f\n").encode(), id="form feed"),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(workspace, saved):
    def replies():
        texts = workspace.cli("show", "a.py"), workspace.cli("show", ".", "price")
        return [text.partition("\nThe encoding was guessed as Windows-1252")[0] for text in texts]

    workspace.write({"a.py": ACCENTED.encode()})
    clean = replies()
    workspace.write({"a.py": saved})
    assert replies() == clean


def test_one_nul_does_not_make_a_source_binary(workspace):
    workspace.write({"a.js": "const separator = '\0'\nfunction join() {}\n"})
    assert "2\tfunction join() {}" in workspace.cli("show", "a.js", "join")


def test_utf8_is_never_taken_for_another_encoding(workspace):
    text = "def f(): return 'ß→日本'\n" * 3
    assert workspace.write({"a.py": text}).cli("show", "a.py").endswith(text.rstrip())


def test_any_name_and_any_letters(workspace):
    text = "# é日本😀\nx = 'é日本😀'; 名前 = 1\ndef café(): return '😀'\n"
    workspace.write({"源/é x.PY": text, "run": "#!/usr/bin/env python3\n" + CODE, "empty": "#!/bin/python\n"})
    assert indexed(workspace) == ["empty", "run", "源/é x.PY"]
    assert workspace.cli("show", ".", "café") == "源/é x.PY L3-3 café\n3\tdef café(): return '😀'"


def test_a_name_that_is_not_utf8_does_not_end_the_connection(workspace):
    try:
        workspace.write({os.fsdecode(b"caf\xe9.py"): CODE, ":(odd)\n[x].py": CODE})
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    with workspace.bridge().initialize_mcp() as client:
        assert "caf?.py" in client.text("understand_package", path=".")
        assert "2 definitions" in client.text("get_file_detail", symbol="defined")


@pytest.mark.parametrize("git", [True, False])
def test_the_file_set_is_gits(tmp_path, shared_home, git):
    project = Project(tmp_path, shared_home, git=git)
    names = ["a.py", "out/a.py", "src/a.gen.py", "src/keep.gen.py", "src/deep/local.py", "src/deep/b.py"]
    project.write(dict.fromkeys(names, CODE))
    project.write({".gitignore": "out/\n*.gen.py\n", "src/.gitignore": "!keep.gen.py\ndeep/local.py\n"})
    assert indexed(project, cwd="src" if git else ".") == ["a.py", "src/deep/b.py", "src/keep.gen.py"]
    assert project.error("show", "out/a.py") == "out/a.py is not served: git ignores it."


@settings(max_examples=15)
@given(
    files=st.sets(st.from_regex(r"([ab]/){0,3}[xy]\.py", fullmatch=True), min_size=1, max_size=12),
    rules=st.dictionaries(
        st.sampled_from([".gitignore", "a/.gitignore", "b/a/.gitignore", ".git/info/exclude"]),
        st.lists(st.from_regex(r"!?/?(a|b/|\*|x\.py|\*/y\.py|\*\*/b)", fullmatch=True), max_size=4).map(
            "\n".join
        ),
    ),
)
def test_any_ignore_rules_give_gits_file_set(tmp_path_factory, shared_home, files, rules):
    project = Project(tmp_path_factory.mktemp("rules"), shared_home).write(dict.fromkeys(files, CODE))
    project.git("add", min(files))
    assert indexed(project) == sorted(files)
    listed = project.write(rules).git("ls-files", "-co", "--exclude-standard", "*.py").split()
    assert indexed(project) == sorted(listed)


def test_a_tracked_folder_is_served_even_if_a_rule_matches_it(workspace):
    workspace.write({"build/a.py": CODE}).commit().write({".gitignore": "build\n", "build/b.py": CODE})
    assert indexed(workspace) == ["build/a.py"]


def test_a_submodule_and_a_nested_worktree_each_have_their_own_version(workspace, tmp_path):
    library = (
        Project(tmp_path / "library", workspace.home).write({"a.py": "def f(): return 'library'\n"}).commit()
    )
    workspace.write({"a.py": "def f(): return 'main'\n"}).git("submodule", "-q", "add", library.root, "lib")
    workspace.commit().git("worktree", "add", "-q", "other")
    workspace.write({"other/a.py": "def f(): return 'other'\n", "lib/.gitignore": "b.py", "lib/b.py": CODE})
    for path, version in {"a.py": "main", "lib/a.py": "library", "other/a.py": "other"}.items():
        assert f"'{version}'" in workspace.cli("show", path, "f")
    assert indexed(workspace) == ["a.py", "lib/a.py"]
    assert "git ignores it" in workspace.error("show", "lib/b.py")
    assert "'other'" in workspace.cli("show", ".", "f", cwd="other")


def test_links_and_pipes_end_and_are_listed_as_skipped(workspace, tmp_path):
    (tmp_path / "outside.py").write_text(CODE)
    workspace.write({"real.py": CODE, ".env": "KEY=1"})
    links = {
        "loop.py": "loop.py",
        "dangling.py": "none",
        "out.py": "../outside.py",
        "up": "..",
        "env.py": ".env",
    }
    for name, target in (links | {"alias.py": "real.py"}).items():
        (workspace.root / name).symlink_to(target)
    os.mkfifo(workspace.root / "a.py")
    assert set(workspace.json("index")["skipped"]) == {*links, "alias.py", "a.py"}
    with workspace.bridge().initialize_mcp() as client:
        for path in [*links, "a.py", "../outside.py", "up/outside.py", str(tmp_path / "outside.py"), "a\0"]:
            reply = client.text("understand_file", path=path)
            assert reply.startswith("ERROR: ")
            assert "is not served" in reply or "does not exist" in reply
        assert "defined" in client.text("understand_file", path="alias.py")


@pytest.mark.parametrize("dotfiles", [True, False])
def test_the_home_folder_is_never_crawled(home, dotfiles):
    with Project(home, home, git=dotfiles) as project:
        project.write({"a.py": BASKET, "code/b.py": CODE, ".config/c.py": CODE, ".gitignore": "*" * dotfiles})
        assert "never crawled" in project.error("index")
        assert "never crawled" in project.error("show", ".")
        assert "class Basket" in project.cli("show", "a.py")
        assert "dot-files" in project.error("show", ".config/c.py")
        assert "dot-files" in project.error("show", "c.py", cwd=".config")
        assert project.json("index", cwd="code")["files"] == 1
        assert {each["root"]: each["files"] for each in project.json("status")["workspaces"]}[str(home)] == 0


def test_every_tool_refuses_secrets(workspace):
    key = "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n"
    names = [
        ".env",
        "api/.ENV.local",
        "tls/server.pem",
        "id_ed25519",
        "secrets.yaml",
        ".aws/a.py",
        "ignored.py",
    ]
    workspace.write(dict.fromkeys(names, "hunter2 = 1\n") | {"deploy": key, ".gitignore": "ignored.py"})
    (workspace.home / ".aws").mkdir(exist_ok=True)
    (workspace.home / ".aws/credentials").write_text("hunter2 = 1\n")
    with workspace.bridge().initialize_mcp() as client:
        for path in [*names, "deploy", "~/.aws/credentials", ".git/config"]:
            for tool in ("understand_file", "understand_package"):
                assert "is not served" in client.text(tool, path=path)
            for tool in ("get_file_detail", "find_references"):
                assert "is not served" in client.text(tool, path=path, symbol="hunter2")
        assert "was not found" in client.text("get_file_detail", symbol="hunter2")
        assert "hunter2 = 1" not in client.text("search_code", query="hunter2")
        assert not any(name in client.text("understand_package", path=".") for name in names)


def test_source_named_like_a_secret_is_served(workspace):
    names = ["credentials.py", "env.py", "env/key.py", "secrets.py", "secrets/vault.py"]
    assert indexed(workspace.write(dict.fromkeys(names, CODE))) == names


def test_exclusions_apply_at_once_and_a_repository_cannot_undo_the_users(project):
    project.write(dict.fromkeys(["a.py", "b.py", "c.py"], CODE)).cli("index")
    project.configure(exclude=["a.py"]).write({".llmcacheignore": "b.py\r\n!a.py\r\n"})
    assert indexed(project) == ["c.py"]
    assert "excludes it" in project.error("show", "b.py")


def test_a_malformed_exclusion_matches_nothing(project):
    project.write({"a.py": BASKET, "b.py": BASKET, ".llmcacheignore": "!\nodd\\\n[z-a]\nb.py\n"})
    assert indexed(project) == ["a.py"]


def test_long_paths_and_a_read_only_workspace_work_and_nothing_is_written_there(tmp_path):
    deep = tmp_path.joinpath(*["a-long-folder-name" * 3] * 6)
    (deep / "home").mkdir(parents=True)
    with Project(deep / "work", deep / "home").write({"a.py": BASKET}).commit() as project:
        subprocess.run(["chmod", "-R", "a-w", project.root], check=True)
        before = {path: path.stat().st_ctime_ns for path in project.root.rglob("*")}
        assert project.json("index")["files"] == 1
        with project.bridge().initialize_mcp() as client:
            assert "class Basket" in client.text("understand_file", path="a.py")
        assert {path: path.stat().st_ctime_ns for path in project.root.rglob("*")} == before
        subprocess.run(["chmod", "-R", "u+w", project.root], check=True)


def test_hostile_files_say_why_not_and_harm_no_other(workspace):
    indents = "".join(f"{' ' * depth}if x:\n" for depth in range(600)) + " " * 600 + "'text'\n"
    hostile = {
        "braces.js": b"{" * 20_000 + b"}" * 20_000,
        "indents.py": indents.encode(),
        "line.js": b"var a=1;" * 700_000,
        "binary.c": bytes(range(256)) * 40,
    }
    workspace.write(hostile | {"normal.py": BASKET})
    assert "class Basket" in workspace.cli("show", "normal.py")
    skipped = workspace.json("index")["skipped"]
    assert set(skipped) == set(hostile)
    for name, reason in skipped.items():
        done = workspace.run("show", name)
        assert reason in done.stdout + done.stderr
        assert f"Skipped {name}: {reason}" in workspace.cli("status")
    assert indexed(workspace) == ["normal.py"]


def test_a_tracked_file_is_refused_as_soon_as_git_would_ignore_it(project):
    project.write({"a.py": CODE, "b.py": CODE, "c.py": CODE}).commit().write({".gitignore": "a.py\n"})
    project.cli("watch", "--detach")
    eventually(lambda: "healthy" in project.cli("status"))
    assert [project.run("show", name).returncode for name in ("a.py", "b.py", "c.py")] == [0, 0, 0]
    project.git("rm", "-q", "--cached", "a.py", "b.py", "c.py")
    assert [project.run("show", name).returncode for name in ("a.py", "b.py", "c.py")] == [1, 0, 0]
    (project.root / ".git/info/exclude").write_text("b.py\n")
    assert [project.run("show", name).returncode for name in ("a.py", "b.py", "c.py")] == [1, 1, 0]
