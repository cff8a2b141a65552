"""Serves outlines, exact source, a folder's map, hovers and symbol lists."""
