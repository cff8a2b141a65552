"""A short, seeded run of the soak benchmark."""

from tests.benchmarks.soak import soak


def test_kills_cost_no_answer_no_summary_and_leave_no_orphan(project):
    counts = soak(project, clients=6, kills=8, seed=1, calm_rounds=2)
    assert counts["Daemons killed"] > 0
    assert counts["Questions"] >= 60
    assert (counts["Wrong or stale answers"], counts["Summaries lost"], counts["Orphan processes"]) == (
        0,
        0,
        0,
    )
