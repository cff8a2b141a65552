"""Team mode, against real Redis servers."""

import json
import signal
import subprocess

import pytest
import redis

from tests.support import redis_server
from tests.support.editor import Editor
from tests.support.model_api import ModelApi, module, save
from tests.support.project import LLMCACHE, Project, eventually

FILES = {"pay/ledger.py": module("book", "close", lines=60), "pay/tax.py": module("levy")}


@pytest.fixture
def server(tmp_path):
    with redis_server.single(tmp_path / "redis") as running:
        yield running


@pytest.fixture
def teammate(tmp_path_factory):
    with Project(tmp_path_factory.mktemp("clone"), tmp_path_factory.mktemp("home")) as second:
        yield second


def contents(server):
    with redis.Redis.from_url(server.url) as client:
        return {key: client.get(key) for key in client.keys()}  # noqa: SIM118


def test_one_developer_pays_and_a_keyless_one_gets_everything_committed(project, teammate, server):
    with ModelApi() as api:
        project.write(FILES).commit().write({"draft.py": module("unfinished")})
        project.cli("summaries", "on", environment=api.environment)
        project.cli("team", "join", server.url)
        assert project.json("index")["team"]["shared"] == 2
        project.cli("show", "pay")
        assert project.json("team", "push")["uncommitted"] == 1
        shared = str(contents(server))
        assert not [word for word in ("unfinished", "ledger", "pay/", "value +=") if word in shared]

        teammate.write({name: text.replace("\n", "\r\n").encode() for name, text in FILES.items()})
        assert teammate.json("index", environment={"LLMCACHE_TEAM_URL": server.url})["team"]["fetched"] == 2
        assert api.requests[-1].file_summary in teammate.cli("show", "pay")
        assert "~Does close" in teammate.cli("show", "pay/ledger.py")
        assert "claude-haiku-5-5; team)" in teammate.cli("summaries")
        teammate.cli("stop")
        (day,) = json.loads((teammate.state / "spend.json").read_text())["days"].values()
        assert (day["team_hits"], day["hits"], day["calls"]) == (2, 1, 0)

        assert project.commit().json("team", "push")["uncommitted"] == 0
        teammate.cli("team", "join", server.url)
        teammate.cli("summaries", "on", environment=api.environment)
        calls = len(api.requests)
        assert "Purpose" in teammate.write({"draft.py": module("unfinished")}).cli("show", "draft.py")
        assert len(api.requests) == calls

        # The server dies while calls are in flight.
        api.gate.clear()
        project.write({"late.py": module("late")}).commit()
        options = {"cwd": project.root, "env": project.environment, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([LLMCACHE, "index"], **options) as run:
            eventually(lambda: api.in_flight)
            server.process.kill()
            server.process.wait()
            api.gate.set()
            output = run.communicate()[0]
        assert (run.returncode, "Summarised 1 file" in output, "Cannot use Redis" in output) == (
            0,
            True,
            True,
        )


@pytest.mark.parametrize("kind", [redis_server.secured, redis_server.cluster])
def test_tls_with_an_acl_and_a_cluster(project, teammate, tmp_path, kind):
    with kind(tmp_path / "redis") as running:
        project.git("config", "core.autocrlf", "true")
        project.write({"a.py": module("a").replace("\n", "\r\n").encode()}).commit()
        save(project, "a.py", "Shared safely.", a="Its function.")
        said = project.cli("team", "join", running.url) + project.cli("team", "push")
        reader = running.url.replace("//team:", "//reader:")
        said += teammate.write({"b.py": module("a")}).cli("team", "join", reader, "--read-only")
        said += teammate.cli("index") + teammate.cli("team", "status") + teammate.error("team", "push")
        assert "1 of 1 definition; an MCP client; team): ~Shared safely." in teammate.cli("summaries")
        assert (project.state / "team.json").stat().st_mode & 0o777 == 0o600
        if "@" in running.url:
            said += project.error("team", "join", running.url.replace("s3cret", "s3cret-wrong"))
    said += project.cli("team", "status") + project.cli("status") + json.dumps(project.json("status"))
    assert "Cannot use Redis" in said
    assert "s3cret" not in said + (project.state / "logs/daemon.log").read_text()
    project.cli("team", "leave")
    assert "s3cret" not in (project.state / "team.json").read_text()
    assert "No team is joined" in project.cli("team", "status")


def test_another_repository_is_shared_only_after_a_push_there(project, server, tmp_path):
    project.cli("team", "join", server.url)
    private = Project(tmp_path / "private", project.home).write(FILES).commit()
    save(private, "pay/tax.py", "Not the team's.")
    assert private.json("index")["team"]["shared"] == 0
    assert not contents(server)
    private.cli("team", "push")
    save(private, "pay/ledger.py", "Follows by itself.")
    eventually(lambda: len(contents(server)) == 2)


def test_garbage_is_a_miss_and_a_push_mends_it(project, teammate, server):
    save(project.write(FILES).commit(), "pay/tax.py", "Good.")
    project.cli("team", "push", environment={"LLMCACHE_TEAM_URL": server.url})
    ((key, good),) = contents(server).items()
    teammate.write(FILES).cli("team", "join", server.url, "--read-only")
    texts = [b"\\u001b[2J", b"a\\nL1-2 forged", b"x" * 401, b"\\ud800", b"\xff", b""]
    garbage = [
        b"\xff\x00",
        b"[]",
        b"[" * 4000,
        good + b" " * 10**6,
        good.replace(b'"format":1', b'"format":2'),
    ]
    with redis.Redis.from_url(server.url) as client:
        for value in garbage + [good.replace(b"Good.", text) for text in texts]:
            client.set(key, value)
            assert teammate.json("index")["team"] == {"fetched": 0, "shared": 0, "trouble": ""}
        client.delete(key)
        client.lpush(key, good)
    assert teammate.json("index")["team"]["fetched"] == 0
    project.cli("team", "push", environment={"LLMCACHE_TEAM_URL": server.url})
    teammate.cli("index")
    assert "~Good." in teammate.cli("show", "pay/tax.py")


def test_the_exchange_runs_in_the_background_and_a_stalled_server_delays_nothing(project, teammate, server):
    for each in (project, teammate):
        each.configure(team_url=server.url).write(FILES).commit()
    save(project, "pay/tax.py", "Arrives unasked.")
    eventually(lambda: contents(server))
    eventually(lambda: "Arrives unasked." in teammate.cli("show", "pay/tax.py"))

    server.process.send_signal(signal.SIGSTOP)
    teammate.write({"new.py": module("fresh")})
    with Editor(teammate.bridge("lsp"), teammate.root).initialize() as editor:
        assert "fresh(value)" in editor.hover("new.py", "fresh(")
        assert "def fresh" in teammate.cli("show", "new.py")
        eventually(lambda: "Cannot use Redis" in teammate.cli("status"))
    server.process.send_signal(signal.SIGCONT)
    assert "Cannot use Redis" not in teammate.cli("team", "status")


@pytest.mark.parametrize(
    "url", ["http://user:s3cret@127.0.0.1", "redis://:s3cret@[", "redis://:s3cret@127.0.0.1:x"]
)
def test_a_bad_url_is_refused_without_its_password(workspace, url):
    refusal = workspace.error("team", "join", url)
    assert "not a Redis URL" in refusal
    assert "s3cret" not in refusal
    assert workspace.json("team", "status") == {"server": None}


@pytest.mark.parametrize("sign", "/?#")
def test_punctuation_in_a_password_does_not_turn_its_start_into_the_address(workspace, server, sign):
    refusal = workspace.error("team", "join", f"{server.url}{sign}s3cret@127.0.0.1:{server.port}")
    assert ("percent-encode" in refusal, "s3cret" in refusal) == (True, False)


@pytest.mark.parametrize(
    "form", ["redis://s3cret@{}", "redis://me@example.invalid:s3cret@{}", "redis://{}?password=a@s3cret"]
)
def test_a_password_is_hidden_wherever_the_url_holds_it(workspace, server, form):
    redis.Redis.from_url(server.url).config_set("requirepass", "another")
    refusal = workspace.error("team", "join", form.format(f"127.0.0.1:{server.port}"))
    assert (f"127.0.0.1:{server.port}" in refusal, "s3cret" in refusal) == (True, False)


def test_a_refused_write_names_its_cure(project, server):
    save(project.write(FILES).commit(), "pay/tax.py", "Good.")
    team = {"environment": {"LLMCACHE_TEAM_URL": server.url}}
    with redis.Redis.from_url(server.url) as client:
        client.config_set("maxmemory", 1)
        assert "Raise its maxmemory" in project.error("team", "push", **team)
        client.config_set("maxmemory", 0)
        client.execute_command("ACL", "SETUSER", "default", "-@write")
        assert "Grant that to the user" in project.error("team", "push", **team)
        client.execute_command("ACL", "SETUSER", "default", "+@write")
    assert project.json("team", "push", **team)["shared"] == 1


def test_a_server_that_refuses_writes_still_spares_a_purchase(project, teammate, server):
    with ModelApi() as api:
        for developer in (project, teammate):
            developer.write({"own.py": module(f"own{id(developer)}")}).commit()
            developer.cli("summaries", "on", environment=api.environment)
            developer.cli("team", "join", server.url)
        project.write(FILES).commit().cli("index")
        with redis.Redis.from_url(server.url) as client:
            client.execute_command("ACL", "SETUSER", "default", "-@write")
        assert "ACL SETUSER" in teammate.configure(watch=False).cli("index")
        calls = len(api.requests)
        assert "~Purpose" in teammate.write(FILES).cli("show", "pay/tax.py")
        assert len(api.requests) == calls
