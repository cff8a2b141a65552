"""Holds one folder for each thing that llmcache does, with its state, its queries and their wording."""
