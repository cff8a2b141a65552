"""Collects what replies saved and cost, and books it in the ledger as Claude Code's transcripts show it."""

import glob
import hashlib
import logging
import os
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from msgspec import msgpack

from llmcache.features.savings.account import Account, Call, whole_read_tokens
from llmcache.features.savings.ledger import LedgerEntry, add_to_ledger
from llmcache.features.savings.transcript import Turn, read_turns
from llmcache.index.replies import Reply
from llmcache.index.session import Session
from llmcache.prices import CHARACTERS_PER_TOKEN
from llmcache.store.blobs import Store
from llmcache.text import sendable

CONVERSATION = "conversation"
INSTEAD_OF_READ = ("understand_file", "get_file_detail")
# What Claude Code sends besides the definitions: the block in CLAUDE.md, deferred tools' names, and wrapping.
SET_UP_CHARACTERS = 800
# Where no transcript tells a request's size. Claude Code's first is 12,000 tokens, and they grow.
ASSUMED_TURN = Turn(context=20_000, output=100)
# How long a call waits to be found in a transcript, and how long a silent transcript is followed.
PATIENCE_SECONDS = 600

log = logging.getLogger(__name__)


@dataclass
class ClientUse:
    """One MCP connection's part in the ledger. It may serve several conversations, and their subagents."""

    recorder: "SavingsRecorder"
    definition_characters: int
    """The size of the tools' definitions, which its model is sent with every request."""
    since: float = field(default_factory=time.time)
    has_transcript: bool = False
    account: Account = field(default_factory=Account)
    """For the calls that no transcript shows, each of which is taken to be a turn."""

    @property
    def definitions(self) -> float:
        return (self.definition_characters + SET_UP_CHARACTERS) / CHARACTERS_PER_TOKEN

    def record_reply(
        self, session: Session, tool: str, call_id: str, reply: Reply[object], *, failed: bool
    ) -> None:
        sources = reply.sources if tool in INSTEAD_OF_READ else ()
        files = {session.absolute(source.path): whole_read_tokens(source.data) for source in sources}
        sent = len(reply.text) / CHARACTERS_PER_TOKEN
        self.record_call(call_id, Call("instead of read" if files else "reply", sent, files))
        self.recorder.count("tool", hits=not failed, misses=failed)

    def record_call(self, call_id: str, call: Call) -> None:
        """Queues a call, which is booked when its turn shows in a transcript."""
        self.recorder.calls[call_id or str(id(call))] = (call, self, time.time())

    def follow(self, transcript: str) -> None:
        """Has a transcript read from now on. The file may not be there yet."""
        if transcript.endswith(".jsonl"):
            self.recorder.transcripts[transcript] = (self, time.time())


class SavingsRecorder:
    """Queues what is to be booked. `write_ledger` does the sums, on the durable store's writer."""

    def __init__(self, index_store: Store, data_store: Store) -> None:
        self.calls: dict[str, tuple[Call, ClientUse, float]] = {}
        self.transcripts: dict[str, tuple[ClientUse, float]] = {}
        self._index_store, self.store = index_store, data_store
        self._entries: deque[LedgerEntry] = deque()

    def count(self, kind: str, *, hits: int = 0, misses: int = 0, characters: int = 0) -> None:
        """Counts hits and misses. `characters` is the length of what was reused and not generated again."""
        amounts = {"hits": hits, "misses": misses, "output_tokens": characters / CHARACTERS_PER_TOKEN}
        self._entries.extend((("count", kind, name), n) for name, n in amounts.items() if n)

    def write_ledger(self, *, asked: bool = False, final: bool = False) -> None:
        """Brings the ledger up to date. `asked` is for `stats`, and `final` for the daemon's exit."""
        try:
            self._book(time.time() - PATIENCE_SECONDS, asked, final)
            if entries := [self._entries.popleft() for _ in range(len(self._entries))]:
                entries = [((part, sendable(name), unit), n) for (part, name, unit), n in entries]
                add_to_ledger(self.store, entries, date.today())
        except Exception:
            log.exception("Writing the ledger failed")

    def _book(self, long_ago: float, asked: bool, final: bool) -> None:
        for transcript, (client, heard) in list(self.transcripts.items()):
            if heard < long_ago:
                del self.transcripts[transcript]
            subagents = glob.escape(transcript.removesuffix(".jsonl")) + "/subagents/**/*.jsonl"
            with suppress(OSError, ValueError):
                for path in filter(os.path.isfile, [transcript, *glob.glob(subagents, recursive=True)]):
                    self._book_transcript(path, client, final)
        for call_id, (call, client, made) in list(self.calls.items()):
            if final or made < long_ago or (asked and not client.has_transcript):
                del self.calls[call_id]
                definitions = 0 if client.has_transcript else client.definitions
                self._entries.extend(client.account.book(ASSUMED_TURN, [call], definitions))

    def _book_transcript(self, path: str, client: ClientUse, final: bool) -> None:
        store, key = self._index_store, b"account" + hashlib.sha256(os.fsencode(path)).digest()
        client.has_transcript, stored = True, store.get(CONVERSATION, key)
        account = msgpack.decode(stored, type=Account) if stored else Account()
        turns = read_turns(path, account.offset, final=final)
        for turn in turns:
            account.offset = turn.end
            calls = [self._claim(account, turn, call_id) for call_id in turn.calls]
            # A resumed or forked conversation begins with turns that were made without this client.
            if account.started or turn.time >= client.since or any(calls):
                self._entries.extend(account.book(turn, calls, client.definitions))
        if turns:
            store.put(CONVERSATION, key, msgpack.encode(account))

    def _claim(self, account: Account, turn: Turn, call_id: str) -> Call | None:
        if call_id in self.calls:
            return self.calls.pop(call_id)[0]
        return account.shell_read(turn.calls[call_id], turn.results.get(call_id, 0))
