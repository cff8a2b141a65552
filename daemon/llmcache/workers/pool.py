"""Calls functions in worker processes, which start when needed and exit when idle."""

import asyncio
import itertools
import pickle
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from llmcache.errors import LlmcacheError
from llmcache.tasks import detached
from llmcache.workers.launch import Program

# Workers are sent SIGCONT this often while a call is unanswered. It does nothing to one that is just slow.
RESUME_SECONDS = 10

_Reply = asyncio.Future[tuple[Any, Exception | None]]
_processes: set[subprocess.Popen[bytes]] = set()


class WorkerDied(LlmcacheError):
    def __init__(self, status: int) -> None:
        super().__init__(f"A worker process ended with status {status}. Try again.")
        self.signal = -status


class Worker:
    """A program that runs in at most one process at a time."""

    def __init__(self, program: Program, *, idle_seconds: float = 20) -> None:
        self._program, self._idle_seconds = program, idle_seconds
        self._process: _Process | None = None

    async def call(self, function: str, *arguments: object) -> Any:
        """Returns the function's result, or raises its error. Cancelling does not stop the function."""
        return await _result_of(self.start().send(function, arguments))

    def start(self) -> "_Process":
        """Starts the process, or keeps it for another while if it is running."""
        if self._process is None or self._process.ending:
            self._process = _Process(self._program, self._idle_seconds)
        self._process.restart_idle_time()
        return self._process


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


class _Process:
    """One process, from its launch to its exit."""

    def __init__(self, program: Program, idle_seconds: float) -> None:
        self.ending = False
        self._idle_seconds = idle_seconds
        self._numbers = itertools.count()
        self._calls: dict[int, _Reply] = {}
        self._timer = asyncio.get_running_loop().call_later(idle_seconds, self._end)
        self._input: asyncio.StreamWriter | None = None
        self._unsent: list[bytes] = []
        detached(self._run(program))

    def send(self, function: str, arguments: tuple[object, ...]) -> _Reply:
        if not self._calls:
            self._set_timer(RESUME_SECONDS, self._resume_while_busy)
        number = next(self._numbers)
        reply = self._calls[number] = asyncio.get_running_loop().create_future()
        self._unsent.append(pickle.dumps((number, function, arguments)))
        self._flush()
        return reply

    def restart_idle_time(self) -> None:
        if not self._calls:
            self._set_timer(self._idle_seconds, self._end)

    def _set_timer(self, seconds: float, action: Callable[[], None]) -> None:
        self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, action)

    def _resume_while_busy(self) -> None:
        # All of them, since whatever suspended one has probably suspended the rest.
        for process in _processes:
            process.send_signal(signal.SIGCONT)
        self._set_timer(RESUME_SECONDS, self._resume_while_busy)

    def _end(self) -> None:
        self.ending = True
        self._timer.cancel()
        self._flush()

    def _flush(self) -> None:
        while self._input and self._unsent:
            self._input.write(self._unsent.pop(0))
        if self._input and self.ending:
            self._input.close()

    async def _run(self, program: Program) -> None:
        status = 1
        try:
            process, channel = program.launch()
            _processes.add(process)
            output, self._input = await asyncio.open_unix_connection(sock=channel, limit=1 << 22)
            self._flush()
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                while True:
                    size = int.from_bytes(await output.readexactly(4))
                    number, result, error = pickle.loads(await output.readexactly(size))
                    self._calls.pop(number).set_result((result, error))
                    self.restart_idle_time()
            self._end()
            _processes.remove(process)
            process.send_signal(signal.SIGCONT)  # a suspended one would never see the hang-up
            status = await asyncio.to_thread(process.wait)
        finally:
            self._end()
            for reply in self._calls.values():
                reply.set_result((None, WorkerDied(status)))


async def _result_of(reply: _Reply) -> Any:
    result, error = await asyncio.shield(reply)
    if error:
        raise error
    return result
