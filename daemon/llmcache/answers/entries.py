"""Builds the keys and the stored form of answers and conversations."""

import hashlib
import json
import struct
from typing import Any, NamedTuple

from llmcache.store.checksums import checksum

FORMAT = 1
ANSWERS = "answers"
CONVERSATIONS = "conversations"
# A longer question is matched exactly. The default model stops sooner, at about a hundred words.
MAX_QUESTION = 1000
# The format, a checksum of the key and the rest, and the length of the vectors that precede the JSON.
_HEADER = struct.Struct(">BII")


class AnswerEntry(NamedTuple):
    questions: list[str]
    """The earlier questions that it depends on, then its own. None are kept for an `exact` entry."""
    response: str


def digest(*parts: object) -> str:
    """Hashes the parts, delimited so that no two lists collide. The tenant 7 is the tenant "7"."""
    state = hashlib.sha256()
    for part in parts:
        data = b"" if part is None else str(part).encode(errors="surrogatepass")
        state.update(b"%d:" % (-1 if part is None else len(data)))
        state.update(data)
    return state.hexdigest()[:32]


def shortened(question: str) -> str:
    """Cuts a long question to its ends and its digest: still unique, and too long to match loosely."""
    if len(question) <= MAX_QUESTION:
        return question
    half = MAX_QUESTION // 2
    return f"{question[:half]} {digest(question)} {question[-half:]}"


def tenant_prefix(tenant_id: str | None) -> str:
    return digest(tenant_id)[:16]


def user_prefix(tenant_id: str | None, user_id: str | None) -> str:
    return tenant_prefix(tenant_id) + digest(user_id)[:16]


def pack(key: str, fields: Any, vectors: bytes = b"") -> bytes:
    """Returns the stored form: a header, the vectors, then `fields` as JSON."""
    body = vectors + json.dumps(fields).encode()
    return _HEADER.pack(FORMAT, checksum(key.encode(), body), len(vectors)) + body


def unpack(key: str, value: bytes | None) -> tuple[bytes, bytes] | None:
    """Returns the JSON and the vectors, or None if the value is damaged, misplaced or of a later format."""
    if value is None or len(value) < _HEADER.size:
        return None
    version, expected, length = _HEADER.unpack_from(value)
    body = value[_HEADER.size :]
    if version != FORMAT or expected != checksum(key.encode(), body):
        return None
    return body[length:], body[:length]


def read_entry(key: str, value: bytes | None) -> AnswerEntry | None:
    parts = unpack(key, value)
    return AnswerEntry(*json.loads(parts[0])) if parts else None
