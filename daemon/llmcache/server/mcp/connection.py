"""One client's lines, on their way to the SDK or round it."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Any, Literal

import mcp_types as types
import msgspec

Use = Callable[[str, dict[str, Any], dict[str, Any]], Awaitable[tuple[str, bool]]]
"""From a tool's name, arguments and metadata, to its reply's text and whether that is an error."""


class _QuickParams(msgspec.Struct, forbid_unknown_fields=True):
    name: Literal["understand_file", "hook"]
    arguments: dict[str, Any]
    meta: dict[str, Any] = msgspec.field(name="_meta", default_factory=dict)


class _QuickCall(msgspec.Struct, tag_field="method", tag="tools/call"):
    jsonrpc: Literal["2.0"]
    id: int | str
    params: _QuickParams


class _Cancellation(msgspec.Struct, tag_field="method", tag="notifications/cancelled"):
    params: dict[str, Any]


class Connection:
    """A socket, in the shape of the text file that the SDK's stdio transport reads and writes.

    It answers the two tools that the SDK's dispatch slows the most, once the SDK has let through a call with
    the same version and capabilities. It also refuses the lines that the SDK would leave unanswered.
    """

    _decode = msgspec.json.Decoder(_QuickCall | _Cancellation).decode

    def __init__(self, use: Use, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._use, self._reader, self._writer = use, reader, writer
        self._accepted: dict[str, Any] | None = None
        self._envelope: dict[str, Any] = {}
        self._running: dict[asyncio.Task[None], int | str] = {}

    def accept(self, meta: dict[str, Any], server_info: dict[str, Any]) -> None:
        """Since 2026, each request names its version, and each result its server."""
        self._accepted = _reserved(meta)
        modern = {"resultType": "complete", "_meta": {types.SERVER_INFO_META_KEY: server_info}}
        self._envelope = modern if types.PROTOCOL_VERSION_META_KEY in meta else {}

    async def __aiter__(self) -> AsyncIterator[str]:
        with suppress(ConnectionError, ValueError):
            async for line in self._reader:
                if self._takes(line):
                    continue
                if refusal := _refusal(text := line.decode(errors="replace")):
                    await self._reply(None, error=refusal)
                else:
                    yield text

    async def write(self, text: str) -> None:
        if not self._writer.is_closing():
            self._writer.write(text.encode())

    async def flush(self) -> None:
        with suppress(ConnectionError):
            await self._writer.drain()

    async def close(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _takes(self, line: bytes) -> bool:
        try:
            message = self._decode(line)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return False
        if isinstance(message, _Cancellation):
            for task, number in self._running.items():
                if number == message.params.get("requestId"):
                    task.cancel()
            return False
        meta = message.params.meta
        if _reserved(meta) != self._accepted or type(meta.get("progressToken", 0)) not in (int, str):
            return False
        task = asyncio.create_task(self._answer(message.id, message.params))
        self._running[task] = message.id
        task.add_done_callback(self._running.pop)
        return True

    async def _answer(self, number: int | str, params: _QuickParams) -> None:
        text, failed = await self._use(params.name, params.arguments, params.meta)
        result = {"content": [{"type": "text", "text": text}], "isError": failed, **self._envelope}
        await self._reply(number, result=result)

    async def _reply(self, number: int | str | None, **outcome: object) -> None:
        await self.write(msgspec.json.encode({"jsonrpc": "2.0", "id": number, **outcome}).decode() + "\n")


def _reserved(meta: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in meta.items() if key.startswith("io.modelcontextprotocol/")}


def _refusal(line: str) -> dict[str, object] | None:
    try:
        if not line.isspace() and not isinstance(json.loads(line), dict):
            return {"code": types.INVALID_REQUEST, "message": "Send one object on each line, not a batch."}
    except json.JSONDecodeError:
        return {"code": types.PARSE_ERROR, "message": "That is not JSON. Send one object on each line."}
    except (ValueError, RecursionError):
        pass  # too deep or too long a number: the SDK refuses that, with the request's id
    return None
