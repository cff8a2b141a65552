"""Outlines, search terms and uses: from the store if the content was seen before, else from a worker."""

import os
import signal
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import msgpack

from llmcache.errors import StoreError, Unparsable
from llmcache.model import Outline, Use
from llmcache.store.blobs import Store
from llmcache.syntax.languages import recipe
from llmcache.workers.launch import INDEXER, PARSER, Launched
from llmcache.workers.pool import Pool, Worker, WorkerDied
from llmcache.workspace.source import Source

OUTLINE, TERMS, USES = "outline", "terms", "uses"
# Enough that a few hostile files cannot keep a question waiting.
QUESTION_WORKERS = 4

# The deaths that a text causes, which are remembered. Any other, such as `kill -9`, is retried.
_CAUSED_BY_TEXT = {
    signal.SIGPROF: "parsing it takes too long",
    **dict.fromkeys((signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS), "it crashes the parser"),
}
_ATTEMPTS = 4
_decode_outline = msgpack.Decoder(Outline | str).decode
_decode_uses = msgpack.Decoder(list[Use]).decode


@dataclass
class Parsed:
    source: Source
    outline: Outline


class Parser:
    def __init__(self, store: Store) -> None:
        self.parsed_files = 0
        self._store = store
        self._questions = Pool([Worker(PARSER) for _ in range(QUESTION_WORKERS)])
        self._indexing = Pool([Worker(INDEXER) for _ in range(os.cpu_count() or 1)])
        self.indexing_width = len(self._indexing.workers)

    async def parse(self, source: Source) -> Parsed:
        """Raises Unparsable with the reason."""
        if source.language is None:
            raise Unparsable("llmcache does not know its language")
        key = key_of(source.language, source.digest)
        encoded = self._store.get(OUTLINE, key)
        if encoded is None and not source.saved:
            encoded = await _call(self._questions, "outline_of_text", source.text, source.language)
        if encoded is None:
            (results,) = await self._analyse(self._questions, [source])
            encoded = results[0]
            with suppress(StoreError):
                self._keep([key], [results])
        outline = _decode_outline(encoded)
        if isinstance(outline, str):
            raise Unparsable(outline)
        return Parsed(source, outline)

    async def uses(self, parsed: Parsed) -> list[Use]:
        source = parsed.source
        assert source.language
        key = key_of(source.language, source.digest)
        encoded = self._store.get(USES, key)
        if encoded is None:
            encoded = await _call(self._questions, "uses_in_text", source.text, source.language)
            if source.saved:
                with suppress(StoreError):
                    self._store.put(USES, key, encoded)
        return _decode_uses(encoded)

    async def index(self, sources: Sequence[Source]) -> list[str | None]:
        """Makes sure that the store knows each source, and returns for each why it has no outline."""
        keys = [key_of(source.language or "", source.digest) for source in sources]
        stored = [(self._store.get(OUTLINE, key), self._store.get(TERMS, key)) for key in keys]
        missing = {
            key: source for key, source, pair in zip(keys, sources, stored, strict=True) if None in pair
        }
        fresh = await self._analyse(self._indexing, list(missing.values())) if missing else []
        self._keep(list(missing), fresh)
        results = dict(zip(keys, stored, strict=True)) | dict(zip(missing, fresh, strict=True))
        return [None if results[key][1] else str(_decode_outline(results[key][0] or b"")) for key in keys]

    def stored_outline(self, key: bytes) -> Outline | None:
        encoded = self._store.get(OUTLINE, key)
        outline = encoded and _decode_outline(encoded)
        return outline if isinstance(outline, Outline) else None

    def expect_indexing(self) -> None:
        """Lets the first workers start up while the files are still being listed."""
        for worker in self._indexing.workers[:2]:
            worker.start()

    def adopt(self, indexer: Launched) -> None:
        self._indexing.workers[0].start(lambda: indexer)

    def expect_question(self) -> None:
        self._questions.workers[0].start()

    async def _analyse(self, pool: Pool, sources: list[Source]) -> list[tuple[bytes, bytes]]:
        files = [(source.data, source.language) for source in sources]
        try:
            results: list[tuple[bytes, bytes]] = await _call(pool, "analyse", files)
        except Unparsable as reason:
            if len(sources) == 1:
                return [(msgpack.encode(str(reason)), b"")]
            return [(await self._analyse(pool, [source]))[0] for source in sources]
        self.parsed_files += len(sources)
        return results

    def _keep(self, keys: list[bytes], results: list[tuple[bytes, bytes]]) -> None:
        if keys:
            self._store.put_many(
                (kind, key, value)
                for key, pair in zip(keys, results, strict=True)
                for kind, value in zip((OUTLINE, TERMS), pair, strict=True)
            )


def key_of(language: str, digest: bytes) -> bytes:
    """Where the index keeps what was derived from a file's content."""
    return _recipe(language) + digest


@cache
def _recipe(language: str) -> bytes:
    package = Path(__file__).parent.parent
    sources = b"".join((package / name).read_bytes() for name in ("text.py", "search/terms.py"))
    return recipe(language) + zlib.crc32(sources).to_bytes(4)


async def _call(pool: Pool, function: str, *arguments: object, attempts: int = _ATTEMPTS) -> Any:
    try:
        return await pool.call(function, *arguments)
    except WorkerDied as death:
        if death.signal in _CAUSED_BY_TEXT:
            raise Unparsable(_CAUSED_BY_TEXT[signal.Signals(death.signal)]) from None
        if attempts == 1:
            raise
    except RuntimeError as error:
        # A fault of ours on one text must not stop the indexing of the rest.
        raise Unparsable(f"llmcache failed on it ({str(error).splitlines()[-1]})") from error
    return await _call(pool, function, *arguments, attempts=attempts - 1)
