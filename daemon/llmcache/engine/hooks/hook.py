"""Claude Code's hooks: an outline for the first Read of a large file, and no Write over an unseen body."""

import asyncio
import json
import os
import time
from dataclasses import dataclass

from llmcache.engine.core import Reply, Session
from llmcache.engine.hooks.conversation import Conversation, View
from llmcache.engine.outline_text import render_outline
from llmcache.engine.savings import Savings, record_reuse
from llmcache.engine.summaries.lookup import cached_summaries
from llmcache.errors import LlmcacheError
from llmcache.phrases import within
from llmcache.savings.account import CHARACTERS_PER_TOKEN, READ_TOKENS, Call, CallKind, read_tokens
from llmcache.syntax.languages import LANGUAGES
from llmcache.workspace.small_files import read_if_there
from llmcache.workspace.source import Source

# Half of the hook's timeout, so that an outline is never recorded that Claude Code gave up on.
PARSE_SECONDS = 1.5
# Claude Code writes its transcript a tenth of a second or so behind.
TRANSCRIPT_SECONDS = 0.5
# An outline longer than this share of the text is not worth the risk of another turn.
LARGEST_SHARE = 0.5

OPENING = "llmcache: this is an outline of {}, not its text. Lines in the file are the L numbers."
CLOSING = (
    "For source, Read with offset and limit, or call get_file_detail with names. "
    "For the whole text, repeat this Read. Edit works now; Write needs the whole text first."
)


async def hook(
    session: Session,
    *,
    event: str = "",
    conversation: str = "",
    agent: str = "",
    transcript: str = "",
    call: str = "",
    tool_name: str = "",
    path: str = "",
    asked_range: str = "",
    result: str = "",
    first_line: str = "",
    lines: str = "",
) -> Reply:
    """An empty reply changes nothing, and is the answer to any failure."""
    savings, store = session.engine.part(Savings), session.engine.index_store
    output: dict[str, object] | None = None
    try:
        if event != "PreToolUse":  # which comes from a command, not from the MCP client
            savings.follow(session, transcript)
        if event == "PostCompact":
            state = Conversation.load(store, conversation)
            state.views.pop(agent, None)
            state.save(store)
            savings.client(session).outlined.clear()
        elif path and conversation and (tool_name != "Read" or result in ("text", "file_unchanged")):
            use = ToolUse(session, conversation, agent, call, await session.read(path))
            if event == "PostToolUse":
                session.served[use.source.path] = use.source.digest
            if (event, tool_name) == ("PreToolUse", "Write"):
                output = await use.before_write(transcript)
            elif (event, tool_name) == ("PostToolUse", "Read"):
                sent = range(int(first_line), int(first_line) + int(lines)) if result == "text" else None
                output = await use.after_read(path, sent, whole=not asked_range)
            elif event == "PostToolUse":
                use.after_change(rewritten=tool_name == "Write")
    except (LlmcacheError, ValueError):
        pass
    return Reply(json.dumps({"hookSpecificOutput": {"hookEventName": event, **output}}) if output else "")


