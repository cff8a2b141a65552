"""Decides which replies to store: those that are whole, finished and free of side effects."""

import re
import time
from collections.abc import Iterator
from typing import Any

import msgspec

# Any other ending is a refusal, a cut or a pause, where the next try may do better.
FINISHED = ("end_turn", "stop_sequence", "tool_use", "stop", "tool_calls", "function_call")
# The provider ran these itself, so the reply holds the world as it was then.
SERVER_TOOL_CALLS = ("server_tool_use", "mcp_tool_use")
INPUT_USAGE = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "prompt_tokens")
OUTPUT_USAGE = ("output_tokens", "completion_tokens")
# Rate limits and the like were true of the first call only.
REPLAYED_HEADERS = (b"content-type", b"request-id", b"x-request-id")

Json = dict[str, Any]


class StoredReply(msgspec.Struct):
    """A reply as stored. After a change that old values would not fit, raise `proxy.FORMAT`."""

    headers: dict[str, str]
    received_at: float
    input_tokens: int
    output_tokens: int
    body: str = ""

    def encode(self, *, with_body: bool) -> str:
        """Returns a line of JSON, then the body as it came, which a hit need not parse."""
        line = msgspec.json.encode(msgspec.structs.replace(self, body="")).decode()
        return f"{line}\n{self.body if with_body else ''}"

    @staticmethod
    def decode(stored: str) -> "StoredReply | None":
        line, _, body = stored.partition("\n")
        try:
            return msgspec.structs.replace(msgspec.json.decode(line, type=StoredReply), body=body)
        except ValueError:
            return None


class _NotWhole(Exception):
    pass


def reply_if_whole(headers: list[tuple[bytes, bytes]], body: bytes, *, anthropic: bool) -> StoredReply | None:
    """Returns the reply to store, or None if it must not be."""
    try:
        kept = {name.decode(): value.decode() for name, value in headers if name in REPLAYED_HEADERS}
        text = body.decode()
        if kept.get("content-type", "").lower().startswith("text/event-stream"):
            events = list(_event_data(text))
            reply = _joined_message(events) if anthropic else _joined_completion(events)
        else:
            reply = msgspec.json.decode(body)
        (_check_message if anthropic else _check_completion)(reply)
        usage = reply.get("usage") or {}
        read, written = (sum(int(usage.get(n) or 0) for n in names) for names in (INPUT_USAGE, OUTPUT_USAGE))
        return StoredReply(kept, time.time(), read, written, text)
    # A reply of an unexpected shape fails in one of these ways, and is no answer either.
    except (_NotWhole, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _check_message(message: Json) -> None:
    _require(message["type"] == "message" and message["stop_reason"] in FINISHED and message["content"])
    _require(not any(block["type"] in SERVER_TOOL_CALLS for block in message["content"]))


def _check_completion(completion: Json) -> None:
    _require(completion["choices"] and not completion.get("error"))
    for choice in completion["choices"]:
        message = choice["message"]
        _require(choice["finish_reason"] in FINISHED and not message.get("refusal"))
        _require(message.get("content") or message.get("tool_calls") or message.get("function_call"))


def _joined_message(data: list[str]) -> Json:
    """Joins an Anthropic stream into a message with empty blocks."""
    events = (msgspec.json.decode(item) for item in data)
    first, *middle, last = (event for event in events if event["type"] != "ping")
    _require(first["type"] == "message_start" and last["type"] == "message_stop")
    message: Json = first["message"]
    usage = message.setdefault("usage", {})
    open_blocks = set()
    for event in middle:
        match event["type"]:
            case "content_block_start":
                _require(event["index"] == len(message["content"]))
                open_blocks.add(event["index"])
                message["content"].append(event["content_block"])
            case "content_block_delta":
                _require(event["index"] in open_blocks)
            case "content_block_stop":
                open_blocks.remove(event["index"])
            case "message_delta":
                message |= event["delta"]
                usage |= {name: count for name, count in event.get("usage", {}).items() if count is not None}
            # The API may gain kinds of event, which clients are told to ignore.
            case kind:
                _require(kind not in ("error", "message_start", "message_stop"))
    _require(not open_blocks)
    return message


def _joined_completion(data: list[str]) -> Json:
    """Joins an OpenAI stream into a completion, keeping only each field's last piece."""
    _require(data.pop() == "[DONE]")
    choices: dict[int, Json] = {}
    usage = None
    for chunk in map(msgspec.json.decode, data):
        _require(not chunk.get("error"))
        usage = chunk.get("usage") or usage
        for piece in chunk.get("choices") or ():
            choice = choices.setdefault(piece.get("index", 0), {"message": {}, "finish_reason": None})
            choice["message"] |= {name: part for name, part in (piece.get("delta") or {}).items() if part}
            choice["finish_reason"] = piece.get("finish_reason") or choice["finish_reason"]
    return {"choices": list(choices.values()), "usage": usage}


def _event_data(stream: str) -> Iterator[str]:
    """Yields the data of each server-sent event. One that no blank line ends was cut short."""
    *lines, rest = re.split("\r\n|\r|\n", stream)
    data: list[str] = []
    for line in lines:
        if line.startswith("data:"):
            data.append(line[5:].removeprefix(" "))
        elif data and not line:
            yield "\n".join(data)
            data = []
    _require(not data and not rest)


def _require(condition: object) -> None:
    if not condition:
        raise _NotWhole
