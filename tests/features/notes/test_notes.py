"""Notes, through the real MCP bridge."""

import re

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
HEADING = "Earlier note (model-written), which answers only this question: "


@pytest.fixture
def client(workspace):
    workspace.write({"shop/basket.py": BASKET, "rates.toml": "tax = 20\n", ".env": "KEY=1\n"}).commit()
    with workspace.bridge() as bridge:
        yield bridge.initialize_mcp()


def remember(client, *sources, question=QUESTION, answer="Sum, less a discount."):
    return client.text("remember_answer", question=question, answer=answer, sources=list(sources))


def recall(client, question=QUESTION):
    return client.text("recall_answer", question=question)


def questions(reply):
    return re.findall(rf"(?m)^{re.escape(HEADING)}(.*\?)", reply)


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
Earlier note (model-written), which answers only this question: How is the basket total calculated?
> Sum.
> shop/x.py
Its sources are unchanged: rates.toml, shop/basket.py L1-2 total\
""")


REWORDINGS = {
    "Why and when is a discount taken off the basket total?": [
        "When and why is a discount taken off the basket total?",
        "What makes the total get discounted?",
        "basket discounts",
        "In which cases do we reduce a basket's total?",
    ],
    "How does a failed payment get retried?": [
        "What happens after a payment fails?",
        "payment retry logic",
        "Could you explain how we retry payments that have failed",
        "exponential backoff",
        "RetryPayment",
    ],
    "Where are user sessions stored?": [
        "Which backend keeps the sessions?",
        "session storage",
        "Sessions vanish\n\nEvery user is logged out when we restart. Are they stored in memory?",
    ],
}
ANSWERS = ["Five off, always.", "Three times, with exponential backoff.", "In the Redis backend."]


def test_rewordings_find_a_note_and_other_questions_do_not(client):
    for question, answer in zip(REWORDINGS, ANSWERS, strict=True):
        remember(client, "rates.toml", question=question, answer=answer)
    for question, rewordings in REWORDINGS.items():
        assert {each: questions(recall(client, each)) for each in rewordings} == {
            each: [question] for each in rewordings
        }
    others = ["How is the logo drawn?", "Which user interface theme has the best contrast?", "why", "?"]
    assert {recall(client, other) for other in others} == {MISS}


def test_a_note_is_shown_only_under_its_own_question(client):
    needs, is_needed = "What are the dependencies of billing?", "What are the dependents of billing?"
    remember(client, "total", question=needs, answer="Tax.")
    for reply in (recall(client, is_needed), client.text("search_code", query="dependents of billing")):
        assert f"{HEADING}{needs}\n> Tax." in reply
    remember(client, "total", question=is_needed, answer="Reports.")
    assert questions(recall(client, needs)) == [needs, is_needed]
    assert questions(recall(client, is_needed)) == [is_needed, needs]
    remember(client, "discount", question=needs, answer="Tax and rates.")
    assert re.findall("> .*", recall(client, needs)) == ["> Tax and rates.", "> Reports."]


@pytest.mark.parametrize("source", ["total", "shop/basket.py::total", "shop/basket.py#total", "basket.total"])
def test_a_symbol_survives_edits_around_it_but_not_in_it(client, workspace, source):
    remember(client, source)
    workspace.write({"shop/basket.py": "import os\n" + BASKET.replace("5", "6")})
    assert recall(client).endswith("shop/basket.py L3-4 total")
    workspace.write({"shop/basket.py": BASKET.replace("-", "+")})
    assert recall(client) == (
        f"{MISS}\nA note with much the same words was stored, but shop/basket.py:total has changed since."
    )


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
        *(remember(client, "total", question=text) for text in ("", "why " * 300_000)),
        remember(client, "total", answer=" "),
    ]
    assert [text for text in refusals if not text.startswith("ERROR: Not stored: ")] == []
    assert recall(client) == recall(client, "why " * 300_000) == MISS


def test_a_search_ends_with_the_valid_notes_that_match_or_rest_on_its_results(client, workspace):
    remember(client, "discount", question="Who chose five?", answer="Ada.")
    remember(client, "rates.toml", question="Which country's VAT applies?", answer="Britain's.")
    reply = client.text("search_code", query="basket VAT country")
    assert reply.startswith("shop/basket.py")
    assert reply.endswith("> Britain's.\nIts sources are unchanged: rates.toml")
    assert questions(workspace.json("search", "return")["remembered"]) == ["Who chose five?"]
    workspace.write({"rates.toml": "tax = 25\n"})
    assert questions(client.text("search_code", query="VAT country")) == []


def test_a_definition_comes_with_its_notes_and_their_text_only_once(client, workspace):
    remember(client, "total")
    assert questions(client.text("get_file_detail", symbol="discount")) == []
    with workspace.bridge().initialize_mcp() as other:
        for each in (client, other):
            assert f"{QUESTION}\n> Sum" in each.text("get_file_detail", symbol="total")
    assert client.text("get_file_detail", symbol="total").endswith(f"{QUESTION} (text left out)")
    assert "> Sum" in client.text("search_code", query=QUESTION)
    assert "> Sum" in recall(client, "basket")
    remember(client, "total", answer="Corrected.")
    assert "> Corrected." in client.text("get_file_detail", symbol="total")


def test_only_a_strong_match_is_long(client):
    answer = "It adds the prices.\n" * 300 + "The end."
    for topic in ("rounding", "currency", "overflow", "caching", "logging"):
        remember(client, "total", question=f"Does {topic} matter?", answer=answer)
    weak = HEADING + client.text("get_file_detail", symbol="total").partition(HEADING)[2]
    assert len(weak) < 1650
    assert re.search(r"… \([\d,]+ more characters\)", weak)
    assert weak.endswith(f"Left out: at least {5 - len(questions(weak))} more notes.")
    strong = recall(client, "rounding matters")
    assert questions(strong)[0] == "Does rounding matter?"
    assert strong.count("The end.") == 1


def test_notes_are_listed_and_dropped(client, workspace):
    remember(client, "total")
    remember(client, "rates.toml", question="What is the tax?", answer="A fifth.")
    workspace.write({"rates.toml": "tax = 25\n"})
    assert re.sub(r"\w{10}  [\d-]{10}", "ID  DATE", workspace.cli("notes")) == snapshot("""\
