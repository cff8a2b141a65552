"""Remembers Claude's answers for as long as the code that they rest on is unchanged."""
