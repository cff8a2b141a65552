"""The commands' own behaviour, and settings."""

import os
import pty
import signal
import subprocess
import termios
import time
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmcache import __version__
from llmcache.cli import COMMANDS
from llmcache.config import Config, config_file, load_config
from llmcache.errors import ConfigError
from tests.support.project import LLMCACHE
from tests.support.samples import BASKET


def test_version_and_help_start_no_daemon(project):
    assert project.cli("--version") == f"llmcache {__version__}"
    overview = project.cli()
    for name in COMMANDS:
        assert f"    {name}" in overview
        assert project.cli(name, "--help").startswith(f"usage: llmcache {name}")
    assert "invalid choice" in project.run("indx").stderr
    assert project.cli("status").startswith("Daemon: not running")
    assert not (project.state / "run").exists()


def test_index_counts_what_it_parsed_and_what_it_knew(project):
    project.write({"a.py": BASKET, "web/b.ts": "let b = 1\n", "web/c.go": "package c\n", "notes.txt": "x"})
    first = project.json("index")
    assert (first["parsed"], first["languages"]) == (3, {"python": 1, "typescript": 1, "go": 1})
    assert "0 parsed, 3 already known" in project.cli("index", project.root, cwd=project.home)
    assert project.json("index", "--include", "*.ts", "--include", "*.py")["files"] == 2
    assert project.json("index", "web")["files"] == 2
    assert "No source file" in project.error("index", "--include", "*.rs")
    assert project.error("index", "none") == "none is not a folder."


def test_index_draws_a_progress_bar_on_a_terminal(project):
    project.write({f"{n}.py": "".join(f"def name_{n}_{m}(): ...\n" for m in range(600)) for n in range(120)})
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    subprocess.run(
        [LLMCACHE, "index"], cwd=project.root, env=project.environment, stderr=terminal, check=True
    )
    os.close(terminal)
    assert b"/120" in os.read(screen, 10_000)
    os.close(screen)


def test_watch_shows_activity_until_interrupted(project):
    project.write({"a.py": BASKET})
    options = {"cwd": project.root, "env": project.environment, "stdout": subprocess.PIPE, "text": True}
    # A shell's background jobs ignore SIGINT, and so would their children.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([LLMCACHE, "watch"], **options) as watch, ExitStack() as at_the_end:
        at_the_end.callback(watch.send_signal, signal.SIGINT)
        assert any(line.startswith("Watching") for line in watch.stdout)
        project.write({"b.py": "x = 1\n"})
        assert watch.stdout.readline().endswith(" indexed b.py\n")
        (project.root / "a.py").unlink()
        assert watch.stdout.readline().endswith(" removed a.py\n")
    assert watch.returncode == 130


def test_a_detached_watch_keeps_the_daemon_past_its_idle_time(project):
    project.configure(idle_seconds=0).cli("watch", "--detach")
    time.sleep(2)
    assert "kept warm until `llmcache stop`" in project.cli("status")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("idle_secs: 3", "sets idle_secs, which llmcache does not know. Did you mean idle_seconds?"),
        ("daily_budget: lots", "has a wrong value: Expected `float | null`, got `str` - at `daily_budget`."),
        ("extensions: {.x: pyhton}", "maps .x to pyhton, which llmcache does not know. Did you mean python?"),
        ("team_url: redis://:hunter2@x\n\twatch: 1", "line 2, is not valid YAML"),
        ("- watch", "must hold lines of `name: value`."),
    ],
)
def test_a_typo_in_the_config_is_named(project, text, message):
    project.configure()
    (project.state / "config.yaml").write_text(text)
    for command in ("index", "status"):
        error = project.error(command)
        assert message in error
        assert "hunter2" not in error
    with project.bridge() as client:
        assert message in client.request("initialize", {})["error"]["message"]


def test_a_typo_in_the_environment_is_named(project):
    assert "Did you mean LLMCACHE_LOG_DIR?" in project.error("index", environment={"LLMCACHE_LOGDIR": "x"})
    assert "LLMCACHE_DAILY_BUDGET has a wrong" in project.error(
        "index", environment={"LLMCACHE_DAILY_BUDGET": "-1"}
    )


def test_the_environment_moves_the_state_the_store_and_the_log(project, tmp_path):
    places = {"LLMCACHE_HOME": "state", "LLMCACHE_DB": "store", "LLMCACHE_LOG_DIR": "log"}
    project.environment |= {name: str(tmp_path / place) for name, place in places.items()}
    project.cli("index")
    assert all((tmp_path / path).exists() for path in ("state/run", "store/index/data.mdb", "log/daemon.log"))
    assert not project.state.exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_config_as_windows_saves_it(encoding):
    config_file().parent.mkdir()
    config_file().write_bytes("# Réglages généraux\r\nwatch: No\r\nidle_seconds: 7\r\n".encode(encoding))
    assert load_config() == Config(watch=False, idle_seconds=7)


@given(st.lists(st.sampled_from([*Config.__struct_fields__, *":-[]{}&*!\n'1", ": ", "\0", "2020-13-45"])))
def test_any_config_is_understood_or_explained(words):
    config_file().parent.mkdir(exist_ok=True)
    config_file().write_text("".join(words))
    try:
        assert isinstance(load_config(), Config)
    except ConfigError as error:
        assert "config.yaml" in str(error)
