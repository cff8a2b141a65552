"""The tools and prompts in MCP's form, with schemas made from their functions' signatures."""

import mcp_types as types
import msgspec

from llmcache.server.calls import arguments_type
from llmcache.server.tools import INSTRUCTIONS, PROMPTS, TOOLS, Tool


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


DEFINITIONS = [_definition(tool) for tool in TOOLS]
PROMPT_DEFINITIONS = [_prompt_definition(prompt) for prompt in PROMPTS]
ALWAYS_LOADED_CHARACTERS = len(INSTRUCTIONS) + sum(
    len(tool.model_dump_json(include={"name", "description", "input_schema"}))
    for tool in DEFINITIONS
    if tool.meta
)
