"""Ends a worker whose parser runs for too long."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

# Many times what the slowest grammar needs. It is CPU time, so a busy machine does not trip it.
BASE_SECONDS = 2
SECONDS_PER_MEGABYTE = 8
# Over twice what a valid file of the largest size needs. A broken one can take 2 kB for each byte.
MAX_MEMORY_BYTES = 2 << 30


@contextmanager
def deadline(size: int) -> Iterator[None]:
    """Kills the process if the block takes more CPU time than a text of `size` bytes should."""
    # Unhandled, SIGPROF ends the process even while it is inside the parser's C code.
    signal.setitimer(signal.ITIMER_PROF, BASE_SECONDS + SECONDS_PER_MEGABYTE * size / 1e6)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
