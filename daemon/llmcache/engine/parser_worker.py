"""What runs in a parser process. A text that takes too long, or breaks a grammar, kills only this."""

import gc
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import msgpack

from llmcache.errors import Unparsable
from llmcache.search.terms import extract_terms
from llmcache.syntax.outline import outline
from llmcache.text import decode
from llmcache.workers.loop import serve_calls
from llmcache.workspace.system import limit_memory

# Many times what the slowest grammar needs. It is CPU time, so a busy machine does not trip it.
BASE_SECONDS = 2
SECONDS_PER_MEGABYTE = 8
# Over twice what a valid file of the largest size needs. A broken one can take 2 kB for each byte.
MAX_MEMORY_BYTES = 2 << 30


def analyse(files: list[tuple[bytes, str]]) -> list[tuple[bytes, bytes]]:
    """For each file, its encoded outline and search terms; or the encoded reason why it has none."""
    results = []
    for data, language in files:
        with _deadline(len(data)):
            try:
                text = decode(data)
                found = outline(text, language)
                results.append((msgpack.encode(found), extract_terms(text, found)))
            except Unparsable as reason:
                results.append((msgpack.encode(str(reason)), b""))
    return results


def outline_of_text(text: str, language: str) -> bytes:
    with _deadline(len(text)):
        return msgpack.encode(outline(text, language))


def uses_in_text(text: str, language: str) -> bytes:
    from llmcache.syntax.uses import uses

    with _deadline(len(text)):
        return msgpack.encode(uses(text, language))


@contextmanager
def _deadline(size: int) -> Iterator[None]:
    # Unhandled, SIGPROF ends the process even while it is inside the parser's C code.
    signal.setitimer(signal.ITIMER_PROF, BASE_SECONDS + SECONDS_PER_MEGABYTE * size / 1e6)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


if __name__ == "__main__":
    limit_memory(MAX_MEMORY_BYTES)
    # Matches and terms are many objects with no cycles: on a large file, looking takes most of the time.
    gc.set_threshold(1_000_000)
    serve_calls(analyse, outline_of_text, uses_in_text)
