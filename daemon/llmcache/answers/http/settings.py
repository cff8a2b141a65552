"""Holds the options of `llmcache serve`, which docs/serve.md describes."""

from typing import NamedTuple


class ServerSettings(NamedTuple):
    anthropic_url: str
    openai_url: str
    timeout: float
    semantic: bool
    measure: bool
    ttl: float
    hosts: list[str]
    token: str | None
