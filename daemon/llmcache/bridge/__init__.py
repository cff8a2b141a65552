"""Relays a client's stdio to the daemon, for `llmcache mcp` and `llmcache lsp`."""
