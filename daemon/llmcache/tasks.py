"""Runs background work on the event loop, without keeping requests waiting."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from llmcache.errors import LlmcacheError

# How long a long loop runs before it lets requests go first.
SLICE_SECONDS = 0.001
# A request takes several turns of the loop, and would otherwise wait for a slice in each.
TURNS = 12

Result = TypeVar("Result")

# The event loop holds tasks only weakly.
_running: set[asyncio.Task[Any]] = set()
_last_pause = 0.0
log = logging.getLogger(__name__)


async def yield_to_requests() -> None:
    """Lets waiting requests run, once a slice of time is used up. Call it between a loop's small steps."""
    global _last_pause
    if time.monotonic() - _last_pause > SLICE_SECONDS:
        for _ in range(TURNS):
            await asyncio.sleep(0)
        _last_pause = time.monotonic()


def detached(work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
    """Starts a task that goes on when nobody waits for it. Any error but an LlmcacheError is logged."""

    def finished(task: asyncio.Task[Result]) -> None:
        _running.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, LlmcacheError):
            log.error("Background work failed", exc_info=error)

    _running.add(task := asyncio.create_task(work))
    task.add_done_callback(finished)
    return task


class BackgroundJob:
    """Work that is started on demand, unless it is running already."""

    def __init__(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._work = work
        self._task: asyncio.Task[None] | None = None

    @property
    def is_running(self) -> bool:
        return self._task is not None and not self._task.done()

    def start(self) -> None:
        if not self.is_running:
            self._task = detached(self._work())
