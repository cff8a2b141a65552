"""The daemon's life: listening, handing each connection to its front end, and leaving in good order."""

import asyncio
import importlib.util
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

from llmcache.errors import LlmcacheError
from llmcache.features.maintenance.gc import GarbageCollector
from llmcache.features.references.links import LinkService
from llmcache.features.summaries.writer import SummaryWriter
from llmcache.index.session import Engine
from llmcache.server import control
from llmcache.tasks import detached
from llmcache.workers.launch import Launched
from llmcache.workspace.system import release_freed_memory
from llmcache_protocol.endpoint import ShortPath
from llmcache_protocol.hello import Hello

# A message may carry a whole file, escaped.
MAX_MESSAGE_BYTES = 64 << 20
HELLO_SECONDS = 10
TIDY_SECONDS = 60
# How soon the daemon notices that its socket or stores were deleted.
CHECK_SECONDS = 1
# When stopping, how long commands in progress get, and paid calls: a little over a call's own time limit.
COMMAND_SECONDS, FINISH_SECONDS = 1, 330
# Heavy queries leave tens of megabytes free. Giving that back is a pause, which light use is spared.
SHRINK_AFTER_CPU_SECONDS = 0.5
BACKLOG = 1024
LOG_BYTES = 1 << 20
# These follow every change to a workspace, so they cannot wait to be asked for.
LISTENING_PARTS = (LinkService, SummaryWriter, GarbageCollector)

log = logging.getLogger(__name__)


def run(path: str, lock: int, indexer: Launched) -> None:
    # A thread that lists or hashes files then keeps a hover waiting for no longer than this.
    sys.setswitchinterval(0.0002)
    try:
        engine = Engine()
        _start_log(engine.config.log_file)
        listener = _listen(path)
    except (LlmcacheError, OSError) as error:
        sys.exit(str(error))
    # This closes the pipe on which the starting client waits.
    output = os.open(engine.config.log_file, os.O_WRONLY | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)
    asyncio.run(Daemon(engine, path, lock).serve(listener, indexer))


class Daemon:
    def __init__(self, engine: Engine, path: str, lock: int) -> None:
        self._engine = engine
        self._path = path
        self._lock = lock
        self._inode = os.stat(path).st_ino
        self._connections = 0
        self._bridges: set[asyncio.StreamWriter] = set()
        self._stopping = asyncio.Event()
        self._shrunk_at = 0.0
        self._front_ends: dict[str, ModuleType] = {"control": control}
        self._last_left = time.monotonic()

    async def serve(self, listener: socket.socket, indexer: Launched) -> None:
        self._engine.parser.adopt(indexer)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stopping.set)
        await asyncio.start_unix_server(self._accept, sock=listener, limit=MAX_MESSAGE_BYTES, backlog=BACKLOG)
        for part in LISTENING_PARTS:
            self._engine.part(part)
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
        tidied_at = time.monotonic()
        while self._is_needed():
            interval = min(TIDY_SECONDS, max(0.1, self._engine.config.idle_seconds / 5))
            if time.monotonic() - tidied_at >= interval:
                try:
                    self._engine.tidy()
                except Exception:
                    log.exception("Tidying failed")
                self._shrink()
                tidied_at = time.monotonic()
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

    def _shrink(self) -> None:
        if time.process_time() - self._shrunk_at > SHRINK_AFTER_CPU_SECONDS:
            release_freed_memory()
            self._shrunk_at = time.process_time()

    def _is_needed(self) -> bool:
        stores = (self._engine.index_store, self._engine.data_store)
        if (
            self._stopping.is_set()
            or not self._is_reachable()
            or any(s.database.is_deleted() for s in stores)
        ):
            return False
        idle = time.monotonic() - self._last_left > max(1, self._engine.config.idle_seconds)
        return bool(self._connections) or not idle or self._engine.is_busy()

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
            await self._engine.greet(hello)
            await (await self._front_end(hello.role)).serve(self._engine, hello, reader, writer)
        except (ConnectionError, asyncio.IncompleteReadError):
            pass
        except Exception:
            log.exception("A connection failed")
        finally:
            self._connections -= 1
            self._bridges.discard(writer)
            self._last_left = time.monotonic()
            writer.close()

    async def _front_end(self, role: str) -> ModuleType:
        """mcp and pygls take half a second to import, so each waits for its first client, on a thread."""
        if role not in self._front_ends:
            if role == "mcp":
                _skip_package_imports("mcp", "mcp.server")
            self._front_ends[role] = await asyncio.to_thread(
                importlib.import_module, f"llmcache.server.{role}"
            )
        return self._front_ends[role]


def _skip_package_imports(*packages: str) -> None:
    """mcp's `__init__` files load its client and OAuth: 12 MB and 0.1 s that a stdio server never uses."""
    for name in packages:
        if name not in sys.modules and (spec := importlib.util.find_spec(name)):
            sys.modules[name] = importlib.util.module_from_spec(spec)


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
