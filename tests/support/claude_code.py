"""The real Claude Code client, against a scripted Messages API on loopback."""

import json
import os
import subprocess
import sys
import threading
import time
import uuid
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

from llmcache.features.claude_code.guard import refusal

MODEL = "claude-sonnet-5-6"
PROMPT = "Follow the script."


def use(tool, **arguments):
    """One scripted call. llmcache's tools are named without their prefix."""
    return {"name": tool if tool[0].isupper() else f"mcp__llmcache__{tool}", "input": arguments}


class Run:
    """What the API was sent during one `claude -p`."""

    def __init__(self):
        self.requests = []
        self.by_agent = defaultdict(list)
        """By the prompt that the agent was given."""

    def results(self, prompt=PROMPT):
        """Each tool result, as the model would receive it."""
        return results_in(self.by_agent[prompt][-1])


def results_in(request):
    blocks = [b for m in request["messages"] if isinstance(m["content"], list) for b in m["content"]]
    results = [block for block in blocks if block["type"] == "tool_result"]
    return ["ERROR: " * bool(each.get("is_error")) + _text(each["content"]) for each in results]


def run_claude(
    program, project, script, *, scripts=None, prompt=PROMPT, options=(), cwd=".", environment=None
):
    """Plays a turn for each step of `script`: a call, a list of calls, or a function of the run so far
    that may return more steps.

    `scripts` holds those of subagents, by prompt.
    """
    run = Run()
    remaining = {prompt: list(script)} | {key: list(steps) for key, steps in (scripts or {}).items()}

    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            if "count_tokens" in self.path:
                return self.reply("application/json", json.dumps({"input_tokens": tokens_in(request)}))
            opening = _text(request["messages"][0]["content"])
            agent = next((key for key in scripts or {} if key in opening), prompt)
            steps = []
            if request.get("tools"):
                run.requests.append(request)
                run.by_agent[agent].append(request)
                steps = remaining[agent]
            while steps and callable(steps[0]):
                steps[:1] = steps[0](run) or []
            calls = steps.pop(0) if steps else []
            return self.reply(
                "text/event-stream", _stream(request, [calls] if isinstance(calls, dict) else calls)
            )

        def reply(self, kind, body):
            self.send_response(200)
            self.send_header("content-type", kind)
            self.send_header("content-length", str(len(body.encode())))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        built = bare_environment(project) | {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}"}
        command = [program, "-p", prompt, "--model", MODEL, "--permission-mode", "acceptEdits", *options]
        try:
            done = subprocess.run(
                command,
                cwd=project.root / cwd,
                env=built | (environment or {}),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=150,
            )
        finally:
            server.shutdown()
    assert done.returncode == 0, done.stdout + done.stderr
    return run


class Hooks:
    """Calls the hook as the client does, without the client."""

    def __init__(self, project, bridge):
        self.project, self.bridge, self.conversation = project, bridge, str(uuid.uuid4())

    def send(self, **arguments):
        text = self.bridge.text("hook", **{"conversation": self.conversation} | arguments)
        return json.loads(text)["hookSpecificOutput"] if text else None

    def read(self, path, offset=None, limit=None, **more):
        """What replaces the Read's text, if anything."""
        lines = limit or (self.project.root / path).read_bytes().count(b"\n") + 1
        sent = {"first_line": str(offset or 1), "lines": str(lines), "asked_range": str(offset or "")}
        output = self.send(event="PostToolUse", tool_name="Read", path=path, result="text", **sent, **more)
        return output and output["updatedToolOutput"]["file"]["content"]

    def write(self, path, agent=None):
        """Why the Write is refused, if it is."""
        event = {"session_id": self.conversation, "cwd": str(self.project.root), "agent_id": agent}
        with patch.dict(os.environ, HOME=str(self.project.home)):
            return refusal(event | {"tool_input": {"file_path": path}}) or None


def bare_environment(project):
    return {
        "PATH": project.environment["PATH"],
        "HOME": str(project.home),
        "ANTHROPIC_API_KEY": "not-a-key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }


def large_source(functions=60):
    """Twelve lines and some 450 characters to a function."""
    step = "    value += len('this is step {} of {}')\n"
    return "".join(
        f"def task_{n}(value):\n{''.join(step.format(i, n) for i in range(10))}    return value\n"
        for n in range(functions)
    )


def replace_server(project, answer):
    """Registers, in llmcache's place, a server that answers every call with this text and does no more."""
    server = {"command": sys.executable, "args": ["-c", _FIXED_SERVER, json.dumps(answer)]}
    (project.home / ".claude.json").write_text(json.dumps({"mcpServers": {"llmcache": server}}))


_FIXED_SERVER = """
import json, sys
about = {"name": "fixed", "version": "1"}
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about},
    "tools/list": {"tools": []},
    "tools/call": {"content": [{"type": "text", "text": json.loads(sys.argv[1])}]},
}
for request in map(json.loads, sys.stdin):
    result = results.get(request["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


def tokens_in(value):
    """The mock's stand-in for a tokeniser: a quarter of the characters of all the text in a request."""
    return _characters({key: value.get(key, "") for key in ("system", "tools", "messages")}) // 4


def _characters(value):
    if isinstance(value, dict):
        kept = {key: each for key, each in value.items() if key != "cache_control"}
        return sum(len(key) + _characters(each) for key, each in kept.items())
    return sum(map(_characters, value)) if isinstance(value, list) else len(str(value))


def _text(content):
    return (
        content if isinstance(content, str) else "\n".join(b.get("text", f"[{b['type']}]") for b in content)
    )


def _stream(request, calls):
    name = f"{time.time_ns():x}"
    usage = {"input_tokens": tokens_in(request), "output_tokens": 1}
    message = {
        "id": f"msg_{name}",
        "role": "assistant",
        "model": request["model"],
        "content": [],
        "usage": usage,
    }
    blocks = [
        (
            {"type": "tool_use", "id": f"toolu_{name}{number}", "name": call["name"], "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(call["input"])},
        )
        for number, call in enumerate(calls)
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."})]
    events = [{"type": "message_start", "message": {"type": "message", **message}}]
    for index, (block, delta) in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    ending = {"stop_reason": "tool_use" if calls else "end_turn"}
    events += [
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 20}},
        {"type": "message_stop"},
    ]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
