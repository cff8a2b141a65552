"""Measures the longest that one client waits while the daemon does heavy work for another."""

import fcntl
import itertools
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from llmcache.store.blobs import Store
from tests.benchmarks import corpora
from tests.benchmarks.measuring import duration, print_table, project_of, scratch, seconds
from tests.support.project import Project

UNUSED_VALUES, VALUE_BYTES = 100_000, 3000
LOCK_SECONDS = 4


def main():
    cache = corpora.arguments(__doc__).parse_args().cache
    small, large = corpora.from_pypi(cache, "click==8.1.8"), corpora.large_tree(cache)
    with scratch() as folder, project_of(large, folder) as busy:
        # The upkeep, which writes to both stores, then runs every second.
        busy.configure(idle_seconds=5)
        quiet = Project(corpora.as_repository(small, folder / "quiet"), busy.home, git=False)
        with quiet.bridge().initialize_mcp() as bystander, busy.bridge().initialize_mcp() as other:
            quiet.cli("index")
            paths = [str(path) for path in sorted(quiet.root.rglob("*.py"))]

            def row(name, work):
                times = times_during(work, bystander, paths)
                return [name, f"{len(times):,}", duration(statistics.median(times)), duration(max(times))]

            rows = [row("A cold index of the large tree, and its first search", lambda: index(busy))]
            rows.append(row("A checkout that changes 2,000 files", prepare_checkout(busy)))
            size = add_unused_values(busy)
            rows.append(
                row(f"`gc` of a {size / 1e6:.0f} MB index", lambda: busy.cli("gc", "--max-age", "0s"))
            )
            rows.append(row(f"Both stores locked for {LOCK_SECONDS} s", lambda: hold_locks(busy, other)))
            rows.append(row("Nothing", lambda: time.sleep(LOCK_SECONDS)))
    print_table(["Meanwhile", "Outlines", "Median", "Longest"], rows)


def times_during(work, client, paths):
    """Asks for an outline every 5 ms until the work is done, and returns how long each took."""
    times = []
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        for path in itertools.takewhile(lambda _: not working.done(), itertools.cycle(paths)):
            times.append(seconds(client.text, "understand_file", path=path))
            time.sleep(0.005)
        working.result()
    return times


def index(project):
    project.cli("index")
    project.cli("search", "parse the header")
    project.cli("show", ".")


def prepare_checkout(project):
    """Commits the change in a worktree, so that the daemon meets its content only at the checkout."""
    other = project.root.with_name("other")
    project.git("worktree", "add", "-q", "--detach", other)
    for path in sorted(other.rglob("*.py"))[:2000]:
        path.write_bytes(path.read_bytes() + b"\n# Changed.\n")
    project.git("-C", other, "commit", "-qam", "other")
    commit = project.git("-C", other, "rev-parse", "HEAD").strip()
    return lambda: (project.git("checkout", "-q", commit), index(project))


def add_unused_values(project):
    """Grows the index as many old branches would, and returns its size."""
    with closing(Store(project.state / "db/index", durable=False)) as store:
        store.put_many(("uses", os.urandom(32), bytes(VALUE_BYTES)) for _ in range(UNUSED_VALUES))
        return store.database.size()


def hold_locks(project, client):
    """Holds both write locks from this process, while a client parses a new file and saves a summary."""
    project.write({"new.py": f"def new_{os.urandom(4).hex()}(value):\n    value += 1\n    return value\n"})
    with (
        ThreadPoolExecutor(1) as pool,
        open(project.state / "db/data/writer.lock") as data,
        open(project.state / "db/index/writer.lock") as index,
    ):
        fcntl.flock(data, fcntl.LOCK_EX)
        fcntl.flock(index, fcntl.LOCK_EX)
        pool.submit(client.text, "understand_file", path="new.py")
        pool.submit(client.text, "save_summaries", path="new.py", summary="Adds one.")
        time.sleep(LOCK_SECONDS)


if __name__ == "__main__":
    main()
