"""The front end for Claude Code and other MCP clients."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar, cast

import anyio
import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from llmcache import __version__
from llmcache.engine.core import Engine, Reply, Session
from llmcache.engine.savings import record_connection, record_reply
from llmcache.errors import LlmcacheError
from llmcache.server.calls import call
from llmcache.server.mcp.connection import Connection
from llmcache.server.mcp.definitions import ALWAYS_LOADED_CHARACTERS, DEFINITIONS, PROMPT_DEFINITIONS
from llmcache.server.tools import INSTRUCTIONS, PROMPTS, TOOLS, Tool
from llmcache.text import sendable
from llmcache_protocol.hello import Hello

Page = TypeVar("Page")


async def serve(
    engine: Engine, hello: Hello, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    session = Session(engine, hello.folder)
    _ = session.index  # starts indexing before the first question
    record_connection(session, ALWAYS_LOADED_CHARACTERS)
    connection = Connection(partial(_use, TOOLS, session), reader, writer)
    server = _server_for(session, connection)
    stream = cast("anyio.AsyncFile[str]", connection)
    try:
        async with stdio_server(stream, stream) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    finally:
        await connection.close()
        session.close()


def _server_for(session: Session, connection: Connection) -> Server[Any]:
    async def call_tool(_: object, request: types.CallToolRequestParams) -> types.CallToolResult:
        meta = dict(request.meta or {})
        connection.accept(meta, server.server_info_stamp)
        text, failed = await _use(TOOLS, session, request.name, request.arguments or {}, meta)
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    async def get_prompt(_: object, request: types.GetPromptRequestParams) -> types.GetPromptResult:
        text, failed = await _use(PROMPTS, session, request.name, request.arguments or {}, {})
        if failed:
            raise MCPError(types.INVALID_PARAMS, text)
        content = types.TextContent(type="text", text=text)
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])

    server: Server[Any] = Server(
        "llmcache",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=partial(_only_page, types.ListToolsResult(tools=DEFINITIONS)),
        on_call_tool=call_tool,
        on_list_prompts=partial(_only_page, types.ListPromptsResult(prompts=PROMPT_DEFINITIONS)),
        on_get_prompt=get_prompt,
    )
    server.middleware.clear()  # tracing, which nothing here collects
    return server


async def _only_page(page: Page, _: object, request: types.PaginatedRequestParams | None) -> Page:
    if request and request.cursor:
        raise MCPError(types.INVALID_PARAMS, "This list has one page. Ask without a cursor.")
    return page


async def _use(
    tools: Sequence[Tool], session: Session, name: str, arguments: object, meta: dict[str, Any]
) -> tuple[str, bool]:
    """The reply's text, and whether it is an error."""
    tool = _named(tools, name)
    try:
        reply, failed = await call(tool.function, session, arguments), False
    except LlmcacheError as error:
        reply, failed = Reply(str(error)), True
    session.served.update((source.path, source.digest) for source in reply.sources)
    if tool.listed:
        call_id = str(meta.get("claudecode/toolUseId", ""))
        # Late enough that the reply has left.
        asyncio.get_running_loop().call_later(0.005, record_reply, session, tool.name, reply, failed, call_id)
    return sendable(reply.text), failed


def _named(tools: Sequence[Tool], name: str) -> Tool:
    for tool in tools:
        if tool.name == name:
            return tool
    known = ", ".join(tool.name for tool in tools if tool.listed or tools is PROMPTS)
    raise MCPError(types.INVALID_PARAMS, f"llmcache has no {sendable(name[:80])}. It has {known}.")
