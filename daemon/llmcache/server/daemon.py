"""Runs the daemon: listens, hands each connection to its front end, and leaves in good order."""

import asyncio
import importlib
import logging
import logging.handlers
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from llmcache.engine import Engine
from llmcache.errors import LlmcacheError
from llmcache.server import control
from llmcache.system import release_freed_memory
from llmcache.tasks import detached
from llmcache.workspace import settings_places
from llmcache_protocol.endpoint import ShortPath
from llmcache_protocol.hello import Hello

# A message may carry a whole file, escaped.
MAX_MESSAGE_BYTES = 64 << 20
HELLO_SECONDS = 10
UPKEEP_SECONDS = 60
# How soon the daemon notices that its socket or stores were deleted.
CHECK_SECONDS = 1
# When stopping, how long commands in progress get, and paid calls: a little over a call's own time limit.
COMMAND_SECONDS, FINISH_SECONDS = 1, 330
# Heavy work and closed workspaces leave garbage. Freeing it is a pause, so that waits for a quiet time.
HEAVY_CPU_SECONDS, QUIET_CPU_SECONDS, QUIET_SECONDS = 0.5, 0.05, 20
BACKLOG = 1024
LOG_BYTES = 1 << 20

log = logging.getLogger(__name__)


async def run(path: str, lock: int) -> None:
    """Opens the stores and the log, and serves on the socket `path` until the daemon is no longer needed."""
    # A thread that lists or hashes files then keeps a hover waiting for no longer than this.
    sys.setswitchinterval(0.0002)
    try:
        engine = Engine()
        _start_log(engine.workspaces.config.log_file)
        listener = _listen(path)
    except (LlmcacheError, OSError) as error:
        sys.exit(str(error))
    # This closes the pipe on which the starting client waits.
    output = os.open(engine.workspaces.config.log_file, os.O_WRONLY | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)
    await Daemon(engine, path, lock).serve(listener)


class Daemon:
    """The listening socket and its connections."""

    def __init__(self, engine: Engine, path: str, lock: int) -> None:
        self._engine = engine
        self._path = path
        self._lock = lock
        self._inode = os.stat(path).st_ino
        self._connections = 0
        self._bridges: set[asyncio.StreamWriter] = set()
        self._stopping = asyncio.Event()
        self._last_left = time.monotonic()

    async def serve(self, listener: socket.socket) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stopping.set)
        await asyncio.start_unix_server(self._accept, sock=listener, limit=MAX_MESSAGE_BYTES, backlog=BACKLOG)
        detached(_release_memory_when_quiet())
        log.info("Started as %d", os.getpid())
        try:
            await self._run_while_needed()
            await self._stop()
        except Exception:
            log.exception("Stopping failed")
        finally:
            # Connections end with the process. Its group holds only it and its children, suspended ones too.
            os.killpg(os.getpid(), signal.SIGKILL)

    async def _run_while_needed(self) -> None:
        upkeep_at = time.monotonic()
        while self._is_needed():
            interval = min(UPKEEP_SECONDS, max(0.1, self._engine.workspaces.config.idle_seconds / 5))
            if time.monotonic() - upkeep_at >= interval:
                try:
                    self._engine.run_upkeep()
                except Exception:
                    log.exception("Upkeep failed")
                upkeep_at = time.monotonic()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), min(CHECK_SECONDS, interval))

    async def _stop(self) -> None:
        """Makes way for a successor at once, and then stores what the paid calls in flight bring."""
        self._stopping.set()
        if self._is_reachable():
            # Under this name only `llmcache stop` finds it.
            aside = f"{self._path.removesuffix('.sock')}-{os.getpid()}.sock"
            with suppress(OSError):
                os.rename(self._path, aside)
                self._path = aside
        os.close(self._lock)
        for bridge in self._bridges:
            bridge.close()
        log.info("Stopping")
        began, data = time.monotonic(), self._engine.data_store.database
        finishing = detached(self._engine.finish())
        while not data.is_deleted() and (waited := time.monotonic() - began) < FINISH_SECONDS:
            has_clients = self._connections > len(control.awaiting_exit)
            if finishing.done() and (not has_clients or waited > COMMAND_SECONDS):
                break
            await asyncio.sleep(0.005 if waited < COMMAND_SECONDS else 0.1)
        if self._is_reachable():
            os.unlink(self._path)
        self._engine.close()
        log.info("Stopped")

    def _is_needed(self) -> bool:
        stores = (self._engine.index_store, self._engine.data_store)
        if (
            self._stopping.is_set()
            or not self._is_reachable()
            or any(s.database.is_deleted() for s in stores)
        ):
            return False
        idle = time.monotonic() - self._last_left > max(1, self._engine.workspaces.config.idle_seconds)
        return (
            bool(self._connections)
            or not idle
            or bool(self._engine.workspaces.pinned)
            or self._engine.is_busy()
        )

    def _is_reachable(self) -> bool:
        with suppress(OSError):
            return os.stat(self._path).st_ino == self._inode
        return False

    async def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections += 1
        try:
            try:
                hello = Hello(await asyncio.wait_for(reader.readline(), HELLO_SECONDS))
            except (ValueError, TimeoutError):
                return
            if hello.role != "control":
                if self._stopping.is_set():
                    return  # the bridge turns to the successor
                self._bridges.add(writer)
            if settings_places.unrecorded(hello.settings):
                await asyncio.to_thread(settings_places.record, hello.settings)
            await (await _front_end(hello.role)).serve(self._engine, hello, reader, writer)
        except (ConnectionError, asyncio.IncompleteReadError):
            pass
        except Exception:
            log.exception("A connection failed")
        finally:
            self._connections -= 1
            self._bridges.discard(writer)
            self._last_left = time.monotonic()
            writer.close()


async def _release_memory_when_quiet() -> None:
    released_at = 0.0
    while True:
        before = time.process_time()
        await asyncio.sleep(QUIET_SECONDS)
        if time.process_time() - before < QUIET_CPU_SECONDS and before - released_at > HEAVY_CPU_SECONDS:
            release_freed_memory()
            released_at = time.process_time()


async def _front_end(role: str) -> ModuleType:
    """Imports a role's module. mcp and pygls take half a second, so that is done on a thread."""
    return (
        control
        if role == "control"
        else await asyncio.to_thread(importlib.import_module, f"llmcache.server.{role}")
    )


def _listen(path: str) -> socket.socket:
    with suppress(FileNotFoundError):
        os.unlink(path)
    listener = socket.socket(socket.AF_UNIX)
    with ShortPath(path) as short:
        listener.bind(short)
    os.chmod(path, 0o600)
    listener.listen(BACKLOG)
    return listener


def _start_log(file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.handlers.RotatingFileHandler(file, "a", LOG_BYTES, 1, "utf-8", errors="replace")
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("llmcache").setLevel(logging.INFO)
