"""`llmcache serve`: the answer cache over HTTP, and a caching proxy for Anthropic and OpenAI."""
