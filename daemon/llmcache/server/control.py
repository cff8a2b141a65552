"""The front end for the command line: one JSON request, any number of events, one reply."""

import asyncio
import json
import os
import signal
from typing import Any

import msgspec

from llmcache.errors import LlmcacheError
from llmcache.features.maintenance.gc import gc
from llmcache.features.maintenance.indexing import index, watch
from llmcache.features.maintenance.status import status
from llmcache.features.savings.stats import stats
from llmcache.features.summaries.commands import index_and_summarise, turn_off, turn_on
from llmcache.features.summaries.repair import drop_summaries, rewrite_summaries
from llmcache.features.summaries.service import paid_calls_in_flight
from llmcache.features.summaries.team.commands import (
    join_team,
    leave_team,
    pull_from_team,
    push_to_team,
    team_status,
)
from llmcache.index.session import Engine, Session
from llmcache.server.calls import EngineFunction, call
from llmcache.server.tools import TOOLS
from llmcache_protocol.hello import Hello

# Only the user's own commands reach these. Every MCP tool is a method too.
COMMANDS: tuple[EngineFunction, ...] = (
    *(index, index_and_summarise, watch, status, stats, gc, turn_on, turn_off),
    *(join_team, leave_team, push_to_team, team_status),
    *(pull_from_team, drop_summaries, rewrite_summaries),
)
METHODS = {function.__name__: function for function in (*COMMANDS, *(tool.function for tool in TOOLS))}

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
            send("event", {"paid_calls": paid_calls_in_flight(engine)})
            await asyncio.sleep(1)
        awaiting_exit.remove(writer)
        return None
    if request.method == "ping":
        return send("result", {"text": "", "data": None})
    if request.method not in METHODS:
        return send("error", f"The daemon has no method {request.method[:80]}.")

    session = Session.in_folder(
        engine, hello.folder, lambda event: send("event", event), request.params.get("path")
    )

    async def answer() -> None:
        try:
            reply = await call(METHODS[request.method], session, request.params)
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
    """With field names, even for the structs that are stored as arrays."""
    return msgspec.structs.asdict(value) if isinstance(value, msgspec.Struct) else msgspec.to_builtins(value)
