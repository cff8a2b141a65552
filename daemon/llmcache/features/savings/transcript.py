"""Reads the requests that Claude Code made from its transcript, of which no text is kept."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import msgspec

_PRINTS_A_FILE = re.compile(r"(?:^|[|;&(]\s*)(?:cat|sed|awk|head|tail|nl|grep|rg)\s")
# How the Write guard's reason begins.
_REFUSAL = b"llmcache: Write would"


@dataclass
class Turn:
    """One request to the model, and the tools that its reply called."""

    context: int
    """Input tokens, as the API metered them."""
    output: int = 0
    model: str = ""
    time: float = 0
    follows_compaction: bool = False
    end: int = 0
    """The offset in the transcript at which the next turn is to be looked for."""
    hour_cache: bool | None = None
    """Whether most of its cache writes last an hour. None if it wrote nothing."""
    calls: dict[str, str] = field(default_factory=dict)
    """By id: the command or path, for a call that may stand in for a file's withheld text. Else empty."""
    results: dict[str, int] = field(default_factory=dict)
    """By id: the characters that the call added to the context."""


class _Block(msgspec.Struct):
    type: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}
    tool_use_id: str = ""
    is_error: bool | None = False
    content: msgspec.Raw = msgspec.Raw()


class _CacheWrites(msgspec.Struct):
    ephemeral_5m_input_tokens: int | None = 0
    ephemeral_1h_input_tokens: int | None = 0


class _Usage(msgspec.Struct):
    input_tokens: int = 0
    cache_read_input_tokens: int | None = 0
    cache_creation_input_tokens: int | None = 0
    cache_creation: _CacheWrites | None = None
    output_tokens: int = 0

    @property
    def hour_cache(self) -> bool | None:
        writes = self.cache_creation or _CacheWrites()
        hour, minutes = writes.ephemeral_1h_input_tokens or 0, writes.ephemeral_5m_input_tokens or 0
        return hour > minutes if hour or minutes else None

    @property
    def total(self) -> int:
        return (
            self.input_tokens + (self.cache_read_input_tokens or 0) + (self.cache_creation_input_tokens or 0)
        )


class _Message(msgspec.Struct):
    id: str = ""
    model: str = ""
    content: list[_Block] | str = ""
    usage: _Usage | None = None
    stop_reason: str | None = None


class _Line(msgspec.Struct):
    timestamp: datetime
    subtype: str = ""
    message: _Message = msgspec.field(default_factory=_Message)


_decode = msgspec.json.Decoder(_Line).decode


def read_turns(path: str, offset: int, *, final: bool) -> list[Turn]:
    """Returns the finished turns after `offset`. A reply takes a line for each of its blocks."""
    turns: list[Turn] = []
    inputs: dict[str, dict[str, Any]] = {}
    current, compacted, ended = "", False, False
    with open(path, "rb") as file:
        file.seek(offset)
        for text in file:
            offset += len(text)
            try:
                line = _decode(text)
            except (ValueError, RecursionError):
                continue
            message, usage = line.message, line.message.usage
            compacted |= line.subtype == "compact_boundary"
            if usage and usage.total:
                if message.id != current or not turns:
                    turns.append(Turn(usage.total, 0, message.model, line.timestamp.timestamp(), compacted))
                    current, compacted = message.id, False
                turns[-1].output, ended = usage.output_tokens, message.stop_reason == "end_turn"
                turns[-1].hour_cache = usage.hour_cache
            if turns and not compacted:
                turns[-1].end = offset
                _take_blocks(turns[-1], message, inputs)
    return turns if ended or final else turns[:-1]


def _take_blocks(turn: Turn, message: _Message, inputs: dict[str, dict[str, Any]]) -> None:
    """Adds a message's tool calls and results to its turn. `inputs` keeps each call until its result."""
    for block in message.content if isinstance(message.content, list) else []:
        if block.type == "tool_use":
            inputs[block.id] = block.input
            turn.calls[block.id] = _what_is_read(block)
        elif block.type == "tool_result":
            call, arguments = block.tool_use_id, inputs.pop(block.tool_use_id, {})
            turn.results[call] = len(block.content)
            if block.is_error and _REFUSAL in bytes(block.content):
                turn.calls[call] = str(arguments.get("file_path", ""))
                turn.results[call] += len(str(arguments.get("content", "")))


def _what_is_read(call: _Block) -> str:
    if call.name == "Grep":
        return str(call.input.get("path", ""))
    command = str(call.input.get("command", ""))
    return command if _PRINTS_A_FILE.search(command) else ""
