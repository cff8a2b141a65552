"""Answers Claude Code's hooks: notes who calls a tool, and outlines the first Read of a large file."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field

import msgspec

from llmcache.errors import LlmcacheError
from llmcache.features.claude_code.agents import Agents
from llmcache.features.claude_code.conversation import (
    OUTLINE_MARK,
    Conversation,
    View,
    editing_conversation,
    load_conversation,
    remove_old_conversations,
)
from llmcache.features.claude_code.coverage import is_accounted_for
from llmcache.features.reading.outline import render_outline
from llmcache.features.savings.account import READ_TOKENS, Call, CallKind, read_tokens
from llmcache.features.savings.recorder import ClientUse
from llmcache.features.summaries.cache import SummaryCache
from llmcache.index.doubts import doubts
from llmcache.index.replies import REPLY_LIMIT
from llmcache.index.session import Session, place_of
from llmcache.phrases import first_that_fit, join_present
from llmcache.prices import CHARACTERS_PER_TOKEN
from llmcache.syntax.languages import LANGUAGES
from llmcache.workspace.notebooks import is_notebook
from llmcache.workspace.source import Source, read_source_soon

# Half of the hook's timeout, so that an outline is never recorded that Claude Code gave up on.
PARSE_SECONDS = 1.5
# An outline longer than this share of the text is not worth the risk of another turn.
LARGEST_SHARE = 0.5

OPENING = OUTLINE_MARK + " {}, not its text. Lines in the file are the L numbers."
CLOSING = (
    "For source, Read with offset and limit, or call get_file_detail with names. "
    "For the whole text, repeat this Read. Edit works now; Write needs the whole text first."
)

Output = dict[str, object] | None


class Event(msgspec.Struct):
    """The hook's arguments, as `install` has Claude Code fill them in. What does not apply is empty."""

    event: str = ""
    conversation: str = ""
    agent: str = ""
    folder: str = ""
    mode: str = ""
    transcript: str = ""
    call: str = ""
    tool_name: str = ""
    path: str = ""
    asked_range: str = ""
    result: str = ""
    first_line: str = ""
    lines: str = ""


@dataclass
class Hooks:
    """The hooks of one MCP connection."""

    agents: Agents
    summaries: SummaryCache
    use: ClientUse
    outlined: set[bytes] = field(default_factory=set)
    """The digests of the files that the model has asked `understand_file` about since compaction."""

    async def answer(self, arguments: Mapping[str, object]) -> str:
        """Gives the hook's output. An empty one changes nothing, and is the answer to any failure."""
        with suppress(LlmcacheError, OSError, ValueError):
            event = msgspec.convert(arguments, Event)
            if event.event == "PreToolUse":
                output = self._before_our_tool(event)
            else:
                with closing(self.agents.session_for_hook(event.folder, event.path)) as session:
                    output = await self._after(session, event)
            if output:
                return json.dumps({"hookSpecificOutput": {"hookEventName": event.event, **output}})
        return ""

    def _before_our_tool(self, event: Event) -> Output:
        reason = self.agents.announce(
            event.call, event.folder, event.tool_name.rpartition("__")[2], event.mode
        )
        return {"permissionDecision": "ask", "permissionDecisionReason": reason} if reason else None

    async def _after(self, session: Session, event: Event) -> Output:
        self.use.follow(event.transcript)
        if event.event == "Stop":
            asyncio.get_running_loop().run_in_executor(None, remove_old_conversations)
        elif event.event == "PostCompact":
            self.outlined.clear()
            with editing_conversation(event.conversation) as state:
                state.views.pop(event.agent, None)
        elif event.event == "PostToolUse" and event.path and event.conversation:
            # What a Read showed counts whatever the configuration and the policy say by now.
            source = await read_source_soon(
                "/", place_of(event.path, session.base), session.config.extensions
            )
            session.served[source.path] = source.digest
            if is_notebook(source.path):
                return None  # Read shows it by cells, with outputs that an outline lacks.
            if event.tool_name != "Read":
                ToolUse(self, session, event, source).after_change()
            elif event.result in ("text", "file_unchanged"):
                return await ToolUse(self, session, event, source).after_read()
        return None


