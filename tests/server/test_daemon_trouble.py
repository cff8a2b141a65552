"""A daemon that is stopping, suspended, stuck, cut off from its folder, or on another host."""

import argparse
import fcntl
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import psutil
import pytest

from llmcache.cli import stop
from llmcache.client.connection import connect_if_running
from llmcache.client.control import request
from llmcache.errors import Unavailable
from llmcache_protocol.hello import encode_hello
from tests.server.test_daemon import is_gone
from tests.support.model_api import ModelApi, error, module
from tests.support.project import LLMCACHE, eventually
from tests.support.samples import BASKET

OUTLINE = {"name": "understand_file", "arguments": {"path": "a.py"}}


@pytest.fixture
def api(project):
    """A model that holds one paid call in flight until its gate is set."""
    with ModelApi() as api:
        project.configure(summary_wait_seconds=0.1).write({"a.py": module("a")})
        project.cli("summaries", "on", environment=api.environment)
        api.gate.clear()
        project.cli("show", "a.py")
        eventually(lambda: api.requests)
        yield api


def start_stop(project):
    pipe = subprocess.PIPE
    return subprocess.Popen([LLMCACHE, "stop"], env=project.environment, stdout=pipe, stderr=pipe, text=True)


def assert_bought_once(project, api):
    assert "Purpose" in project.cli("show", "a.py")
    assert len(api.requests) == 1
    assert project.json("status")["summaries"]["reserved"] == 0


def test_stop_keeps_a_paid_call_and_clients_are_served_meanwhile(project, api):
    with project.bridge().initialize_mcp() as client:
        old = project.daemon_pid()
        assert "is reserved" in project.cli("status")
        with start_stop(project) as stopping:
            assert "Waiting for 1 paid call" in stopping.stderr.readline()
            assert "a(value)" in client.text("understand_file", path="a.py")
            assert "a(value)" in project.cli("show", "a.py")
            assert project.daemon_pid() != old
            assert stopping.poll() is None
            api.gate.set()
            assert stopping.communicate() == ("Stopped the daemon.\n", "")
    eventually(lambda: is_gone(old))
    eventually(lambda: "Purpose" in project.cli("show", "a.py"))
    assert_bought_once(project, api)


@pytest.mark.parametrize("ending", ["SIGTERM", "SIGTERM to its group", "suspended group", "no socket"])
def test_every_orderly_exit_keeps_a_paid_call(project, api, ending):
    pid = project.daemon_pid()
    (socket,) = project.state.glob("run/*.sock")
    if ending == "no socket":
        socket.unlink()
        eventually(lambda: "Stopping" in (project.state / "logs/daemon.log").read_text())
    else:
        send = os.killpg if "group" in ending else os.kill
        send(os.getpgid(pid), signal.SIGSTOP if "suspended" in ending else signal.SIGTERM)
        with start_stop(project) as stopping:
            assert any("Waiting for 1 paid call" in line for line in stopping.stderr)
            stopping.kill()
    api.gate.set()
    eventually(lambda: is_gone(pid))
    assert list(project.state.glob("run/*.sock")) == []
    assert_bought_once(project, api)


def test_stop_does_not_sit_out_the_pause_before_a_retry(project):
    with ModelApi() as api:
        api.respond = error(429, "Slow down", retry_after="59")
        project.configure(summary_wait_seconds=0.1).write({"a.py": module("a")})
        project.cli("summaries", "on", environment=api.environment)
        project.cli("show", "a.py")
        eventually(lambda: api.requests)
        pid = project.daemon_pid()
        os.kill(pid, signal.SIGTERM)
        eventually(lambda: is_gone(pid))
        assert len(api.requests) == 1


def test_status_shows_what_a_killed_daemon_reserved(project, api):
    status = project.json("status")
    os.kill(status["pid"], signal.SIGKILL)
    eventually(lambda: is_gone(status["pid"]))
    for is_running in (False, True):
        assert project.json("status")["running"] == is_running
        assert project.json("status")["summaries"]["reserved"] == status["summaries"]["reserved"] > 0
        assert "is reserved" in project.cli("status")
        project.cli("stats")


def test_a_suspended_daemon_is_named_by_commands_and_bridges_and_ended_by_stop(project):
    project.write({"a.py": BASKET})
    with project.bridge().initialize_mcp() as client:
        expected = client.text("understand_file", path="a.py")
        daemon = psutil.Process(project.daemon_pid())
        processes = [daemon, *daemon.children()]
        for process in processes:
            process.suspend()
        larger_than_the_buffer = {"name": "search_code", "arguments": {"query": "x" * 2_000_000}}
        messages = [client.request("tools/call", call) for call in (OUTLINE, larger_than_the_buffer)]
        for message in [project.error("status"), *(each["error"]["message"] for each in messages)]:
            assert f"(pid {daemon.pid}) is suspended" in message
            assert "`llmcache stop`" in message
        assert project.cli("stop") == "Stopped the daemon."
        eventually(lambda: all(is_gone(process.pid) for process in processes))
        assert client.text("understand_file", path="a.py") == expected


