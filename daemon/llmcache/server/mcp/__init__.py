"""The front end for Claude Code and other MCP clients."""

import asyncio
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import Any, TypeVar, cast

import anyio
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from llmcache import __version__
from llmcache.errors import LlmcacheError
from llmcache.features.claude_code.agents import Agents
from llmcache.features.claude_code.flags import LaunchFlags
from llmcache.features.claude_code.hook import answer_hook
from llmcache.features.savings.recorder import record_connection, record_reply
from llmcache.index.session import Engine, Reply
from llmcache.server.calls import call
from llmcache.server.mcp.connection import LineStream
from llmcache.server.mcp.definitions import ALWAYS_LOADED_CHARACTERS, DEFINITIONS, PROMPT_DEFINITIONS
from llmcache.server.mcp.roots import Roots
from llmcache.server.tools import HOOK_TOOL, INSTRUCTIONS, PROMPTS, TOOLS, Tool
from llmcache.text import sendable
from llmcache_protocol.endpoint import peer_process
from llmcache_protocol.hello import Hello

Page = TypeVar("Page")
Context = ServerRequestContext[Any]


async def serve(
    engine: Engine, hello: Hello, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    flags = await asyncio.to_thread(LaunchFlags.above, peer_process(writer.get_extra_info("socket")))
    stream = cast("anyio.AsyncFile[str]", LineStream(reader, writer))
    with closing(Agents(engine, hello, flags)) as agents:
        record_connection(agents.main, ALWAYS_LOADED_CHARACTERS)
        server = _server_for(agents)
        async with stdio_server(stream, stream) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())


def _server_for(agents: Agents) -> Server[Any]:
    roots = Roots(agents)

    async def call_tool(
        context: Context, request: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        arguments, call_id = (
            request.arguments or {},
            str((request.meta or {}).get("claudecode/toolUseId", "")),
        )
        if request.name == HOOK_TOOL:
            text, failed = await answer_hook(agents, arguments), False
        else:
            tool = _named(TOOLS, request.name)
            if question := await roots.refresh(context, request):
                return question
            text, failed = await _use(tool, agents, arguments, call_id)
        content = types.TextContent(type="text", text=sendable(text))
        return types.CallToolResult(content=[content], is_error=failed)

    async def get_prompt(
        context: Context, request: types.GetPromptRequestParams
    ) -> types.GetPromptResult | types.InputRequiredResult:
        prompt = _named(PROMPTS, request.name)
        if question := await roots.refresh(context, request):
            return question
        text, failed = await _use(prompt, agents, request.arguments or {}, "")
        if failed:
            raise MCPError(types.INVALID_PARAMS, sendable(text))
        content = types.TextContent(type="text", text=sendable(text))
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


async def _use(tool: Tool, agents: Agents, arguments: dict[str, Any], call_id: str) -> tuple[str, bool]:
    """Answers one call. Gives the reply's text, and whether it is an error."""
    session = agents.session_for_call(call_id, arguments.get("path"))
    with closing(session):
        try:
            agents.require_approval(call_id, tool.name)
            reply, failed = await call(tool.function, session, arguments), False
        except LlmcacheError as error:
            reply, failed = Reply(str(error)), True
    reply.text = "\n".join([reply.text, *agents.notes(session, call_id)])
    session.client.served.update((session.absolute(source.path), source.digest) for source in reply.sources)
    if tool in TOOLS:
        # Late enough that the reply has left.
        asyncio.get_running_loop().call_later(0.005, record_reply, session, tool.name, reply, failed, call_id)
    return reply.text, failed


def _named(tools: Sequence[Tool], name: str) -> Tool:
    for tool in tools:
        if tool.name == name:
            return tool
    known = ", ".join(tool.name for tool in tools)
    raise MCPError(types.INVALID_PARAMS, f"llmcache has no {sendable(name[:80])}. It has {known}.")
