"""Sets llmcache up in Claude Code, answers its hooks, and keeps to its permissions."""
