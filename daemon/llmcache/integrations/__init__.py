"""Adapts the answer cache to LangChain, LiteLLM and LlamaIndex."""
