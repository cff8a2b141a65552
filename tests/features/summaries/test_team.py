"""Team mode, against real Redis servers."""

import json
import random
import signal
import subprocess
from contextlib import contextmanager

import pytest
import redis

from llmcache.features.summaries.store import StoredSummary, SummaryStore
from llmcache.features.summaries.team.redis_store import TeamStore
from llmcache.features.summaries.team.sharing import Sharing
from llmcache.store.blobs import Store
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


@contextmanager
def monitored(server):
    """Yields a list, which ends up with every command that named a summary."""
    commands = []
    with redis.Redis.from_url(server.url) as client, client.monitor() as monitor:
        yield commands
        client.echo("end")
        while (command := monitor.next_command()["command"]) != "ECHO end":
            commands += [command] * ("llmcache:summary" in command)


def key_of(server, text):
    (key,) = (key for key, value in contents(server).items() if f'"{text}"'.encode() in value)
    return key


@pytest.fixture
def pair(project, teammate, server):
    """Two members, who both hold a bad line that the first wrote."""
    for each in (project, teammate):
        each.write(FILES).commit().cli("team", "join", server.url)
    save(project, "pay/tax.py", "Bad.", levy="Sound.")
    project.cli("team", "push")
    teammate.cli("index")
    assert "~Bad." in teammate.cli("show", "pay/tax.py")
    return project, teammate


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


@pytest.mark.parametrize(
    "how", ["elsewhere", "read-only", "outside", "released read-only", "released outside"]
)
def test_a_repository_that_never_joined_sends_no_digests(project, server, tmp_path, how):
    if how.startswith("released"):
        project.state.mkdir()
        recorded = {"url": server.url, "read_only": "read" in how, "folders": ["/"] * ("outside" in how)}
        (project.state / "team.json").write_text(json.dumps({"format": 1} | recorded))
    else:
        options = ["--read-only"] * (how == "read-only")
        project.cli("team", "join", server.url, *options, cwd=project.home if how == "outside" else ".")
    private = Project(tmp_path / "private", project.home).write(FILES).commit()
    command = "`llmcache team join --read-only`" if "read" in how else "`llmcache team join`"
    with ModelApi() as api, monitored(server) as sent:
        private.cli("summaries", "on", environment=api.environment)
        private.cli("show", "pay/tax.py")
        assert command in private.cli("index", environment={"LLMCACHE_TEAM_URL": server.url})
        assert command in private.cli("status")
        assert api.requests
    assert not sent
    with monitored(server) as sent:
        private.cli(*command.strip("`").split()[1:])
        private.cli("index")
    assert sent
    assert bool(contents(server)) == ("read" not in how)


@pytest.mark.parametrize("how", ["joined", "released", "variable"])
def test_a_submodule_is_the_teams_and_a_clone_is_not(project, server, tmp_path, how):
    for name in ("part", "stranger"):
        Project(tmp_path / name, project.home).write({f"{name}.py": module(name)}).commit()
    project.git("submodule", "add", "-q", tmp_path / "part")
    project.git("clone", "-q", tmp_path / "stranger")
    project.git("-c", "advice.addEmbeddedRepo=false", "add", "stranger")
    save(project.commit(), "part/part.py", "The team's.", part="Its function.")
    save(project, "stranger/stranger.py", "Not the team's.")
    with monitored(server) as sent:
        if how == "joined":
            project.cli("team", "join", server.url)
        elif how == "released":
            recorded = {"format": 1, "url": server.url, "read_only": False, "folders": [str(project.root)]}
            (project.state / "team.json").write_text(json.dumps(recorded))
        team = {"LLMCACHE_TEAM_URL": server.url} if how == "variable" else {}
        assert project.json("index", environment=team)["left_out"]["team"] == [f"{project.root}/stranger"]
        project.cli("team", "push", environment=team)
        project.cli("index", cwd="stranger")
    named = {word.encode() for command in sent for word in command.split() if word.startswith("llmcache:")}
    assert (
        named == contents(server).keys() == {key_of(server, "The team's."), key_of(server, "Its function.")}
    )


def test_a_push_replaces_a_bad_line_for_everyone_even_its_author(pair, server):
    author, teammate = pair
    save(teammate, "pay/tax.py", "Good.")
    assert teammate.json("team", "push")["shared"] == 0
    assert "PATH" in teammate.error("team", "push", "--replace")
    assert teammate.json("team", "push", "--replace", "pay/tax.py")["replaced"] == 1
    with Editor(author.bridge("lsp"), author.root).initialize() as editor:
        author.write({"touched.py": module("touched")})
        eventually(lambda: "Good" in editor.hover("pay/tax.py", "levy("))
    author.cli("team", "push", "--replace", ".")
    assert json.loads(contents(server)[key_of(server, "Good.")])["format"] == 1
    with ModelApi() as api:
        author.cli("summaries", "on", environment=api.environment)
        author.write({"pay/tax.py": module("levy") + "\n"}).cli("index")
    assert "levy: Sound." in api.sent
    assert "Bad." not in api.sent


