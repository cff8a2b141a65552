"""Serves the answer cache over HTTP, with a caching proxy for Anthropic and OpenAI."""
