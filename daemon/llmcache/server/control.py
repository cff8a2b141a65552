"""Serves the command line: one JSON request, any number of events, one reply."""

import asyncio
import json
import os
import signal
from typing import Any

import msgspec

from llmcache.engine import Engine
from llmcache.errors import LlmcacheError
from llmcache.index.session import Session
from llmcache.server.calls import call
from llmcache_protocol.hello import Hello

awaiting_exit: set[asyncio.StreamWriter] = set()
"""The connections that have asked the daemon to stop."""


async def serve(
    engine: Engine, hello: Hello, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    def send(kind: str, value: object) -> None:
        if not writer.is_closing():
            writer.write(json.dumps({kind: value}, default=_plain).encode() + b"\n")

    try:
        request = msgspec.convert(json.loads(await reader.readline()), _Request)
    except (ValueError, RecursionError, msgspec.ValidationError):
        return send("error", 'A request is one line: {"method": "...", "params": {...}}')
    if request.method == "stop":
        os.kill(os.getpid(), signal.SIGTERM)
        awaiting_exit.add(writer)
        while not writer.is_closing():  # the connection ends when the process does
            send("event", {"paid_calls": len(engine.summaries.writer.jobs)})
            await asyncio.sleep(1)
        awaiting_exit.remove(writer)
        return None
    if request.method == "ping":
        return send("result", {"text": "", "data": None})
    if request.method not in engine.operations:
        return send("error", f"The daemon has no method {request.method[:80]}.")

    session = Session.in_folder(
        engine.workspaces, hello.folder, lambda event: send("event", event), request.params.get("path")
    )

    async def answer() -> None:
        try:
            reply = await call(engine.operations[request.method], session, request.params)
            send("result", {"text": reply.text, "data": reply.data if request.data else None})
        except LlmcacheError as error:
            send("error", str(error))

    work, hang_up = asyncio.ensure_future(answer()), asyncio.ensure_future(reader.read(1))
    try:
        await asyncio.wait([work, hang_up], return_when=asyncio.FIRST_COMPLETED)
    finally:
        work.cancel()
        hang_up.cancel()
        await asyncio.gather(work, hang_up, return_exceptions=True)
        session.close()


class _Request(msgspec.Struct):
    method: str
    params: dict[str, Any] = {}
    data: bool = False


def _plain(value: object) -> object:
    """Converts a value for JSON, with field names even for the structs that are stored as arrays."""
    return msgspec.structs.asdict(value) if isinstance(value, msgspec.Struct) else msgspec.to_builtins(value)
