"""Keeps track of which version of each file a workspace holds, and of what was parsed from it."""