@dataclass
class ToolUse:
    session: Session
    conversation: str
    agent: str
    call: str
    source: Source

    async def after_read(self, path: str, sent: range | None, *, whole: bool) -> dict[str, object] | None:
        """`sent` is None where Claude Code sends no lines, and refers the model to an earlier Read."""
        state, tokens = self._load(), read_tokens(self.source.data, sent or range(0))
        if not self._is_large() and self.source.path not in state.withheld:
            self._record("whole" if whole else "range", tokens)
            return None
        outline = ""
        if whole and sent and self._is_large() and state.wants_outline(self.agent, self.source):
            outline = await self._outline(tokens)
            state = self._load()
        view = state.view(self.agent, self.source)
        if self.call and view.last_call == self.call:
            return None  # The hook is set up twice: for the user, and in the project.
        view.last_call = self.call
        if outline and state.wants_outline(self.agent, self.source):
            view.asked, view.outlines, state.outlines = True, view.outlines + 1, state.outlines + 1
            state.withheld.add(self.source.path)
            self._save(state)
            numbered = len(outline) + 3 * outline.count("\n")
            self._record("replaced read", numbered / CHARACTERS_PER_TOKEN, tokens)
            record_reuse(self.session.engine, "hook", hits=1)
            return _replacement(path, outline.split("\n"))
        text = None
        if sent is None and whole and view.unseen:
            # The earlier Read that the model is referred to may have been an outline.
            text = within(self.source.lines, READ_TOKENS * (CHARACTERS_PER_TOKEN - 1))
            sent = range(1, len(text) + 1)
            if len(text) < len(self.source.lines):
                text.append(f"[llmcache: the file goes on. Read from offset {sent.stop} for the rest.]")
        self._let_through(state, view, sent or range(0), whole)
        return _replacement(path, text) if text else None

    async def before_write(self, transcript: str) -> dict[str, object] | None:
        path, state = self.source.path, self._load()
        is_doubtful = self._is_large() and state.view(self.agent, self.source).unseen
        if path not in state.withheld and not (is_doubtful and await self._was_outlined_in(transcript)):
            return None
        state = self._load()
        view = state.view(self.agent, self.source)
        if not view.unseen or not self.source.data.strip():
            return None
        view.asked = True
        state.withheld.add(path)
        self._save(state)
        ranges = ", ".join(f"{first}-{last}" for first, last in view.unseen[:10])
        reason = (
            f"llmcache: Write would replace lines of this file that you have not read: {ranges}. "
            "Read the file, whole or in ranges, then Write again; or use Edit. "
            "Reads count only while the llmcache server is connected (/mcp)."
        )
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}

    def after_change(self, *, rewritten: bool) -> None:
        state = self._load()
        before = state.views.get(self.agent, {}).get(self.source.path)
        if rewritten or (before and not before.unseen):
            state.view(self.agent, self.source).unseen = []
        state.edited.add(self.source.path)
        self._save(state)

    def _let_through(self, state: Conversation, view: View, sent: range, whole: bool) -> None:
        if sent:
            view.see(sent.start, sent.stop - 1)
        view.asked |= whole
        if view.outlines and (whole or not view.unseen):
            view.outlines, state.wasted_outlines = 0, state.wasted_outlines + 1
        self._save(state)
        self._record("whole" if whole else "range", read_tokens(self.source.data, sent))
        record_reuse(self.session.engine, "hook", misses=whole)

    async def _outline(self, tokens: float) -> str:
        """Empty where the text is better."""
        source = self.source
        if source.digest in self.session.engine.part(Savings).client(self.session).outlined:
            return ""
        # Shielded, so that a slow file is ready the next time.
        parsing = asyncio.shield(self.session.engine.parser.parse(source))
        try:
            parsed = await asyncio.wait_for(parsing, PARSE_SECONDS)
        except (TimeoutError, LlmcacheError):
            return ""
        # With lone carriage returns, Read's line numbers are not the outline's.
        if not parsed.outline.symbols or parsed.outline.lines > source.data.count(b"\n") + 1:
            return ""
        summaries = cached_summaries(self.session, parsed, hit=True)
        outline = render_outline(source.path, parsed.outline, len(source.data), summaries)
        if len(outline) > LARGEST_SHARE * CHARACTERS_PER_TOKEN * tokens:
            return ""
        return f"{OPENING.format(source.path)}\n{outline}\n{CLOSING}"

    async def _was_outlined_in(self, transcript: str) -> bool:
        """A forked conversation has a new name, and inherits what Claude Code takes to have been read."""
        opening = json.dumps(OPENING.format(self.source.path), ensure_ascii=False)[1:-1].encode()
        deadline = time.monotonic() + TRANSCRIPT_SECONDS
        while opening not in (text := await asyncio.to_thread(read_if_there, transcript)):
            if self.call.encode() in text or time.monotonic() > deadline:
                return False
            await asyncio.sleep(0.05)
        return True

    def _is_large(self) -> bool:
        language = self.source.language
        least = self.session.engine.config.read_hook_tokens * CHARACTERS_PER_TOKEN
        return language is not None and not LANGUAGES[language].prose and len(self.source.data) >= least

    def _record(self, kind: CallKind, sent: float, instead_of: float = 0) -> None:
        files = {os.path.join(self.session.root, self.source.path): instead_of}
        self.session.engine.part(Savings).expect(self.session, self.call, Call(kind, sent, files))

    def _load(self) -> Conversation:
        return Conversation.load(self.session.engine.index_store, self.conversation)

    def _save(self, state: Conversation) -> None:
        state.save(self.session.engine.index_store)


def _replacement(path: str, lines: list[str]) -> dict[str, object]:
    count = len(lines)
    file = {
        "filePath": path,
        "content": "\n".join(lines),
        "numLines": count,
        "startLine": 1,
        "totalLines": count,
    }
    return {"updatedToolOutput": {"type": "text", "file": file}}