def test_a_line_dropped_for_the_team_does_not_come_back(pair, server):
    author, teammate = pair
    key = key_of(server, "Bad.")
    bad = contents(server)[key]
    teammate.cli("summaries", "drop", "pay/tax.py")
    assert "Did not fetch the dropped summaries of 1 file" in teammate.cli("index")
    teammate.cli("team", "push", "--replace", "pay")
    author.cli("team", "push")
    assert "Bad." not in str(contents(server)) + author.cli("summaries")
    redis.Redis.from_url(server.url).set(key, bad)  # as the first release would
    for each in pair:
        each.cli("index")
        assert "Bad." not in each.cli("summaries")


def test_a_rewrite_does_not_take_the_teams_line_and_reaches_the_team(pair, server):
    author, teammate = pair
    with ModelApi() as api:
        teammate.cli("summaries", "on", environment=api.environment)
        assert teammate.json("summaries", "rewrite", "--from", "team")["paths"] == ["pay/tax.py"]
        (request,) = api.requests
    assert "Bad." not in request.text
    teammate.cli("team", "push", "--replace", "pay/tax.py")
    assert "Followed the server's changes to the summaries of 1 file" in author.cli("index")
    assert request.file_summary in author.cli("show", "pay/tax.py")


def test_copies_follow_a_repair_by_hand_and_no_daemon_undoes_it(pair, server):
    author, teammate = pair
    key, client = key_of(server, "Bad."), redis.Redis.from_url(server.url)
    client.set(key, contents(server)[key].replace(b"Bad.", b"Mended."))
    teammate.cli("index")
    assert "~Mended." in teammate.cli("show", "pay/tax.py")
    client.delete(key)
    for each in (teammate, author):
        each.cli("stop")
        each.cli("index")
    assert "Mended." not in teammate.cli("show", "pay/tax.py")
    teammate.cli("team", "push")
    assert key not in contents(server)


@pytest.mark.parametrize("loss", ["eviction", "flush", "unknown"])
def test_what_the_server_may_only_have_lost_stays_until_a_command(pair, server, loss):
    _, teammate = pair
    client, before = redis.Redis.from_url(server.url), contents(server)
    if loss == "eviction":
        client.config_set("maxmemory-policy", "allkeys-lru", "maxmemory", 1)
        eventually(lambda: not client.dbsize())
        client.config_set("maxmemory", 0)
    elif loss == "flush":
        client.flushall()
    else:
        client.execute_command("ACL", "SETUSER", "default", "-info")
        client.delete(*before)
    assert "Kept the summaries of 1 file" in teammate.cli("index")
    assert "~Bad." in teammate.cli("show", "pay/tax.py")
    assert not contents(server)
    assert teammate.json("team", "push")["shared"] == 1
    assert contents(server).keys() == before.keys()
    client.flushall()
    assert teammate.json("team", "pull")["repaired"] == 1
    assert "Bad." not in teammate.cli("summaries")


def test_the_teams_summaries_can_be_dropped_after_leaving_and_taken_back(pair, server):
    _, teammate = pair
    save(teammate, "pay/ledger.py", "My own.")
    teammate.cli("team", "leave")
    assert teammate.json("summaries", "drop", "--all", "--from", "team", cwd=teammate.home)["summaries"] == 2
    assert [row["summary"] for row in teammate.json("summaries")] == ["My own."]
    assert teammate.json("team", "pull", environment={"LLMCACHE_TEAM_URL": server.url})["fetched"] == 1


def test_a_cluster_says_whether_a_key_was_deleted_or_lost(tmp_path):
    with redis_server.cluster(tmp_path / "redis") as running:
        store = TeamStore(running.url)
        store.put_many({b"a": b"1"})
        period, client = store.lossless_period(), redis.RedisCluster.from_url(running.url)
        assert client.delete(b"llmcache:summary:1:61")
        assert period == store.lossless_period() != ""
        client.flushall(target_nodes=client.get_primaries()[-1])
        assert store.lossless_period() != period


@pytest.mark.parametrize("seed", range(4))
def test_whatever_came_before_a_repair_ends_the_line_that_it_replaced(server, tmp_path, seed):
    chance, keys, client = random.Random(seed), [b"k"], redis.Redis.from_url(server.url)
    stores = [Store(tmp_path / name, durable=False) for name in "abc"]
    members = [(SummaryStore(store), Sharing(SummaryStore(store), TeamStore(server.url))) for store in stores]

    def exchange(sharing, *, push=False, overwrite=False):
        sharing.fetch(keys)
        sharing.share(keys, restore=push, overwrite=overwrite)

    for step in range(60):
        local, sharing = chance.choice(members)
        if chance.random() < 0.6:
            local.put({b"k": StoredSummary(f"Line {step}.", "model", 1)})
        else:
            local.drop(keys)
        if chance.random() < 0.3:
            client.flushall()
        exchange(sharing, push=chance.random() < 0.5)
        for _, each in members:
            exchange(each)
        if not (bad := json.loads(client.get("llmcache:summary:1:6b") or "{}").get("text")):
            continue
        local, sharing = chance.choice(members)
        sharing.fetch(keys, mirror=True)
        local.drop(keys)
        sharing.fetch(keys)
        local.drop(keys)
        if chance.random() < 0.5:
            local.put({b"k": StoredSummary(f"Mended {step}.", "model", 1)})
        exchange(sharing, push=True, overwrite=True)
        for local, each in chance.sample(members, 3):
            exchange(each, push=True)
            assert bad not in [entry.text for entry in local.get(keys).values()]
        assert bad not in str(contents(server))
    for store in stores:
        store.close()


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
