"""A team's shared summaries: plain Redis strings, under keys that are digests."""

from collections.abc import Mapping, Sequence

from llmcache.store.redis_connection import Connection

PREFIX = b"llmcache:summary:1:"
# Few round trips, and no command that keeps the server from other clients for long.
BATCH = 2000
# Several times the largest honest value.
LARGEST_VALUE = 4096


class TeamStore:
    """For one thread. It connects when first used."""

    def __init__(self, url: str) -> None:
        self._connection = Connection(url)

    def get_many(self, keys: Sequence[bytes]) -> list[bytes | None]:
        values: list[bytes | None] = []
        with self._connection.client() as client:
            # A cluster refuses one MGET across slots.
            get = getattr(client, "mget_nonatomic", client.mget)
            for start in range(0, len(keys), BATCH):
                found = get([_name(key) for key in keys[start : start + BATCH]])
                values += [value if value and len(value) <= LARGEST_VALUE else None for value in found]
        return values

    def put_many(self, values: Mapping[bytes, bytes]) -> None:
        items = [(_name(key), value) for key, value in values.items()]
        with self._connection.client() as client:
            put = getattr(client, "mset_nonatomic", client.mset)
            for start in range(0, len(items), BATCH):
                put(dict(items[start : start + BATCH]))


def _name(key: bytes) -> bytes:
    return PREFIX + key.hex().encode()
