"""The front end for Claude Code and other MCP clients."""

import asyncio
import json
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal, TypeVar, cast

import anyio
import mcp_types as types
import msgspec
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from llmcache import __version__
from llmcache.engine.core import Engine, Reply, Session
from llmcache.engine.savings import record_connection, record_reply
from llmcache.errors import LlmcacheError
from llmcache.server.calls import arguments_type, call
from llmcache.server.tools import INSTRUCTIONS, PROMPTS, TOOLS, Tool
from llmcache.text import sendable

Page = TypeVar("Page")


async def serve(
    engine: Engine, folder: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    session = Session(engine, folder)
    _ = session.index  # starts indexing before the first question
    record_connection(session, _ALWAYS_LOADED_CHARACTERS)
    connection = _Connection(session, reader, writer)
    server = _server_for(session, connection)
    stream = cast("anyio.AsyncFile[str]", connection)
    try:
        async with stdio_server(stream, stream) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    finally:
        await connection.close()
        session.close()


def _server_for(session: Session, connection: "_Connection") -> Server[Any]:
    async def call_tool(_: object, request: types.CallToolRequestParams) -> types.CallToolResult:
        meta = dict(request.meta or {})
        connection.accept(meta, server.server_info_stamp)
        text, failed = await _use(_named(TOOLS, request.name), session, request.arguments or {}, meta)
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    async def get_prompt(_: object, request: types.GetPromptRequestParams) -> types.GetPromptResult:
        text, failed = await _use(_named(PROMPTS, request.name), session, request.arguments or {}, {})
        if failed:
            raise MCPError(types.INVALID_PARAMS, text)
        content = types.TextContent(type="text", text=text)
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])

    server: Server[Any] = Server(
        "llmcache",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=partial(_only_page, types.ListToolsResult(tools=_DEFINITIONS)),
        on_call_tool=call_tool,
        on_list_prompts=partial(_only_page, types.ListPromptsResult(prompts=_PROMPT_DEFINITIONS)),
        on_get_prompt=get_prompt,
    )
    server.middleware.clear()  # tracing, which nothing here collects
    return server


async def _only_page(page: Page, _: object, request: types.PaginatedRequestParams | None) -> Page:
    if request and request.cursor:
        raise MCPError(types.INVALID_PARAMS, "This list has one page. Ask without a cursor.")
    return page


async def _use(tool: Tool, session: Session, arguments: object, meta: dict[str, Any]) -> tuple[str, bool]:
    """The reply's text, and whether it is an error."""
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


def _definition(tool: Tool) -> types.Tool:
    fields = msgspec.structs.fields(arguments_type(tool.function))
    properties = {field.name: msgspec.json.schema(field.type) for field in fields}
    for name, description in tool.arguments.items():
        properties[name]["description"] = description
    required = [field.name for field in fields if field.required]
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema={"type": "object", "properties": properties}
        | ({"required": required} if required else {}),
        annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
        # Without this, Claude Code spends a turn looking the tool up.
        _meta={"anthropic/alwaysLoad": True} if tool.always_loaded else None,
    )


def _prompt_definition(prompt: Tool) -> types.Prompt:
    arguments = [
        types.PromptArgument(
            name=field.name, description=prompt.arguments.get(field.name), required=field.required
        )
        for field in msgspec.structs.fields(arguments_type(prompt.function))
    ]
    return types.Prompt(name=prompt.name, description=prompt.description, arguments=arguments)


_DEFINITIONS = [_definition(tool) for tool in TOOLS if tool.listed]
_PROMPT_DEFINITIONS = [_prompt_definition(prompt) for prompt in PROMPTS]
_ALWAYS_LOADED_CHARACTERS = len(INSTRUCTIONS) + sum(
    len(tool.model_dump_json(include={"name", "description", "input_schema"}))
    for tool in _DEFINITIONS
    if tool.meta
)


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


class _Connection:
    """A socket, in the shape of the text file that the SDK's stdio transport reads and writes.

    It answers the two tools that the SDK's dispatch slows the most, once the SDK has let through a call with
    the same version and capabilities. It also refuses the lines that the SDK would leave unanswered.
    """

    _decode = msgspec.json.Decoder(_QuickCall | _Cancellation).decode

    def __init__(self, session: Session, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._session, self._reader, self._writer = session, reader, writer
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
        text, failed = await _use(_named(TOOLS, params.name), self._session, params.arguments, params.meta)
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
