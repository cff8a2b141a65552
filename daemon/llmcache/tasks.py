"""Work on the event loop that goes on when nobody waits for it."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from llmcache.errors import LlmcacheError

Result = TypeVar("Result")

# The event loop holds tasks only weakly.
_running: set[asyncio.Task[Any]] = set()
log = logging.getLogger(__name__)


def detached(work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
    """A fault of ours in it is logged. An LlmcacheError reaches only those who wait for it."""

    def finished(task: asyncio.Task[Result]) -> None:
        _running.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, LlmcacheError):
            log.error("Background work failed", exc_info=error)

    _running.add(task := asyncio.create_task(work))
    task.add_done_callback(finished)
    return task


class Chore:
    """Work of which one run at a time is enough."""

    def __init__(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._work = work
        self._task: asyncio.Task[None] | None = None

    @property
    def is_running(self) -> bool:
        return self._task is not None and not self._task.done()

    def start(self) -> None:
        if not self.is_running:
            self._task = detached(self._work())
