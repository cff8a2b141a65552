"""Puts the tools and prompts in MCP's form, with schemas made from their operations' signatures."""

import mcp_types as types
import msgspec

from llmcache.engine import Operation
from llmcache.server.calls import arguments_type
from llmcache.server.mcp.tools import INSTRUCTIONS, Tool


def tool_definition(tool: Tool, operation: Operation) -> types.Tool:
    fields = msgspec.structs.fields(arguments_type(operation))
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


def prompt_definition(prompt: Tool, operation: Operation) -> types.Prompt:
    arguments = [
        types.PromptArgument(
            name=field.name, description=prompt.arguments.get(field.name), required=field.required
        )
        for field in msgspec.structs.fields(arguments_type(operation))
    ]
    return types.Prompt(name=prompt.name, description=prompt.description, arguments=arguments)


def always_loaded_characters(tools: list[types.Tool]) -> int:
    """Measures what the model is sent of the instructions and the tools, with every request."""
    sent = (
        tool.model_dump_json(include={"name", "description", "input_schema"}) for tool in tools if tool.meta
    )
    return len(INSTRUCTIONS) + sum(map(len, sent))
