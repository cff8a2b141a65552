"""Turns text into outlines and uses. Only this package knows tree-sitter; it knows no files or store."""
