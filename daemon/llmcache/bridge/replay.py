"""Keeps as much of a JSON-RPC conversation as a new daemon needs to take it up."""

import json

# Sent again, in order, after `initialize`.
SETUP = (
    "initialized",
    "notifications/initialized",
    "workspace/didChangeWorkspaceFolders",
    "workspace/didChangeConfiguration",
)
# A request that outlives this many daemons is probably what kills them.
ATTEMPTS = 4
REPLAYED_ID = "llmcache-replayed"
INTERNAL_ERROR = -32603


class ReplayLog:
    def __init__(self) -> None:
        self.exit_status: int | None = None
        """Set once an editor has sent `exit`."""
        self._is_shut_down = False
        self._setup: list[bytes] = []
        # The server asks for whole texts, so a document's last change holds all of it.
        self._documents: dict[str, list[bytes]] = {}
        self._unanswered: dict[str | int, tuple[bytes, int]] = {}
        self._initialize: bytes | None = None
        self._awaiting_replayed = False

    def record(self, body: bytes, *, from_client: bool) -> None:
        try:
            message = json.loads(body)
            method, number = message.get("method"), message.get("id")
            if not from_client:
                if method is None and (asked := self._unanswered.pop(number, None)):
                    self._answered(asked[0], "result" in message)
            elif isinstance(number, str | int) and isinstance(method, str):
                self._unanswered[number] = (body, 0)
                self._is_shut_down |= method == "shutdown"
                self._initialize = body if method == "initialize" else self._initialize
            elif method == "notifications/cancelled":
                self._unanswered.pop(message["params"]["requestId"], None)
            else:
                self._notified(method, message.get("params") or {}, body)
        except (ValueError, AttributeError, KeyError, TypeError, RecursionError):
            return  # the daemon answers what is malformed; there is nothing in it to replay

    def is_waiting(self) -> bool:
        return bool(self._unanswered)

    def replay(self) -> list[bytes]:
        self._awaiting_replayed = bool(self._setup)
        self._unanswered = {number: (body, tries + 1) for number, (body, tries) in self._unanswered.items()}
        documents = [body for bodies in self._documents.values() for body in bodies]
        return [*self._setup, *documents, *(body for body, _ in self._unanswered.values())]

    def is_replayed(self, body: bytes) -> bool:
        """Tells whether this answers the replayed `initialize`, which the client must not see twice."""
        replayed = self._awaiting_replayed and f'"{REPLAYED_ID}"'.encode() in body
        self._awaiting_replayed &= not replayed
        return replayed

    def give_up(self, reason: str, attempts: int = ATTEMPTS) -> list[bytes]:
        """Drops the requests that have been replayed this often, and returns an error for each."""
        lost = [number for number, (_, tries) in self._unanswered.items() if tries >= attempts]
        for number in lost:
            del self._unanswered[number]
        error = {"code": INTERNAL_ERROR, "message": reason}
        return [json.dumps({"jsonrpc": "2.0", "id": number, "error": error}).encode() for number in lost]

    def _answered(self, request: bytes, succeeded: bool) -> None:
        if request is self._initialize and succeeded:
            self._setup.insert(0, json.dumps(json.loads(request) | {"id": REPLAYED_ID}).encode())

    def _notified(self, method: str, params: dict[str, dict[str, str]], body: bytes) -> None:
        if method in SETUP:
            self._setup.append(body)
        elif method == "exit":
            self.exit_status = 0 if self._is_shut_down else 1
        elif method == "textDocument/didOpen":
            self._documents[params["textDocument"]["uri"]] = [body]
        elif method == "textDocument/didChange":
            self._documents[params["textDocument"]["uri"]][1:] = [body]
        elif method == "textDocument/didClose":
            del self._documents[params["textDocument"]["uri"]]
