"""Remembered answers, through the real MCP bridge."""

import psutil
import pytest
from inline_snapshot import snapshot

from tests.support.claude_code import Hooks

BASKET = """
def total(prices):
    return sum(prices) - discount(prices)


def discount(prices):
    return 5
"""
QUESTION = "How is the basket total calculated?"
MISS = "No remembered answer."


@pytest.fixture
def client(workspace):
    workspace.write({"shop/basket.py": BASKET, "rates.toml": "tax = 20\n", ".env": "KEY=1\n"}).commit()
    with workspace.bridge() as bridge:
        yield bridge.initialize_mcp()


def remember(client, *sources, question=QUESTION, answer="Sum, less a discount."):
    return client.text("remember_answer", question=question, answer=answer, sources=list(sources))


def recall(client, question=QUESTION):
    return client.text("recall_answer", question=question)


def test_an_answer_is_refused_if_a_file_changed_after_claude_read_it(client, workspace):
    hooks = Hooks(workspace, client)
    hooks.read("rates.toml")
    workspace.write({"rates.toml": "tax = 25\n"})
    assert "has changed since you saw it" in remember(client, "rates.toml")
    hooks.read("rates.toml")
    assert remember(client, "rates.toml").startswith("Stored")
    workspace.write({"rates.toml": "tax = 30\n"})
    hooks.send(event="PostToolUse", tool_name="Edit", path="rates.toml")
    assert remember(client, "rates.toml").startswith("Stored")


def test_an_answer_comes_back_with_its_question(client):
    assert recall(client) == MISS
    assert remember(client, "shop/basket.py:total", "rates.toml", answer="Sum.\nshop/x.py\n").startswith(
        "Stored"
    )
    assert recall(client, "How do we compute the basket total?") == snapshot("""\
Remembered answer (model-written) to: How is the basket total calculated?
> Sum.
> shop/x.py
It rests on 2 sources, unchanged since: rates.toml, shop/basket.py L1-2 total\
""")
    assert recall(client, "Where is the basket total calculated?") == MISS


@pytest.mark.parametrize("source", ["total", "shop/basket.py::total", "shop/basket.py#total", "basket.total"])
def test_a_symbol_survives_edits_around_it_but_not_in_it(client, workspace, source):
    remember(client, source)
    workspace.write({"shop/basket.py": "import os\n" + BASKET.replace("5", "6")})
    assert recall(client).endswith("shop/basket.py L3-4 total")
    workspace.write({"shop/basket.py": BASKET.replace("-", "+")})
    assert recall(client) == f"{MISS} One was stored, but shop/basket.py:total has changed since."


def test_each_branch_has_its_own_answer_and_worktrees_share(client, workspace, tmp_path):
    remember(client, f"{workspace.root}/shop/basket.py:1-2", answer="Five off.")
    workspace.git("switch", "-qc", "sale")
    workspace.write({"shop/basket.py": BASKET.replace("5", "9")}).commit()
    assert recall(client).startswith(MISS)
    remember(client, "shop/basket.py", answer="Nine off.")
    assert "> Nine off." in recall(client)
    workspace.git("switch", "-q", "main")
    assert "> Five off." in recall(client)
    workspace.git("worktree", "add", "-q", tmp_path / "sale", "sale")
    workspace.git("clone", "-q", ".", tmp_path / "clone")
    with workspace.bridge(cwd=tmp_path / "sale") as sale, workspace.bridge(cwd=tmp_path / "clone") as clone:
        assert "> Nine off." in recall(sale.initialize_mcp())
        assert recall(clone.initialize_mcp()) == MISS
    (workspace.root / "shop/basket.py").unlink()
    assert recall(client).startswith(MISS)


def test_a_source_that_changed_after_it_was_served_is_refused(client, workspace):
    client.text("get_file_detail", symbol="total")
    workspace.write({"shop/basket.py": BASKET.replace("-", "+")})
    assert "has changed since you saw it" in remember(client, "total")
    assert recall(client) == MISS
    client.text("get_file_detail", symbol="total")
    assert remember(client, "total").startswith("Stored")


def test_what_is_refused(client):
    refusals = [
        remember(client),
        *(
            remember(client, source)
            for source in ("", "shop", ".env", "../x.py", "gone.py", "rates.toml:tax")
        ),
        *(remember(client, source) for source in ("shop/basket.py:totals", "x" * 5000, "a\0b")),
        *(remember(client, "total", question=text) for text in ("", "How do I fix it?", "why " * 300_000)),
        remember(client, "total", answer=" "),
    ]
    assert [text for text in refusals if not text.startswith("ERROR: Not stored: ")] == []
    assert recall(client) == recall(client, "why " * 300_000) == MISS


def test_search_shows_a_valid_answer_above_its_results(client, workspace):
    remember(client, "shop/basket.py")
    for query in (QUESTION, "calculate basket total"):
        lines = client.text("search_code", query=query).splitlines()
        assert lines[1] == "> Sum, less a discount."
        assert any(line.startswith("shop/basket.py") for line in lines[3:])
    assert "Remembered" not in client.text("search_code", query="basket discount")
    workspace.write({"shop/basket.py": BASKET + "# changed\n"})
    assert "Remembered" not in client.text("search_code", query=QUESTION)


def test_answers_outlive_the_daemon_and_models_load_only_for_a_doubt(project):
    def has_models():
        children = psutil.Process(project.daemon_pid()).children()
        return any("llmcache.features.notes.worker" in child.cmdline() for child in children)

    project.write({"shop/basket.py": BASKET})
    with project.bridge() as client:
        assert recall(client.initialize_mcp()) == MISS
        remember(client, "total", question="Who wrote the basket module?", answer="Ada.")
    project.cli("stop")
    with project.bridge() as client:
        assert "> Ada." in recall(client.initialize_mcp(), "Tell me who wrote the basket module")
        assert not has_models()
        assert "> Ada." in recall(client, "Who is the author of the basket module?")
        assert has_models()


def test_stats_count_reuse_and_gc_removes_what_is_unused(project):
    project.write({"shop/basket.py": BASKET})
    with project.bridge() as client:
        remember(client.initialize_mcp(), "total")
        project.cli("gc")
        assert "> Sum" in recall(client)
        assert "by reusing summaries and answers: 5." in project.cli("stats")
        assert project.json("gc", "--max-age", "0")["answers"] == 1
        assert recall(client) == MISS
