"""Keeps a team's shared summaries as plain Redis strings, under keys that are digests."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

from llmcache.store.redis_connection import RedisConnection

PREFIX = b"llmcache:summary:1:"
# Few round trips, and no command that keeps the server from other clients for long.
BATCH = 2000
# Several times the largest honest value.
LARGEST_VALUE = 4096
LATEST_REPAIR = b"llmcache:repair:1"
# What INFO shows of the ways in which a server loses keys that nobody named.
_LOSS_FIELDS = ("run_id", "master_replid", "evicted_keys", "expired_keys")
_LOSS_COMMANDS = ("flushall", "flushdb", "swapdb", "migrate", "config|resetstat")


class TeamStore:
    """A team's server, for one thread. It connects when first used."""

    def __init__(self, url: str) -> None:
        self.address = address_of(url)
        self._connection = RedisConnection(url)
        self._may_ask_info = True

    def get_many(self, keys: Sequence[bytes]) -> list[bytes | None]:
        """Returns each value: None if it is not there, and no bytes if it is too large."""
        values: list[bytes | None] = []
        with self._connection.client() as client:
            # A cluster refuses one MGET across slots.
            get = getattr(client, "mget_nonatomic", client.mget)
            for start in range(0, len(keys), BATCH):
                found = get([_name(key) for key in keys[start : start + BATCH]])
                values += [b"" if value and len(value) > LARGEST_VALUE else value for value in found]
        return values

    def put_many(self, values: Mapping[bytes, bytes]) -> None:
        items = [(_name(key), value) for key, value in values.items()]
        with self._connection.client() as client:
            put = getattr(client, "mset_nonatomic", client.mset)
            for start in range(0, len(items), BATCH):
                put(dict(items[start : start + BATCH]))

    def announce_repair(self) -> None:
        with self._connection.client() as client:
            client.set(LATEST_REPAIR, b'"%s"' % os.urandom(8).hex().encode())

    def latest_repair(self) -> bytes | None:
        """Returns a value that changes whenever a teammate has replaced or removed summaries."""
        with self._connection.client() as client:
            get = getattr(client, "mget_nonatomic", client.mget)
            value: bytes | None = get([LATEST_REPAIR])[0]
        return value

    def lossless_period(self) -> str:
        """Returns a digest that an eviction, a restart or a flush changes; `` if the server will not say."""
        with self._connection.client() as client:
            from redis import ResponseError

            try:
                nodes = client.get_primaries() if hasattr(client, "get_primaries") else []
                clients = [client.get_redis_connection(node) for node in nodes] or [client]
                reports = [each.info("all") for each in clients if self._may_ask_info]
            except ResponseError:  # INFO is not among a reader's permissions
                self._may_ask_info, reports = False, []
        if not reports or not all("run_id" in each and "evicted_keys" in each for each in reports):
            return ""
        facts = [
            [each.get(name) for name in _LOSS_FIELDS] + [each.get(f"cmdstat_{c}") for c in _LOSS_COMMANDS]
            for each in reports
        ]
        return _digest(sorted(map(str, facts)))


def address_of(url: str) -> str:
    """Returns a digest of the server and database that a URL names, whichever user it names."""
    with suppress(ValueError):  # connecting says what is wrong with it
        parts = urlsplit(url)
        database = parse_qs(parts.query).get("db", ["0"])[0]
        return _digest([parts.hostname, parts.port or 6379, parts.path.strip("/") or "0", database])
    return _digest(url)


def _digest(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:8]


def _name(key: bytes) -> bytes:
    return PREFIX + key.hex().encode()
