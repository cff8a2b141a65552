"""Becomes the daemon. Whatever is printed before it listens reaches the client that started it."""

import asyncio
import fcntl
import gc
import os
import sys

from llmcache.client.locks import sign_lock, unreachable_daemons
from llmcache.errors import Unavailable
from llmcache_protocol.endpoint import lock_path, socket_path


def main() -> None:
    os.closerange(3, 4096)
    os.umask(0o077)
    # Out of the client's session, so that ending the client does not end us.
    os.setsid()
    path = socket_path()
    try:
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        os.chmod(os.path.dirname(path), 0o700)
        os.chdir("/")
        lock = os.open(lock_path(path), os.O_RDWR | os.O_CREAT)
        # Released by any death: it alone decides who binds.
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        sign_lock(lock)
        # This raises if another build runs on another host, with which LMDB cannot share the stores.
        unreachable_daemons(but=path)
    except BlockingIOError:
        return
    except OSError as error:
        sys.exit(
            f"Cannot use the state folder: {error}. Set LLMCACHE_HOME to a folder that you can write to."
        )
    except Unavailable as error:
        sys.exit(str(error))

    # A full collection pauses every client for as long as the index is large, so it waits for a quiet time.
    gc.set_threshold(5000, 10, 10_000)
    # Only the process that has won the lock pays for the imports.
    from llmcache.server.daemon import run

    asyncio.run(run(path, lock))


main()
