"""Reads the file URIs in which clients name their folders and documents."""

import os
from urllib.parse import unquote, urlsplit


def path_of(uri: str) -> str | None:
    """Gives a URI's path, or None for whatever is not a local file."""
    try:
        scheme, host, path, _, _ = urlsplit(uri)
    except ValueError:
        return None
    path = unquote(path, errors="surrogateescape")
    is_local = scheme == "file" and host in ("", "localhost") and path.startswith("/") and "\0" not in path
    return os.path.normpath(path) if is_local else None
