"""An engine in the test's own process."""

import asyncio
from contextlib import asynccontextmanager, suppress

import psutil

from llmcache.engine import Engine
from llmcache.index.parsing import PARSER
from llmcache.index.session import Session


@asynccontextmanager
async def open_engine(root):
    """Yields an engine and a session in `root`."""
    engine = Engine()
    session = Session.in_folder(engine.workspaces, str(root))
    yield engine, session
    session.index.close()
    for worker in psutil.Process().children():
        with suppress(psutil.Error):  # It may have just ended.
            if PARSER.module in worker.cmdline():
                worker.terminate()
    await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()}, timeout=5)
    engine.close()
