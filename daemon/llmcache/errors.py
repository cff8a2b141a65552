"""Defines the failures that a user can act on. Each message says what happened and what to do next."""


class LlmcacheError(Exception):
    """A failure that is shown as it is, without a traceback."""


class ConfigError(LlmcacheError):
    """A setting cannot be understood."""


class Refused(LlmcacheError):
    """A path that llmcache will not serve."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path} is not served: {self.reason}."


class NotFound(LlmcacheError):
    """A file or symbol does not exist."""


class Unparsable(LlmcacheError):
    """A text has no outline. The message is a clause: `it is binary, not text`."""


class Unavailable(LlmcacheError):
    """The daemon cannot be started or reached."""


class StoreError(LlmcacheError):
    """The store cannot be opened or written."""
