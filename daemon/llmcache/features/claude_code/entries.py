"""Adds llmcache's entries to the contents of Claude Code's files, and removes them."""

import json
import os
import re
import shlex
import sys
from collections.abc import Callable
from operator import itemgetter
from typing import Any

from llmcache.features.claude_code.read_hooks import PERMISSION
from llmcache_protocol.endpoint import PLACES
from llmcache_protocol.hello import paths_in_environment

NAME = "llmcache"
# With their matchers.
EVENTS = {
    # Only a hook is told the folder of the agent that makes a call.
    "PreToolUse": f"{PERMISSION}__.*",
    "PostToolUse": "Read|Edit|MultiEdit|Write",
    "PostCompact": "",
    # This shows the ledger the conversations that pay for our tools and use none.
    "Stop": "",
}
# Claude Code may be started from another shell, and has to find the same daemon.
DAEMON_PLACES = ("LLMCACHE_HOME", *PLACES)
GUARD = "llmcache.cli.write_guard"
HOOK = {
    "type": "mcp_tool",
    "server": NAME,
    "tool": "hook",
    "timeout": 3,
    # Single fields, so that no file's text is sent along.
    "input": {
        "event": "${hook_event_name}",
        "conversation": "${session_id}",
        "agent": "${agent_id}",
        "folder": "${cwd}",
        "mode": "${permission_mode}",
        "transcript": "${transcript_path}",
        "call": "${tool_use_id}",
        "tool_name": "${tool_name}",
        "path": "${tool_input.file_path}",
        "asked_range": "${tool_input.offset}${tool_input.limit}",
        "result": "${tool_response.type}",
        "first_line": "${tool_response.file.startLine}",
        "lines": "${tool_response.file.numLines}",
    },
}
BLOCK = b"""<!-- llmcache:start -->
To find code, use llmcache's search_code and find_references. For a large source file, call understand_file,
then get_file_detail or a ranged Read, rather than reading it whole.
<!-- llmcache:end -->
"""

Json = dict[str, Any]

_BLOCK = re.compile(
    rb"(?:\r?\n)?<!-- llmcache:start -->(?:(?!<!-- llmcache:).)*<!-- llmcache:end -->(?:\r?\n)?", re.DOTALL
)


def add_server(settings: Json) -> None:
    server = _child(_child(settings, "mcpServers", dict), NAME, dict)
    script = os.path.abspath(sys.argv[0])
    is_script = os.path.basename(script) == NAME and os.access(script, os.X_OK)
    command, *arguments = [script, "mcp"] if is_script else [sys.executable, "-P", "-m", NAME, "mcp"]
    server.update(type="stdio", command=command, args=arguments)
    if places := paths_in_environment(DAEMON_PLACES):
        _child(server, "env", dict).update(places)


def remove_server(settings: Json, before: Json) -> None:
    """Removes the server, or puts back one that the user had registered before `install`."""
    servers = settings.get("mcpServers", {})
    if NAME in servers and NAME in before.get("mcpServers", {}):
        servers[NAME] = before["mcpServers"][NAME]
    elif NAME in servers:
        del servers[NAME]
        _drop_if_empty(settings, before, "mcpServers")


def add_settings(settings: Json, before: Json, *, hooks: bool, approve: bool) -> None:
    if not approve:
        _remove_permission(settings, before)
    elif PERMISSION not in (allowed := _child(_child(settings, "permissions", dict), "allow", list)):
        allowed.append(PERMISSION)
    if our_hooks(settings) != (wanted := wanted_hooks() if hooks else []):
        _remove_hooks(settings, before)
        for event, group in wanted:
            _child(_child(settings, "hooks", dict), event, list).append(group)


def remove_settings(settings: Json, before: Json) -> None:
    _remove_permission(settings, before)
    _remove_hooks(settings, before)


