"""Setting llmcache up in Claude Code, checking that, and undoing it."""

from llmcache.integrations.claude_code.setup import check_setup, install, uninstall

__all__ = ["check_setup", "install", "uninstall"]
