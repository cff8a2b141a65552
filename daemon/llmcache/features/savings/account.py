"""Sets one agent's context against the one that it would have had without llmcache."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from llmcache.features.savings.ledger import AT_MOST, FILES, OBSERVED, LedgerEntry
from llmcache.features.savings.transcript import Turn
from llmcache.prices import CHARACTERS_PER_TOKEN, PRICES, Price, price_of

# Read sends one page of a longer file, and nothing of a file over the second limit.
READ_TOKENS = 25_000
READ_BYTES = 256 << 10
# A tool call itself, and the wrapping of its result.
CALL_TOKENS = 50
ASSUMED_MODEL = "claude-sonnet-5-6"

CallKind = Literal["replaced read", "instead of read", "reply", "range", "whole"]
"""The hook's outline; a tool's reply, about files or not; or Claude's own read of part or all of a file."""

_EARNS_CREDIT = {OBSERVED: ("replaced read",), AT_MOST: ("replaced read", "instead of read")}


@dataclass
class Call:
    """A tool result that reached the model."""

    kind: CallKind
    sent: float
    files: dict[str, float] = field(default_factory=dict)
    """By absolute path: the tokens that a whole-file Read would have sent."""


def read_tokens(data: bytes, lines: range) -> float:
    """Returns the tokens that Read sends for these lines, each after its number and a tab."""
    chosen = data.split(b"\n", max(0, lines.stop))[max(0, lines.start - 1) : max(0, lines.stop - 1)]
    numbers = len(chosen) * (len(str(lines.start + len(chosen) // 2)) + 1)
    characters = len(b"\n".join(chosen).decode(errors="replace")) + numbers
    return min(READ_TOKENS, characters / CHARACTERS_PER_TOKEN)


def whole_read_tokens(data: bytes) -> float:
    return read_tokens(data, range(1, READ_BYTES)) if len(data) <= READ_BYTES else 0


class Account(msgspec.Struct):
    """Books one agent's turns twice: with only the observed credit, and with the assumed credit too."""

    offset: int = 0
    """How much of the agent's transcript has been booked."""
    hour_cache: bool = False
    """Whether the agent's last cache write was for an hour."""
    balances: list["Balance"] = []

    @property
    def started(self) -> bool:
        return bool(self.balances)

    def book(self, turn: Turn, calls: Sequence[Call | None], definitions: float) -> Iterator[LedgerEntry]:
        """Yields a turn's entries. `calls` has None for each call that is nothing to do with llmcache."""
        if turn.hour_cache is not None:
            self.hour_cache = turn.hour_cache
        price = (price_of(turn.model) or PRICES[ASSUMED_MODEL]).for_prompt(turn.context)
        if self.hour_cache:
            price = price.with_hour_cache()
        if turn.follows_compaction or not self.started:
            self.balances = [Balance(section) for section in _EARNS_CREDIT]
            for balance in self.balances:
                yield from balance.add("definitions", -definitions, price)
        for balance in self.balances:
            yield from balance.book(turn, calls, price)

    def shell_read(self, command: str, characters: int) -> Call | None:
        """Returns the later read, if any, in a call that bypasses the Read hook, such as `cat` or Grep."""
        spared = {path for balance in self.balances for path in balance.spared}
        named = [path for path in spared if os.path.basename(path) in command]
        return Call("range", characters / CHARACTERS_PER_TOKEN, dict.fromkeys(named, 0)) if named else None


class Balance(msgspec.Struct):
    """The difference that llmcache has made to a context since compaction, for one section of the ledger."""

    section: str
    spared: set[str] = set()
    """Files for which a Read has been credited, and whose text the model has not had since."""
    known: set[str] = set()
    """Files that can earn no more credit."""
    unsent: dict[str, float] = {}
    """By line of the ledger: tokens booked as a cache write, which the next request will be."""
    carried: dict[str, float] = {}
    """By line of the ledger: the difference in size that each further request reads from the cache."""

    def book(self, turn: Turn, calls: Sequence[Call | None], price: Price) -> Iterator[LedgerEntry]:
        if calls and all(call and call.files and call.files.keys() <= self.spared for call in calls):
            # With the files' text in hand, the model would not have made this request at all.
            yield (self.section, "extra_turns", "tokens"), -turn.context
            yield (self.section, "extra_turns", "dollars"), -price.dollars(0, turn.output, turn.context)
        else:
            for line, tokens in self.carried.items():
                yield (self.section, line, "tokens"), tokens
                yield (self.section, line, "dollars"), price.dollars(cache_read=tokens)
            for line, tokens in self.unsent.items():
                self.carried[line] = self.carried.get(line, 0) + tokens
            self.unsent = {}
        for call in filter(None, calls):
            yield from self._book_call(call, price)

    def add(self, line: str, tokens: float, price: Price) -> Iterator[LedgerEntry]:
        """Books tokens that enter the context, or are kept out of it, from the next request on."""
        self.unsent[line] = self.unsent.get(line, 0) + tokens
        yield (self.section, line, "once"), tokens
        yield (self.section, line, "tokens"), tokens
        yield (self.section, line, "dollars"), price.dollars(cache_write=tokens)

    def _book_call(self, call: Call, price: Price) -> Iterator[LedgerEntry]:
        later = [path for path in call.files if path in self.spared]
        new = {path: size for path, size in call.files.items() if path not in self.known}
        credit, cost = 0.0, call.sent + CALL_TOKENS
        if call.kind in _EARNS_CREDIT[self.section] and new:
            self.known.update(new)
            credit, cost = sum(new.values()), call.sent
            if credit > cost:
                self.spared.update(new)
            else:
                credit, cost = 0, cost - credit
        elif call.kind == "whole":
            self.known.update(call.files)
            self.spared.difference_update(call.files)
        if call.kind in ("range", "whole") and not later:
            return
        yield from self.add("reads_avoided", credit, price)
        yield from self.add("later_reads" if later and not credit else "replies", -cost, price)
        for path in call.files:
            net = (new.get(path, 0) if credit else 0) - cost / len(call.files)
            yield (FILES[self.section], path, "once"), net
