"""Refuses a Write that would replace lines of which the model got only an outline.

It needs no daemon, configuration or policy. It goes by the conversation's state, and by Claude Code's own
transcript for what that lacks: the outlines that a fork inherits, and the Reads made while llmcache was down.
"""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from llmcache.features.claude_code.conversation import OUTLINE_MARK, editing_conversation, load_conversation
from llmcache.workspace.small_files import read_if_there

# Claude Code writes its transcript a tenth of a second or so behind.
TRANSCRIPT_SECONDS = 0.5
_NUMBERED_LINE = re.compile(r"^ *(\d{1,9})[\t→](.*)", re.MULTILINE)


def refusal(event: dict[str, Any]) -> str:
    """Says why the Write in a PreToolUse event is refused, if it is."""
    path = os.path.realpath(os.path.join(event.get("cwd", ""), event["tool_input"]["file_path"]))
    if not os.path.isfile(path):
        return ""
    name, agent = event["session_id"], event.get("agent_id") or ""
    state, transcript = load_conversation(name), _transcript_up_to(event)
    if path not in state.withheld and not _was_outlined(path, transcript):
        return ""
    data = read_if_there(path)
    unseen = {n for first, last in state.view(agent, path, data).unseen for n in range(first, last + 1)}
    unseen -= _lines_read(path, data, transcript)
    if not unseen:
        return ""
    # So that the Read which it asks for is not outlined. The refusal stands even if this cannot be saved.
    with suppress(OSError), editing_conversation(name) as state:
        state.view(agent, path, data).asked = True
        state.withheld.add(path)
    return (
        f"llmcache: Write would replace lines of this file that you have not read: {_as_ranges(unseen)}. "
        "Read the file, whole or in ranges, then Write again; or use Edit."
    )


def _transcript_up_to(event: dict[str, Any]) -> bytes:
    """Reads the agent's transcript, once it holds this call and so all that came before, as a fork's must."""
    path, agent = event.get("transcript_path") or "", event.get("agent_id")
    if path and agent:
        path = f"{path.removesuffix('.jsonl')}/subagents/agent-{agent}.jsonl"
    call, deadline = event.get("tool_use_id", "").encode(), time.monotonic() + TRANSCRIPT_SECONDS * bool(path)
    while call not in (data := read_if_there(path)) and time.monotonic() < deadline:
        time.sleep(0.03)
    return data


def _was_outlined(path: str, transcript: bytes) -> bool:
    return OUTLINE_MARK.encode() in transcript and any(
        OUTLINE_MARK in text for text in _results(path, transcript)
    )


def _lines_read(path: str, data: bytes, transcript: bytes) -> set[int]:
    """Finds the lines that Reads since the last compaction showed as they are now."""
    lines = dict(enumerate(data.decode("utf-8-sig", errors="replace").split("\n"), 1))
    recent = transcript.rpartition(b'"subtype":"compact_boundary"')[2]
    shown = (found.groups() for text in _results(path, recent) for found in _NUMBERED_LINE.finditer(text))
    return {
        int(number) for number, text in shown if text.rstrip() == lines.get(int(number), "\n").rstrip(" \t\r")
    }


def _results(path: str, transcript: bytes) -> Iterator[str]:
    """Yields what the model was given for each Read of a file."""
    reads: set[str] = set()
    for line in transcript.splitlines():
        if b'"Read"' not in line and not any(call.encode() in line for call in reads):
            continue
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            entry = json.loads(line)
            for block in entry["message"]["content"]:
                if block.get("name") == "Read":
                    named = os.path.join(entry.get("cwd", ""), block["input"]["file_path"])
                    reads.update([block["id"]] if os.path.realpath(named) == path else [])
                elif block.get("tool_use_id") in reads:
                    parts = block["content"]
                    yield parts if isinstance(parts, str) else "\n".join(part["text"] for part in parts)


def _as_ranges(numbers: set[int]) -> str:
    firsts = sorted(number for number in numbers if number - 1 not in numbers)
    lasts = sorted(number for number in numbers if number + 1 not in numbers)
    return ", ".join(f"{first}-{last}" for first, last in zip(firsts[:10], lasts, strict=False))
