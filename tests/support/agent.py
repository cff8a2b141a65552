"""An MCP client that names its roots and announces its calls, as Claude Code does."""

import json
import sys
import uuid

from tests.support.project import LLMCACHE, Peer

_LAUNCHER = "import subprocess, sys; subprocess.run([sys.argv[1], 'mcp'])"


class Agent(Peer):
    """`flags` are on the command line of the bridge's parent. `options` are the bridge's own."""

    def __init__(self, project, cwd=".", *, roots=None, flags=(), options=()):
        command = (
            [sys.executable, "-c", _LAUNCHER, LLMCACHE, *flags] if flags else [LLMCACHE, "mcp", *options]
        )
        super().__init__(command, project.root / cwd, project.environment)
        self.roots = roots
        capabilities = {} if roots is None else {"roots": {}}
        client = {"name": "tests", "version": "1"}
        self.request(
            "initialize",
            {"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client},
        )
        self.notify("notifications/initialized", {})

    def receive(self):
        while (message := super().receive()).get("method") == "roots/list":
            roots = [{"uri": root.as_uri()} for root in self.roots]
            self.send({"jsonrpc": "2.0", "id": message["id"], "result": {"roots": roots}})
        return message

    def announce(self, folder, tool="search_code", mode="default"):
        """Gives the id of the call to come. `self.decision` is what the hook said."""
        event = {"event": "PreToolUse", "tool_name": f"mcp__llmcache__{tool}", "call": str(uuid.uuid4())}
        output = self.text("hook", **event, folder=str(folder), mode=mode)
        self.decision = output and json.loads(output)["hookSpecificOutput"]
        return event["call"]

    def answer(self, call, tool, **arguments):
        params = {"name": tool, "arguments": arguments, "_meta": {"claudecode/toolUseId": call}}
        result = self.request("tools/call", params)["result"]
        return "ERROR: " * result.get("isError", False) + result["content"][0]["text"]
