"""Defines what every operation returns, and the conventions that all replies share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from llmcache.workspace.source import Source

# Claude Code spills a result of 50,000 characters to a file, which costs a turn to read.
REPLY_LIMIT = 40_000
MODEL_MARK = "~"
MODEL_LEGEND = f"{MODEL_MARK} marks model-written text"

Data = TypeVar("Data", covariant=True)


@dataclass(frozen=True)
class Reply(Generic[Data]):
    """An operation's result, as text for a model or a terminal, and as data for `--json` and editors."""

    text: str
    data: Data
    sources: Sequence[Source] = ()
    """The files whose text or outline the reply shows."""