def test_a_suspended_daemon_without_a_socket_is_found_by_its_lock(project):
    project.cli("index")
    daemon = psutil.Process(project.daemon_pid())
    daemon.suspend()
    next(project.state.glob("run/*.sock")).unlink()
    for command in ("status", "index"):
        assert f"(pid {daemon.pid}) is suspended" in project.error(command)
    assert project.cli("stop") == "Stopped the daemon."
    eventually(lambda: is_gone(daemon.pid))


@pytest.fixture
def ask(project, monkeypatch):
    """Makes a request from this process, which soon takes a silent daemon to be stuck."""
    for name in ("client.connection", "cli.stop"):
        monkeypatch.setattr(f"llmcache.{name}.STUCK_SECONDS", 2)

    def ask(method, **params):
        (socket,) = project.state.glob("run/*.sock")
        hello = encode_hello("control", str(project.root))
        return request(connect_if_running(str(socket), hello), method, params)

    return ask


def test_a_stuck_daemon_is_named_and_killed_by_stop(project, ask, capsys):
    (folder := project.state / "run").mkdir(parents=True)
    # This stand-in has a daemon's command line, and listens, but answers nothing.
    code = "import socket; s = socket.socket(socket.AF_UNIX); s.bind('a.sock'); s.listen(); print(); input()"
    command, pipe = [sys.executable, "-uc", code, "-m", "llmcache.server"], subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, start_new_session=True) as daemon:
        daemon.stdout.readline()
        with pytest.raises(Unavailable, match=rf"\(pid {daemon.pid}\) is stuck.*`llmcache stop`"):
            ask("status")
        stop.run(argparse.Namespace())
    assert f"Killed pid {daemon.pid}" in capsys.readouterr().err
    assert daemon.returncode == -signal.SIGKILL


def test_a_slow_request_is_not_taken_for_a_stuck_daemon_and_a_suspended_worker_is_resumed(project, ask):
    project.configure(watch=False).write({"a.py": "def early(): ...\n"}).cli("index")
    workers = psutil.Process(project.daemon_pid()).children()
    for worker in workers:
        worker.suspend()
    project.write({"a.py": "def late(): ...\n"})
    assert "late()" in ask("search_code", query="late")["text"]
    assert project.json("index")["skipped"] == {}
    assert all(worker.status() != psutil.STATUS_STOPPED for worker in workers)


@pytest.mark.parametrize("part", [".", "run", "db"])
def test_a_daemon_leaves_when_its_files_are_deleted_and_recreates_none(project, part):
    project.write({"a.py": BASKET})
    with project.bridge().initialize_mcp() as client:
        expected = client.text("understand_file", path="a.py")
        pid = project.daemon_pid()
        shutil.rmtree(project.state / part)
        eventually(lambda: is_gone(pid))
        assert not (project.state / part).exists()
        assert client.text("understand_file", path="a.py") == expected


@contextmanager
def holding(path, record):
    with open(path, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lock.write(record)
        lock.flush()
        yield


@pytest.mark.parametrize("build", ["this", "another"])
def test_a_lock_held_by_another_host_is_named_and_its_pid_is_left_alone(project, build):
    project.cli("index")
    project.cli("stop")
    lock = next(project.state.glob("run/*.lock")) if build == "this" else project.state / "run/other.lock"
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        with holding(lock, f"{bystander.pid} far-away\n"):
            for command in ("index", "status", "stop"):
                message = project.error(command)
                assert f"the host far-away (pid {bystander.pid})" in message
                assert "LLMCACHE_HOME" in message
        with holding(lock, f"{bystander.pid} {os.uname().nodename}\n"):
            project.run("stop")
        assert bystander.poll() is None
    project.cli("index")


def test_a_lock_whose_holder_left_no_record_fails_too_but_not_if_it_is_soon_free(project):
    project.cli("index")
    project.cli("stop")
    (lock,) = project.state.glob("run/*.lock")
    with holding(lock, ""):
        assert "another host" in project.error("index")
    with open(lock) as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        threading.Timer(0.5, held.close).start()
        project.cli("index")


def test_the_daemon_is_no_fork_and_no_child_of_its_client(project):
    """macOS's frameworks, FSEvents among them, must not be used between a fork and an exec."""
    with project.bridge().initialize_mcp() as client:
        daemon = psutil.Process(project.daemon_pid())
        assert daemon not in psutil.Process(client.process.pid).children(recursive=True)
        assert os.getsid(daemon.pid) == daemon.pid
        if psutil.LINUX:
            with open(f"/proc/{daemon.pid}/stat") as stat:
                flags, forked_without_exec = int(stat.read().rpartition(")")[2].split()[6]), 0x40
            assert not flags & forked_without_exec
