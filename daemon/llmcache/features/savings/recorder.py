"""The ledger, as the rest of the daemon sees it. Recording only queues; a thread does the sums."""

import asyncio
import glob
import hashlib
import logging
import os
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from weakref import WeakKeyDictionary

from msgspec import msgpack

from llmcache.features.savings.account import CHARACTERS_PER_TOKEN, Account, Call, whole_read_tokens
from llmcache.features.savings.ledger import LedgerEntry, add_to_ledger
from llmcache.features.savings.transcript import Turn, read_turns
from llmcache.index.session import ClientState, Engine, Part, Reply, Session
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


def record_connection(session: Session, characters: int) -> None:
    """An MCP client has come. Its model is sent this much of definitions with every request."""
    client = session.engine.part(SavingsRecorder).client(session)
    client.definitions = (characters + SET_UP_CHARACTERS) / CHARACTERS_PER_TOKEN


def record_reply(session: Session, tool: str, reply: Reply, failed: bool = False, call_id: str = "") -> None:
    """Called after each reply of a listed MCP tool has been sent."""
    savings = session.engine.part(SavingsRecorder)
    sources = reply.sources if tool in INSTEAD_OF_READ else ()
    files = {session.absolute(source.path): whole_read_tokens(source.data) for source in sources}
    sent = len(reply.text) / CHARACTERS_PER_TOKEN
    savings.expect(session, call_id, Call("instead of read" if files else "reply", sent, files))
    record_reuse(session.engine, "tool", hits=not failed, misses=failed)
    if tool == "understand_file":
        savings.client(session).outlined.update(source.digest for source in sources)


def record_reuse(engine: Engine, kind: str, *, hits: int = 0, misses: int = 0, characters: int = 0) -> None:
    """`characters` is the length of the summaries or answers that were reused, not generated again."""
    amounts = {"hits": hits, "misses": misses, "output_tokens": characters / CHARACTERS_PER_TOKEN}
    engine.part(SavingsRecorder).entries.extend(
        (("count", kind, name), n) for name, n in amounts.items() if n
    )


@dataclass
class Client:
    """One MCP connection. It may serve several conversations, and their subagents."""

    since: float = field(default_factory=time.time)
    definitions: float = 0
    has_transcript: bool = False
    outlined: set[bytes] = field(default_factory=set)
    """The digests of the files that it has asked `understand_file` about."""
    account: Account = field(default_factory=Account)
    """For the calls that no transcript shows, each of which is taken to be a turn."""


class SavingsRecorder(Part):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.entries: deque[LedgerEntry] = deque()
        self._clients: WeakKeyDictionary[ClientState, Client] = WeakKeyDictionary()
        self._calls: dict[str, tuple[Call, Client, float]] = {}
        self._transcripts: dict[str, tuple[Client, float]] = {}
        self._settling = threading.Lock()

    def client(self, session: Session) -> Client:
        return self._clients.get(session.client) or self._clients.setdefault(session.client, Client())

    def expect(self, session: Session, call_id: str, call: Call) -> None:
        """The call is booked when its turn shows in a transcript."""
        self._calls[call_id or str(id(call))] = (call, self.client(session), time.time())

    def follow(self, session: Session, transcript: str) -> None:
        """The file may not be there yet."""
        if transcript.endswith(".jsonl"):
            self._transcripts[transcript] = (self.client(session), time.time())

    def tidy(self) -> None:
        asyncio.get_running_loop().run_in_executor(None, self.settle)

    def close(self) -> None:
        self.settle(final=True)

    def settle(self, *, asked: bool = False, final: bool = False) -> None:
        """Brings the ledger up to date. It waits for the disk, so call it on a thread."""
        with self._settling:
            try:
                self._book(time.time() - PATIENCE_SECONDS, asked, final)
                if entries := [self.entries.popleft() for _ in range(len(self.entries))]:
                    entries = [((part, sendable(name), unit), n) for (part, name, unit), n in entries]
                    add_to_ledger(self.engine.data_store, entries, date.today())
            except Exception:
                log.exception("Writing the ledger failed")

    def _book(self, long_ago: float, asked: bool, final: bool) -> None:
        for transcript, (client, heard) in list(self._transcripts.items()):
            if heard < long_ago:
                del self._transcripts[transcript]
            subagents = glob.escape(transcript.removesuffix(".jsonl")) + "/subagents/**/*.jsonl"
            with suppress(OSError, ValueError):
                for path in filter(os.path.isfile, [transcript, *glob.glob(subagents, recursive=True)]):
                    self._book_transcript(path, client, final)
        for call_id, (call, client, made) in list(self._calls.items()):
            if final or made < long_ago or (asked and not client.has_transcript):
                del self._calls[call_id]
                definitions = 0 if client.has_transcript else client.definitions
                self.entries.extend(client.account.book(ASSUMED_TURN, [call], definitions))

    def _book_transcript(self, path: str, client: Client, final: bool) -> None:
        store, key = self.engine.index_store, b"account" + hashlib.sha256(os.fsencode(path)).digest()
        client.has_transcript, stored = True, store.get(CONVERSATION, key)
        account = msgpack.decode(stored, type=Account) if stored else Account()
        turns = read_turns(path, account.offset, final=final)
        for turn in turns:
            account.offset = turn.end
            calls = [self._claim(account, turn, call_id) for call_id in turn.calls]
            # A resumed or forked conversation begins with turns that were made without this client.
            if account.started or turn.time >= client.since or any(calls):
                self.entries.extend(account.book(turn, calls, client.definitions))
        if turns:
            store.put(CONVERSATION, key, msgpack.encode(account))

    def _claim(self, account: Account, turn: Turn, call_id: str) -> Call | None:
        if call_id in self._calls:
            return self._calls.pop(call_id)[0]
        return account.shell_read(turn.calls[call_id], turn.results.get(call_id, 0))
