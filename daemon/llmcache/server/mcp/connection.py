"""Passes one client's lines between its socket and the SDK."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import suppress

import mcp_types as types


class LineStream:
    """A socket, in the shape of the text file that the SDK's stdio transport reads and writes.

    It also refuses the lines that the SDK would leave unanswered.
    """

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def __aiter__(self) -> AsyncIterator[str]:
        with suppress(ConnectionError, ValueError):
            async for line in self._reader:
                if refusal := _refusal(text := line.decode(errors="replace")):
                    await self.write(json.dumps({"jsonrpc": "2.0", "id": None, "error": refusal}) + "\n")
                else:
                    yield text

    async def write(self, text: str) -> None:
        if not self._writer.is_closing():
            self._writer.write(text.encode())

    async def flush(self) -> None:
        with suppress(ConnectionError):
            await self._writer.drain()


def _refusal(line: str) -> dict[str, object] | None:
    try:
        if not line.isspace() and not isinstance(json.loads(line), dict):
            return {"code": types.INVALID_REQUEST, "message": "Send one object on each line, not a batch."}
    except json.JSONDecodeError:
        return {"code": types.PARSE_ERROR, "message": "That is not JSON. Send one object on each line."}
    except (ValueError, RecursionError):
        pass  # too deep or too long a number: the SDK refuses that, with the request's id
    return None
