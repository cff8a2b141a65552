"""Makes a paid call: reserves its cost against the cap, retries within bounds, and settles it."""

import asyncio
import random
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from llmcache.errors import LlmcacheError, StoreError
from llmcache.features.summaries.consent import CallTerms
from llmcache.features.summaries.provider.endpoints import Provider
from llmcache.features.summaries.provider.prompts import SYSTEM, Request, Unusable
from llmcache.features.summaries.spending import CapReached, DaySpend, Reservation, SpendLedger, charged_price
from llmcache.model import Summaries
from llmcache.workers.launch import Program
from llmcache.workers.pool import Worker

ATTEMPTS = 3
# A server that asks for a longer wait is left alone instead.
LONGEST_RETRY_SECONDS = 60
# The schema, and what a provider wraps around a message.
OVERHEAD_TOKENS = 500
_WORKER = "llmcache.features.summaries.provider.worker"


class TooLong(Unusable):
    """A request or reply was too long. A smaller request may succeed."""


class ProviderFailed(LlmcacheError):
    """No request will succeed for now."""

    retry_after = 0.0


@dataclass
class CallOutcome:
    """The result of one attempt."""

    kind: Literal["reply", "busy", "failed", "too long", "unusable"]
    complaint: str
    tokens: tuple[int, int] | None = (0, 0)
    """Input and output. None if the call may have been billed, but did not say for how much."""
    retry_after: float = 0
    summaries: Summaries | None = None


class ModelCaller:
    def __init__(self, ledger: SpendLedger) -> None:
        self._ledger = ledger
        self._workers: dict[Provider, Worker] = {}
        self._reserving = asyncio.Lock()
        self._unsettled: set[asyncio.Future[None]] = set()
        self._closed = asyncio.Event()

    def close(self) -> None:
        """Lets the calls in flight finish, and refuses any other."""
        self._closed.set()

    async def ask(self, request: Request, permission: Callable[[], CallTerms], total: DaySpend) -> Summaries:
        """Buys summaries, and adds the cost to `total`. `permission` runs before each try, and may raise."""
        for attempt in range(1, ATTEMPTS + 1):
            outcome = await self._attempt(request, permission, total)
            if outcome.kind != "busy" or attempt == ATTEMPTS or outcome.retry_after > LONGEST_RETRY_SECONDS:
                break
            pause = outcome.retry_after or attempt * random.uniform(0.5, 1)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closed.wait(), pause)
        if outcome.summaries:
            return outcome.summaries
        if outcome.kind in ("too long", "unusable"):
            raise (TooLong if outcome.kind == "too long" else Unusable)(outcome.complaint)
        failure = ProviderFailed(f"{permission().provider.endpoint} {outcome.complaint}")
        failure.retry_after = outcome.retry_after
        raise failure

    async def _attempt(
        self, request: Request, permission: Callable[[], CallTerms], total: DaySpend
    ) -> CallOutcome:
        terms, reservation = await self._reserve(request, permission)
        price, provider = charged_price(terms.model), terms.provider
        if provider not in self._workers:
            # The SDK takes over a second to import, and no hover should feel that.
            program = Program(_WORKER, (provider.name,), dict(provider.variables), niceness=5)
            self._workers[provider] = Worker(program, idle_seconds=120)
        self._unsettled.add(settled := asyncio.get_running_loop().create_future())
        cost = DaySpend(dollars=reservation.dollars, calls=1)
        try:
            outcome: CallOutcome = await self._workers[provider].call("complete", terms.model, request)
            if outcome.tokens:
                cost.input_tokens, cost.output_tokens = outcome.tokens
                cost.dollars = price.dollars(*outcome.tokens)
            return outcome
        finally:
            total.dollars += cost.dollars
            total.calls += 1
            try:
                # The reply is paid for, so it is kept. The reservation, which covers its cost, stays.
                with suppress(StoreError):
                    await asyncio.to_thread(self._ledger.settle, reservation, cost)
            finally:
                self._unsettled.remove(settled)
                settled.set_result(None)

    async def _reserve(
        self, request: Request, permission: Callable[[], CallTerms]
    ) -> tuple[CallTerms, Reservation]:
        # No token is shorter than a byte.
        most_input = len((SYSTEM + request.text).encode(errors="replace")) + OVERHEAD_TOKENS
        async with self._reserving:
            while True:
                if self._closed.is_set():
                    raise LlmcacheError("The daemon is stopping. Run the command again.")
                terms, unsettled = permission(), set(self._unsettled)
                worst = charged_price(terms.model).dollars(most_input, request.max_tokens)
                try:
                    return terms, await asyncio.to_thread(self._ledger.reserve, worst, terms.cap)
                except CapReached:
                    if not unsettled:
                        raise
                # Calls in flight give back most of what they reserved.
                await asyncio.wait(unsettled, return_when=asyncio.FIRST_COMPLETED)
