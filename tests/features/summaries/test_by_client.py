"""Summaries that a client's own model writes, with no key."""

import pytest

from tests.support.model_api import module, save


@pytest.fixture
def client(workspace):
    with workspace.bridge() as peer:
        yield peer.initialize_mcp()


def prompt(client, path):
    response = client.request("prompts/get", {"name": "summarize", "arguments": {"path": path}})
    return response["result"]["messages"][0]["content"]["text"] if "result" in response else response["error"]


def test_the_prompt_names_what_is_missing_and_the_most_imported_file_first(workspace, client):
    users = {f"{name}.py": f"import zoo\n{module(name)}" for name in ("ant", "bee")}
    workspace.write({**users, "zoo.py": module("feed", lines=80), "empty.py": ""})
    assert prompt(client, ".").splitlines()[2:] == [
        '{"path": "zoo.py", "symbols": ["feed"]}',
        '{"path": "ant.py", "symbols": ["ant"]}',
        '{"path": "bee.py", "symbols": ["bee"]}',
    ]
    saved = client.text(
        "save_summaries", path="zoo.py", summary="Keeps animals.", symbols={"feed": "Twice daily."}
    )
    assert saved == "Saved the summaries of zoo.py and 1 definition."
    assert "zoo.py" not in prompt(client, ".")
    assert client.text("understand_file", path="zoo.py").splitlines()[:2] == [
        "zoo.py (82 lines; ~ marks model-written text): ~Keeps animals.",
        "L1-82 feed(value): ~Twice daily.",
    ]
    assert "~Keeps animals." in client.text("understand_package", path=".")
    assert "zoo.py (current; 1 hit; 1 of 1 definition; an MCP client)" in client.text("list_summaries")
    client.text("save_summaries", path="zoo.py", summary="Keeps bees.")
    assert "~Keeps bees." in client.text("understand_file", path="zoo.py")
    assert "~Keeps bees." in client.text("list_summaries", path="zoo.py")
    assert "does not exist" in prompt(client, "nowhere")["message"]


def test_a_summary_is_refused_unless_it_is_of_the_bytes_that_were_served(workspace, client):
    workspace.write({"a.py": module("served")})
    assert "has not been served" in client.text("save_summaries", path="a.py", summary="Guessed.")
    client.text("understand_file", path="a.py")
    workspace.write({"a.py": module("changed_since")})
    assert "has changed since" in client.text("save_summaries", path="a.py", summary="Stale.")
    assert workspace.json("summaries") == []


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"summary": " "}, "1 to 400 characters"),
        ({"summary": "long " * 99}, "1 to 400 characters"),
        ({"summary": "Fine.", "symbols": {"twise": "Typo."}}, "It has twice, twice:8."),
        ({"summary": "Fine.", "symbols": {"twice": ""}}, "1 to 200 characters"),
        ({"summary": 3}, "Expected `str`"),
    ],
)
def test_a_bad_summary_stores_nothing(workspace, client, arguments, reason):
    workspace.write({"a.py": module("twice", "twice")})
    client.text("understand_file", path="a.py")
    assert reason in client.text("save_summaries", path="a.py", **arguments)
    assert workspace.json("summaries") == []


def test_a_secret_quoted_from_the_source_is_not_stored(workspace):
    workspace.write({"a.py": 'PASSWORD = "swordfish"\n' + module("log_in")})
    save(workspace, "a.py", "Logs in\nwith swordfish.")
    assert workspace.json("summaries")[0]["summary"] == "Logs in with [masked]."


def test_summaries_are_searchable_and_keep_their_hits_after_a_restart(project):
    save(project.write({"a.py": module("a"), "b.py": module("b")}), "b.py", "Throttles zeppelins.")
    project.cli("show", "b.py")
    project.cli("stop")
    assert project.cli("search", "zeppelin").startswith("b.py")
    assert project.json("summaries")[0]["hits"] == 1