@dataclass
class ToolUse:
    """One Read, Edit or Write that has just happened."""

    hooks: Hooks
    session: Session
    event: Event
    source: Source
    """With an absolute path."""

    async def after_read(self) -> Output:
        """Records what the Read showed, or replaces it with an outline."""
        event, path, whole = self.event, self.source.path, not self.event.asked_range
        # With no lines, Claude Code refers the model to an earlier Read.
        sent = range(0)
        if event.result == "text":
            sent = range(int(event.first_line), int(event.first_line) + int(event.lines))
        with suppress(LlmcacheError):
            self.session.workspaces.reload_config()
        state, tokens = load_conversation(event.conversation), read_tokens(self.source.data, sent)
        if not self._is_large() and path not in state.withheld:
            self._record("whole" if whole else "range", tokens)
            return None
        is_wanted = whole and sent and self._is_large() and state.wants_outline(self._view(state), path)
        outline = await self._outline(tokens) if is_wanted else ""
        # If this cannot be saved, the Write guard would not know of the outline, and the Read goes through.
        with editing_conversation(event.conversation) as state:
            view = self._view(state)
            if event.call and view.last_call == event.call:
                return None  # The hook is set up twice: for the user, and in the project.
            view.last_call = event.call
            if not (outline and state.wants_outline(view, path)):
                return self._let_through(state, view, sent)
            view.asked, view.outlines, state.outlines = True, view.outlines + 1, state.outlines + 1
            state.withheld.add(path)
        self._record("replaced read", (len(outline) + 3 * outline.count("\n")) / CHARACTERS_PER_TOKEN, tokens)
        self.hooks.use.recorder.count("hook", hits=1)
        return self._replacement(outline.split("\n"))

    def after_change(self) -> None:
        with editing_conversation(self.event.conversation) as state:
            before = state.views.get(self.event.agent, {}).get(self.source.path)
            if self.event.tool_name == "Write" or (before and not before.unseen):
                self._view(state).unseen = []
            state.edited.add(self.source.path)

    def _let_through(self, state: Conversation, view: View, sent: range) -> Output:
        text, whole = None, not self.event.asked_range
        if (
            self.event.result == "file_unchanged"
            and whole
            and view.unseen
            and self.source.path in state.withheld
        ):
            # The earlier Read that the model is referred to may have been an outline.
            text = first_that_fit(self.source.lines, READ_TOKENS * (CHARACTERS_PER_TOKEN - 1))
            sent = range(1, len(text) + 1)
            if len(text) < len(self.source.lines):
                text.append(f"[llmcache: the file goes on. Read from offset {sent.stop} for the rest.]")
        if sent:
            view.see(sent.start, sent.stop - 1)
        view.asked |= whole
        if view.outlines and (whole or not view.unseen):
            view.outlines, state.wasted_outlines = 0, state.wasted_outlines + 1
        self._record("whole" if whole else "range", read_tokens(self.source.data, sent))
        self.hooks.use.recorder.count("hook", misses=whole)
        return self._replacement(text) if text else None

    async def _outline(self, tokens: float) -> str:
        """Words the text that replaces the Read. It is empty where the file's own is better."""
        session, source = self.session, self.source
        if source.digest in self.hooks.outlined:
            return ""
        try:
            session.workspaces.reload_config()
            path = session.shown(await session.admit(source.path))
            # Shielded, so that a slow file is ready the next time.
            parsed = await asyncio.wait_for(asyncio.shield(session.parser.parse(source)), PARSE_SECONDS)
        except (TimeoutError, LlmcacheError):
            return ""
        # With lone carriage returns, Read's line numbers are not the outline's.
        if parsed.outline.lines > source.data.count(b"\n") + 1 or not is_accounted_for(parsed):
            return ""
        outline = render_outline(path, parsed, self.hooks.summaries.stored(parsed, hit=True))
        if len(outline) > min(REPLY_LIMIT, LARGEST_SHARE * CHARACTERS_PER_TOKEN * tokens):
            return ""
        return join_present("\n", OPENING.format(path), outline, doubts(source, parsed.outline), CLOSING)

    def _view(self, state: Conversation) -> View:
        return state.view(self.event.agent, self.source.path, self.source.data)

    def _is_large(self) -> bool:
        language = self.source.language
        least = self.session.config.read_hook_tokens * CHARACTERS_PER_TOKEN
        return language is not None and not LANGUAGES[language].prose and len(self.source.data) >= least

    def _record(self, kind: CallKind, sent: float, instead_of: float = 0) -> None:
        call = Call(kind, sent, {self.source.path: instead_of})
        self.hooks.use.record_call(self.event.call, call)

    def _replacement(self, lines: list[str]) -> Output:
        counts = {"numLines": len(lines), "startLine": 1, "totalLines": len(lines)}
        file = {"filePath": self.event.path, "content": "\n".join(lines), **counts}
        return {"updatedToolOutput": {"type": "text", "file": file}}
