"""Knows which files a workspace has, whether they may be served, and whether they have changed."""
