"""Reads the packages that are installed inside a workspace, on demand. Nothing here indexes or sends them."""
