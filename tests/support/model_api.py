"""The Messages API on loopback, as Anthropic, Vertex AI and Bedrock each route it, writing summaries."""

import hashlib
import json
import re
import threading
import time
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

KEY = "sk-ant-test-0123456789abcdefghij"
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_MODEL_IN_PATH = re.compile(
    r"/v1/projects/[^/]+/locations/[^/]+/publishers/anthropic/models/(.+):rawPredict|/model/(.+)/invoke"
)
# Filler that gives summaries the lengths that the prompt allows: 30 words and 12.
_FILE_WORDS = (
    "which builds and checks the objects that the rest of this package relies on, caching results per "
    "process and raising early when any configured setting is invalid."
)
_SYMBOL_WORDS = "after validating arguments, reusing any cached value it finds."


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    size: int
    model: str
    time: float

    @property
    def text(self):
        return self.body["messages"][0]["content"]

    @property
    def wanted(self):
        """`{id: name}`."""
        section = self.text.rpartition("Wanted definitions, in order:\n")[2].partition("\n\n")[0]
        return {int(number): name for number, name in re.findall(r"(?m)^(\d+) (.+)", section)}

    @property
    def file_summary(self):
        return f"Purpose {hashlib.sha256(self.text.encode()).hexdigest()[:8]}, {_FILE_WORDS}"


def summarise(request):
    definitions = [{"id": n, "summary": f"Does {name} {_SYMBOL_WORDS}"} for n, name in request.wanted.items()]
    return message(json.dumps({"summary": request.file_summary, "definitions": definitions}))(request)


def message(text, stop_reason="end_turn", **fields):
    def respond(request):
        content = [{"type": "thinking", "thinking": "", "signature": "x"}, {"type": "text", "text": text}]
        usage = {"input_tokens": request.size // 4, "output_tokens": len(text) // 4 + 1}
        body = {"id": "msg_1", "type": "message", "role": "assistant", "model": request.model}
        return 200, {}, body | {"content": content, "stop_reason": stop_reason, "usage": usage} | fields

    return respond


def error(status, text, **headers):
    body = {"type": "error", "error": {"type": ERROR_TYPES.get(status, "api_error"), "message": text}}
    return lambda _: (status, {name.replace("_", "-"): value for name, value in headers.items()}, body)


class ModelApi:
    """Answers from `script` first, then with `respond`. While `gate` is cleared, calls hang."""

    def __init__(self, *, latency=0.0):
        self.requests, self.script, self.respond = [], deque(), summarise
        self.billed = [0, 0]
        self.latency, self.in_flight, self.most_in_flight = latency, 0, 0
        self.gate, self._counting = threading.Event(), threading.Lock()
        self.gate.set()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.environment = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.url}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.gate.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def sent(self):
        return "\n".join(request.text for request in self.requests)

    def answer(self, path, headers, data):
        if path == "/token":
            return 200, {}, {"access_token": "google-token", "expires_in": 3600}
        body, routed = json.loads(data), _MODEL_IN_PATH.fullmatch(path)
        if not (body.get("anthropic_version") if routed else path == "/v1/messages"):
            return error(404, "Not found")(None)
        model = unquote(routed[1] or routed[2]) if routed else body["model"]
        request = Request(path, headers, body, len(data), model, time.monotonic())
        with self._counting:
            self.requests.append(request)
            respond = self.script.popleft() if self.script else self.respond
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        self.gate.wait()
        time.sleep(self.latency)
        if "haiku-4-5" in model and "effort" in body.get("output_config", {}):
            respond = error(400, "This model does not support the effort parameter.")
        if model.startswith("anthropic."):
            respond = error(400, "On-demand throughput isn't supported. Retry with an inference profile.")
        status, headers, reply = respond(request)
        with self._counting:
            self.in_flight -= 1
            if isinstance(reply, dict) and reply.get("usage"):
                self.billed[0] += reply["usage"]["input_tokens"]
                self.billed[1] += reply["usage"]["output_tokens"]
        return status, headers, reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        """Tests kill clients in the middle of calls."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        data = self.rfile.read(int(self.headers["content-length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        status, headers, body = self.server.api.answer(self.path, headers, data)
        encoded = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (
            {"content-type": "application/json", "content-length": len(encoded)} | headers
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(encoded)

    def log_message(self, *_):
        pass


def module(*names, lines=3):
    """Python source with one function for each name. Summaries are stored by content: vary the names."""
    body = "".join(f"    value += {n}  # step {n} of NAME\n" for n in range(lines))
    return "\n\n".join(
        f"def {name}(value):\n{body.replace('NAME', name)}    return value\n" for name in names
    )


def save(project, path, summary, **symbols):
    """Stores summaries as a client's own model would."""
    with project.bridge() as client:
        client.initialize_mcp().text("understand_file", path=path)
        reply = client.text("save_summaries", path=path, summary=summary, symbols=symbols)
        assert reply.startswith("Saved"), reply