def wanted_hooks() -> list[tuple[str, Json]]:
    settings = [f"{name}={value}" for name, value in paths_in_environment(DAEMON_PLACES).items()]
    command = shlex.join(["env", *settings, sys.executable, "-P", "-m", GUARD])
    # A failure's exit status may be 2, which would block every Write.
    guard = {"type": "command", "command": f"{command} || true", "timeout": 15}
    groups = [(event, {"matcher": matcher, "hooks": [HOOK]}) for event, matcher in EVENTS.items()]
    return sorted([*groups, ("PreToolUse", {"matcher": "Write", "hooks": [guard]})], key=itemgetter(0))


def our_hooks(settings: Json) -> list[tuple[str, Json]]:
    return [
        (event, {"matcher": group.get("matcher", ""), "hooks": ours})
        for event, groups in sorted(settings.get("hooks", {}).items())
        for group in (groups if isinstance(groups, list) else [])
        if (ours := [hook for hook in group.get("hooks", []) if _is_ours(hook)])
    ]


def with_block(data: bytes) -> bytes:
    if b"\0" in data:
        raise ValueError("it is not saved as UTF-8")
    line_end = b"\r\n" if b"\r\n" in data else b"\n"
    block = BLOCK.replace(b"\n", line_end)
    if found := _BLOCK.search(data):
        return data[: found.start()] + found[0][: found[0].index(b"<")] + block + data[found.end() :]
    return data + line_end + block if data else block


def without_block(data: bytes) -> bytes:
    """Removes the block, and the line end before it unless that keeps two of the user's lines apart."""

    def between(found: re.Match[bytes]) -> bytes:
        joins_lines = data[found.end() :] and data[: found.start()][-1:] not in (b"", b"\n")
        return found[0][: found[0].index(b"<")] if joins_lines else b""

    return _BLOCK.sub(between, data)


def parsed(data: bytes) -> Json:
    settings = json.loads(data) if data.strip() else {}
    if not isinstance(settings, dict):
        raise ValueError("it does not hold a JSON object")
    return settings


def edited_json(data: bytes, before: bytes, edit: Callable[[Json, Json], None]) -> bytes:
    """Applies an edit. `before`, the file as `install` found it, comes back byte for byte if it can."""
    settings = parsed(data)
    edit(settings, parsed(before))
    for known in (data, before):
        if settings == parsed(known):
            return known
    indent = re.search(rb"\n([ \t]+)", data)
    text = json.dumps(settings, indent=indent[1].decode() if indent else 2, ensure_ascii=False) + "\n"
    # A lone surrogate, which JavaScript allows, goes back as the escape that it came as.
    return text.replace("\n", "\r\n" if b"\r\n" in data else "\n").encode(errors="backslashreplace")


def _remove_permission(settings: Json, before: Json) -> None:
    permissions, earlier = settings.get("permissions", {}), before.get("permissions", {})
    if PERMISSION in permissions.get("allow", []) and PERMISSION not in earlier.get("allow", []):
        permissions["allow"].remove(PERMISSION)
        _drop_if_empty(permissions, earlier, "allow")
        _drop_if_empty(settings, before, "permissions")


def _remove_hooks(settings: Json, before: Json) -> None:
    for event in {event for event, _ in our_hooks(settings)}:
        groups = settings["hooks"][event]
        for group in [group for group in groups if any(map(_is_ours, group.get("hooks", [])))]:
            group["hooks"] = [hook for hook in group["hooks"] if not _is_ours(hook)]
            if not group["hooks"]:
                groups.remove(group)
        _drop_if_empty(settings["hooks"], before.get("hooks", {}), event)
        _drop_if_empty(settings, before, "hooks")


def _is_ours(hook: Json) -> bool:
    is_tool = all(hook.get(key) == HOOK[key] for key in ("type", "server", "tool"))
    return is_tool or f" -m {GUARD} " in str(hook.get("command"))


def _child(parent: Json, key: str, kind: type) -> Any:
    if not isinstance(parent.setdefault(key, kind()), kind):
        raise ValueError(f'its "{key}" is not {"a list" if kind is list else "an object"}')
    return parent[key]


def _drop_if_empty(parent: Json, before: Json, key: str) -> None:
    """Removes an empty container, unless the user had it so."""
    if key in parent and not parent[key] and before.get(key) != parent[key]:
        del parent[key]