ID  DATE  not valid: rates.toml has changed
  What is the tax?
  Rests on rates.toml
ID  DATE  valid
  How is the basket total calculated?
  Rests on shop/basket.py:total
2 notes, 1 valid.\
""")
    (note,) = workspace.json("notes", "shop")["notes"]
    assert (note["valid"], note["answer"]) == (True, "Sum, less a discount.")
    assert "no note nope" in workspace.error("notes", "drop", note["id"], "nope")
    for words in (["drop"], ["drop", note["id"], "--all"], ["--all"], ["shop", note["id"]]):
        assert "either ids or --all" in workspace.error("notes", *words)
    assert workspace.cli("notes", "drop", note["id"]) == "Dropped 1 note."
    assert recall(client) == MISS

    workspace.write({".claude/settings.json": '{"permissions": {"deny": ["Read(rates.toml)"]}}'})
    (note,) = workspace.json("notes")["notes"]
    assert (note["reason"], note["question"], note["answer"]) == ("a source is not served", "", "")
    assert workspace.json("notes", "drop", "--all") == {"dropped": 1}
    assert workspace.cli("notes") == "0 notes, 0 valid."


def test_notes_outlive_the_daemon_until_gc_and_only_a_recall_counts_as_reuse(project):
    project.write({"shop/basket.py": BASKET})
    with project.bridge() as client:
        remember(client.initialize_mcp(), "total")
    project.cli("stop")
    with project.bridge().initialize_mcp() as client:
        project.cli("gc")
        assert "> Sum" in client.text("search_code", query=QUESTION)
        assert "> Sum" in recall(client, "basket")
        assert "> Sum" in recall(client)
        assert "by reusing summaries and answers: 5." in project.cli("stats")
        assert project.json("gc", "--max-age", "0")["answers"] == 1
        assert recall(client) == MISS
        assert project.json("notes") == {"notes": []}
