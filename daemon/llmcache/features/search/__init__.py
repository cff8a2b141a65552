"""Ranks files and definitions for a name, a question or a whole issue."""
