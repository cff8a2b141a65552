"""What the MCP specification asks of a server, in both generations, through the real bridge."""

import os
import signal

import psutil
import pytest

from tests.support.samples import BASKET

VERSION, CAPABILITIES, CLIENT = (
    f"io.modelcontextprotocol/{name}" for name in ("protocolVersion", "clientCapabilities", "clientInfo")
)
MODERN = {VERSION: "2026-07-28", CAPABILITIES: {}}
OUTLINE = {"name": "understand_file", "arguments": {"path": "a.py"}}


@pytest.fixture(params=[{}, MODERN], ids=["2025", "2026"])
def meta(request):
    return request.param


def connect(project, meta):
    client = project.write({"a.py": BASKET}).bridge()
    if not meta:
        return client.initialize_mcp()
    discovered = client.request("server/discover", {"_meta": meta})["result"]
    assert meta[VERSION] in discovered["supportedVersions"]
    return client


def test_faults_of_the_protocol_have_their_codes(workspace, meta):
    with connect(workspace, meta) as client:
        for method, params, code in [
            ("resources/list", {}, -32601),
            ("tools/list", {"cursor": "never given"}, -32602),
            ("prompts/list", {"cursor": "never given"}, -32602),
            ("tools/call", {"name": "none"}, -32602),
            ("tools/call", {"name": "understand_file", "arguments": []}, -32602),
            ("tools/call", {"name": "understand_file", "arguments": {"path": "\ud800"}}, -32700),
            ("prompts/get", {"name": "none"}, -32602),
        ]:
            assert client.request(method, params | {"_meta": meta})["error"]["code"] == code, method
        for kind in ("tools", "prompts"):
            page = client.request(f"{kind}/list", {"_meta": meta})["result"]
            assert (bool(page[kind]), "nextCursor" in page) == (True, False)


def test_a_line_that_is_no_request_is_refused_rather_than_ignored(workspace, meta):
    listing = {"jsonrpc": "2.0", "id": 7, "method": "tools/list", "params": {"_meta": meta}}
    with connect(workspace, meta) as client:
        for line in (b'{"jsonrpc": "2.', b"\r", [listing], listing | {"id": None}):
            client.send(line)
        client.notify("notifications/unknown", {})
        client.request("tools/list", {"_meta": meta})
    refusals = [(reply["id"], reply["error"]["code"]) for reply in client.notifications]
    assert refusals == [(None, -32700), (None, -32600), (None, -32600)]


@pytest.mark.parametrize(
    "change",
    [
        {"progressToken": "token"},
        {"progressToken": []},
        {VERSION: None},
        {VERSION: "2099-01-01"},
        {CAPABILITIES: None},
        {CLIENT: 3},
    ],
    ids=str,
)
def test_a_later_call_is_judged_as_a_first_one_is(workspace, meta, change):
    with connect(workspace, meta) as client:
        first = client.request("tools/call", OUTLINE | {"_meta": meta | change})
        assert "result" in client.request("tools/call", OUTLINE | {"_meta": meta})
        later = client.request("tools/call", OUTLINE | {"_meta": meta | change})
    assert later | {"id": first["id"]} == first


@pytest.mark.parametrize(
    ("tool", "arguments"), [("understand_file", {}), ("get_file_detail", {"symbol": "late"})]
)
def test_a_cancelled_call_is_never_answered_not_even_by_the_next_daemon(project, meta, tool, arguments):
    slow = {"name": tool, "arguments": {"path": "b.py", **arguments}, "_meta": meta}
    with connect(project.configure(watch=False), meta) as client:
        outline = client.request("tools/call", OUTLINE | {"_meta": meta})["result"]
        project.cli("index")
        project.write({"c.py": "def warm(): ...\n"}).cli("show", "c.py")
        daemon = psutil.Process(project.daemon_pid())
        parsers = daemon.children()
        for parser in parsers:
            parser.suspend()
        project.write({"b.py": "def late(): ...\n"})
        client.send({"jsonrpc": "2.0", "id": "slow", "method": "tools/call", "params": slow})
        client.request("tools/list", {"_meta": meta})
        client.notify("notifications/cancelled", {"requestId": "slow"})
        client.request("tools/list", {"_meta": meta})
        for parser in parsers:
            parser.resume()
        assert "late" in client.request("tools/call", slow)["result"]["content"][0]["text"]

        os.kill(daemon.pid, signal.SIGKILL)
        assert client.request("tools/call", OUTLINE | {"_meta": meta})["result"] == outline
        client.request("tools/call", slow)
    assert client.notifications == []
