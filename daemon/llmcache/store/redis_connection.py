"""Connects to Redis or Valkey, as one server or a cluster."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from llmcache.errors import ConfigError, StoreError

# Enough for a server on another continent. A cache that takes longer is worse than a miss.
TIMEOUT_SECONDS = 2.0
_USUAL_ADVICE = "Check that it is running, and the URL's address, user and password"
_ADVICE = {
    "OutOfMemoryError": "Raise its maxmemory, or set its maxmemory-policy to allkeys-lru",
    "ReadOnlyError": "Name the primary in the URL",
    "NoPermissionError": "Grant that to the user, with ACL SETUSER",
}


class RedisUnavailable(StoreError):
    """A failure to reach the server, which unlike a refused command may take the whole timeout."""


class RedisConnection:
    """A connection to a URL such as `rediss://user:password@host:6380?ssl_ca_certs=ca.pem`."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._client: Any = None

    @contextmanager
    def client(self) -> Iterator[Any]:
        """Yields a connected client whose replies are bytes. Its errors come out with no password."""
        try:
            from redis import exceptions as errors
        except ImportError:
            raise ConfigError("Redis needs the `team` extra. Install llmcache with it.") from None
        try:
            self._client = client = self._client or _connect(self._url)
            yield client
        except (errors.RedisError, errors.RedisClusterException, OSError) as error:
            # After a failover, the URL may lead to another server than the one that this client knows.
            if isinstance(error, errors.ReadOnlyError | errors.RedisClusterException):
                self._client = None
            refused = isinstance(error, errors.ResponseError) and not isinstance(error, errors.ClusterError)
            cause = without_password(str(error), self._url).rstrip(".")
            advice = _ADVICE.get(type(error).__name__, _USUAL_ADVICE)
            message = f"Cannot use Redis at {without_password(self._url)}: {cause}. {advice}."
            raise (StoreError if refused else RedisUnavailable)(message) from None

    def close(self) -> None:
        if self._client:
            self._client.close()


def _connect(url: str) -> Any:
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    options: dict[str, Any] = {
        "socket_timeout": TIMEOUT_SECONDS,
        "socket_connect_timeout": TIMEOUT_SECONDS,
        "retry": Retry(NoBackoff(), 0),
    }
    # A URL's options win over ours, and this one would turn values into text.
    url = re.sub(r"(?<=[?&])decode_responses=[^&]*", "", url)
    try:
        parts = urlsplit(url)
        if parts.scheme != "unix" and "@" in parts.path + parts.query.partition("=")[0] + parts.fragment:
            raise ValueError("what comes before a password's /, ? or # would be taken for the address")
        client = redis.Redis.from_url(url, **options)
        try:
            # Only a cluster refuses two slots in one command. Unlike INFO, any reader's ACL allows asking.
            client.exists("llmcache:a", "llmcache:b")
        except redis.exceptions.ClusterCrossSlotError:
            client.close()
            return redis.RedisCluster.from_url(url, **options)
        return client
    except (ValueError, TypeError):
        # The parser's own message may quote any part of the URL.
        raise ConfigError(
            "That is not a Redis URL. Write redis://user:password@host:6379, or rediss:// for TLS, "
            "and percent-encode punctuation in the password."
        ) from None


def without_password(text: str, url: str = "") -> str:
    """Hides the password of every URL in `text`, and that of `url` wherever it stands."""
    text = re.sub(r"(password=)[^&\s]*", r"\1***", text)
    # With no colon before the @, redis-cli takes the whole for a password.
    text = re.sub(r"(://(?!/)(?:[^:/\s]*:)?).*@", r"\1***@", text)
    parts = urlsplit(url)
    for password in filter(None, [parts.password, *parse_qs(parts.query).get("password", [])]):
        text = text.replace(password, "***").replace(unquote(password), "***")
    return text
