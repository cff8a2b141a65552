"""A warm, never-stale code index and summary cache for Claude Code and your editor."""

__version__ = "0.2.0"
