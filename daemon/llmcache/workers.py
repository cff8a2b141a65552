"""The daemon's side of its worker processes, which start when called and exit when idle.

Whatever is heavy or may crash runs in one: parsers, the model SDK, the embedder. `worker_loop` is the
other side. Arguments, results and errors are pickled; both ends are this same build.
"""

import asyncio
import itertools
import os
import pickle
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from llmcache.errors import LlmcacheError
from llmcache.tasks import detached

_Reply = asyncio.Future[tuple[Any, Exception | None]]


class WorkerDied(LlmcacheError):
    def __init__(self, status: int) -> None:
        super().__init__(f"A worker process ended with status {status}. Try again.")
        self.signal = -status


class Worker:
    """One process at a time, running `python -m module`."""

    def __init__(
        self,
        module: str,
        *arguments: str,
        idle_seconds: float = 20,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._command = [sys.executable, "-P", "-X", "utf8", "-m", module, *arguments]
        self._environment = {**os.environ, **(environment or {})}
        self._idle_seconds = idle_seconds
        self._run: _Run | None = None

    async def call(self, function: str, *arguments: object) -> Any:
        """The function's result or error. Cancelling the call does not stop the function."""
        return await _result_of(self.start().send(function, arguments))

    def start(self) -> "_Run":
        """Ahead of a call; or, if it is running, keeps it for another while."""
        if self._run is None or self._run.ending:
            self._run = _Run(self._command, self._environment, self._idle_seconds)
        self._run.restart_idle_time()
        return self._run


class Pool:
    """Workers that take one call at a time. One starts only when those before it are busy."""

    def __init__(self, workers: list[Worker]) -> None:
        self.workers = workers
        self._free: asyncio.PriorityQueue[int] = asyncio.PriorityQueue()
        for number in range(len(workers)):
            self._free.put_nowait(number)

    async def call(self, function: str, *arguments: object) -> Any:
        number = await self._free.get()
        reply = self.workers[number].start().send(function, arguments)
        reply.add_done_callback(lambda _: self._free.put_nowait(number))
        return await _result_of(reply)


class _Run:
    """The life of one process."""

    def __init__(self, command: list[str], environment: dict[str, str], idle_seconds: float) -> None:
        self.ending = False
        self._idle_seconds = idle_seconds
        self._numbers = itertools.count()
        self._calls: dict[int, _Reply] = {}
        self._idle_timer = asyncio.get_running_loop().call_later(idle_seconds, self._end)
        self._input: asyncio.StreamWriter | None = None
        self._unsent: list[bytes] = []
        detached(self._live(command, environment))

    def send(self, function: str, arguments: tuple[object, ...]) -> _Reply:
        number = next(self._numbers)
        reply = self._calls[number] = asyncio.get_running_loop().create_future()
        self._unsent.append(pickle.dumps((number, function, arguments)))
        self._idle_timer.cancel()
        self._flush()
        return reply

    def restart_idle_time(self) -> None:
        if not self._calls:
            self._idle_timer.cancel()
            self._idle_timer = asyncio.get_running_loop().call_later(self._idle_seconds, self._end)

    def _end(self) -> None:
        self.ending = True
        self._idle_timer.cancel()
        self._flush()

    def _flush(self) -> None:
        while self._input and self._unsent:
            self._input.write(self._unsent.pop(0))
        if self._input and self.ending:
            self._input.close()

    async def _live(self, command: list[str], environment: dict[str, str]) -> None:
        status, pipe = 1, asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *command, env=environment, stdin=pipe, stdout=pipe, limit=1 << 22
            )
            assert process.stdout
            self._input = process.stdin
            self._flush()
            with suppress(asyncio.IncompleteReadError):
                while True:
                    size = int.from_bytes(await process.stdout.readexactly(4))
                    number, result, error = pickle.loads(await process.stdout.readexactly(size))
                    self._calls.pop(number).set_result((result, error))
                    self.restart_idle_time()
            self._end()
            status = await process.wait()
        finally:
            self._end()
            for reply in self._calls.values():
                reply.set_result((None, WorkerDied(status)))


async def _result_of(reply: _Reply) -> Any:
    result, error = await asyncio.shield(reply)
    if error:
        raise error
    return result
