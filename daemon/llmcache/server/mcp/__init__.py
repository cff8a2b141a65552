"""Serves Claude Code and other MCP clients."""

import asyncio
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast

import anyio
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from llmcache import __version__
from llmcache.engine import Engine
from llmcache.errors import LlmcacheError
from llmcache.features.claude_code.agents import Agents
from llmcache.features.claude_code.flags import LaunchFlags
from llmcache.features.claude_code.hook import Hooks
from llmcache.features.savings.recorder import ClientUse
from llmcache.index.replies import Reply
from llmcache.server.calls import call
from llmcache.server.mcp.connection import LineStream
from llmcache.server.mcp.definitions import always_loaded_characters, prompt_definition, tool_definition
from llmcache.server.mcp.roots import Roots
from llmcache.server.mcp.tools import HOOK_TOOL, INSTRUCTIONS, PROMPTS, TOOLS, Tool
from llmcache.system import peer_process
from llmcache.text import sendable
from llmcache_protocol.hello import Hello

Page = TypeVar("Page")
Context = ServerRequestContext[Any]


async def serve(
    engine: Engine, hello: Hello, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    flags = await asyncio.to_thread(LaunchFlags.above, peer_process(writer.get_extra_info("socket")))
    stream = cast("anyio.AsyncFile[str]", LineStream(reader, writer))
    with closing(Agents(engine.workspaces, hello, flags)) as agents:
        server = McpClient(engine, agents).server
        async with stdio_server(stream, stream) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())


class McpClient:
    """One connected client, and the SDK server that answers it."""

    def __init__(self, engine: Engine, agents: Agents) -> None:
        tools = [tool_definition(tool, engine.operations[tool.name]) for tool in TOOLS]
        prompts = [prompt_definition(prompt, engine.operations[prompt.name]) for prompt in PROMPTS]
        self._operations, self._agents, self._roots = engine.operations, agents, Roots(agents)
        self._use = ClientUse(engine.savings, always_loaded_characters(tools))
        self._hooks = Hooks(agents, engine.summaries.cache, self._use)
        self.server: Server[Any] = Server(
            "llmcache",
            version=__version__,
            instructions=INSTRUCTIONS,
            on_list_tools=partial(_only_page, types.ListToolsResult(tools=tools)),
            on_call_tool=self._call_tool,
            on_list_prompts=partial(_only_page, types.ListPromptsResult(prompts=prompts)),
            on_get_prompt=self._get_prompt,
        )

    async def _call_tool(
        self, context: Context, request: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        arguments = request.arguments or {}
        if request.name == HOOK_TOOL:
            text, failed = await self._hooks.answer(arguments), False
        else:
            tool = _named(TOOLS, request.name)
            if question := await self._roots.refresh(context, request):
                return question
            call_id = str((request.meta or {}).get("claudecode/toolUseId", ""))
            text, failed = await self._answer(tool, arguments, call_id)
        content = types.TextContent(type="text", text=sendable(text))
        return types.CallToolResult(content=[content], is_error=failed)

    async def _get_prompt(
        self, context: Context, request: types.GetPromptRequestParams
    ) -> types.GetPromptResult | types.InputRequiredResult:
        prompt = _named(PROMPTS, request.name)
        if question := await self._roots.refresh(context, request):
            return question
        text, failed = await self._answer(prompt, request.arguments or {}, "")
        if failed:
            raise MCPError(types.INVALID_PARAMS, sendable(text))
        content = types.TextContent(type="text", text=sendable(text))
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])

    async def _answer(self, tool: Tool, arguments: dict[str, Any], call_id: str) -> tuple[str, bool]:
        """Runs one call. Returns the reply's text, and whether it is an error."""
        with closing(self._agents.session_for_call(call_id, arguments.get("path"))) as session:
            try:
                self._agents.require_approval(call_id, tool.name)
                reply, failed = await call(self._operations[tool.name], session, arguments), False
            except LlmcacheError as error:
                reply, failed = Reply(str(error), None), True
        reply = replace(reply, text="\n".join([reply.text, *self._agents.remarks(session, call_id)]))
        session.served.update((session.absolute(source.path), source.digest) for source in reply.sources)
        if tool.name == "understand_file":
            self._hooks.outlined.update(source.digest for source in reply.sources)
        if tool in TOOLS:
            self._use.record_reply(session, tool.name, call_id, reply, failed=failed)
        return reply.text, failed


async def _only_page(page: Page, _: object, request: types.PaginatedRequestParams | None) -> Page:
    if request and request.cursor:
        raise MCPError(types.INVALID_PARAMS, "This list has one page. Ask without a cursor.")
    return page


def _named(tools: Sequence[Tool], name: str) -> Tool:
    for tool in tools:
        if tool.name == name:
            return tool
    known = ", ".join(tool.name for tool in tools)
    raise MCPError(types.INVALID_PARAMS, f"llmcache has no {sendable(name[:80])}. It has {known}.")
