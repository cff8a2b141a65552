"""A second developer's first index of Django, the cost of following repairs, and a server that hangs."""

import signal
import time

import redis

from tests.benchmarks.corpora import arguments, from_pypi
from tests.benchmarks.measuring import print_table, project_of, scratch, seconds
from tests.benchmarks.summaries import probe, ratio
from tests.support import redis_server
from tests.support.model_api import ModelApi
from tests.support.project import Project


def main():
    parser = arguments(__doc__)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    corpus = from_pypi(options.cache, "django==5.2.7")
    with scratch() as folder, ModelApi() as api, redis_server.single(folder / "redis") as server:
        team = {"LLMCACHE_TEAM_URL": server.url}
        with project_of(corpus, folder) as first:
            first.cli("summaries", "on", environment=api.environment)
            shared = first.json("index", environment=team)["team"]["shared"]

        def developer(name):
            (folder / name).mkdir()
            return Project(first.root, folder / name, git=False)

        alone, joined = [], []
        for run in range(options.runs):
            for times, environment in ((alone, {}), (joined, team)):
                with developer(f"{run}-{len(environment)}") as each:
                    times.append(seconds(each.cli, "index", environment=environment))
        with developer("with a key") as second:
            second.cli("summaries", "on", environment=api.environment)
            api.requests.clear()
            fetched = second.json("index", environment=team)["team"]["fetched"]
            rows = [
                (
                    "A second developer's index: model calls",
                    f"{len(api.requests)} ({fetched} of {shared} fetched)",
                    0,
                ),
                ("Its time ÷ a keyless index", ratio(joined, alone), "within 1.5×"),
            ]
            rows += lookups(second, server)
        with developer("cut off") as third, developer("alone") as fourth:
            rows += while_it_hangs(third, fourth, server)
    print_table(["", "Measured", "Target"], rows)


def lookups(member, server):
    """Counts the keys that a member who has every summary asks for."""
    client = redis.Redis.from_url(server.url)

    def asked():
        counts = client.info("stats")
        return counts["keyspace_hits"] + counts["keyspace_misses"]

    member.cli("team", "join", server.url, "--read-only")
    before = asked()
    member.cli("index")
    yield "Keys looked up by a later index", f"{asked() - before:,} ({client.dbsize():,} stored)", ""
    member.cli("watch", "--detach")
    before = asked()
    time.sleep(125)
    yield "Keys looked up in two idle minutes", f"{asked() - before:,}", "2,000 summaries a minute"


def while_it_hangs(joined, alone, server):
    """Two daemons, asked in turn. Nothing has been fetched, so the one that has joined keeps trying."""
    server.process.send_signal(signal.SIGSTOP)
    for project in (joined.configure(team_url=server.url), alone):
        project.cli("index")
    hung, usual = [], []
    with probe(joined) as with_team, probe(alone) as without:
        for number in range(400):
            if number % 50 == 0:
                joined.write({"schedule_refresh.py": f"a = {number}"})
            hung.append(with_team())
            usual.append(without())
    assert "Timeout" in joined.cli("status")
    for column, name in enumerate(("Hover", "Outline")):
        measured = ratio([pair[column] for pair in hung], [pair[column] for pair in usual])
        yield f"{name} p50 with the server hung ÷ with no team", measured, "unchanged"


if __name__ == "__main__":
    main()
