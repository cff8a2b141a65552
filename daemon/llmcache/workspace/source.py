"""Reads a file once, so that the bytes that were hashed are those that get parsed and sliced."""

import hashlib
import os
import stat
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from llmcache.errors import NotFound, Refused
from llmcache.syntax.languages import language_for, language_for_shebang
from llmcache.text import Decoded, decode_with_guess, require_text, with_plain_line_ends
from llmcache.workspace.policy import SECRET

# The largest sources that people edit, such as TypeScript's checker, are 3 MB.
MAX_FILE_BYTES = 4 << 20
# Enough to get past the header of a binary format, which may be text.
SAMPLE_BYTES = 32 << 10


@dataclass
class Source:
    """One version of one file."""

    path: str
    """Relative to the workspace."""
    data: bytes
    language: str | None
    saved: bool = True
    """False for an editor's buffer, of which nothing is stored or shared."""

    @classmethod
    def unsaved(cls, path: str, text: str, language: str | None) -> "Source":
        text = with_plain_line_ends(text).removeprefix("\ufeff")
        source = cls(path, text.encode(errors="replace"), language, saved=False)
        source.decoded = Decoded(source.data.decode(), "")
        return source

    @cached_property
    def digest(self) -> bytes:
        """Computes git's blob id of the bytes."""
        return hashlib.sha1(b"blob %d\0" % len(self.data) + self.data, usedforsecurity=False).digest()

    @cached_property
    def decoded(self) -> Decoded:
        """Decodes the bytes. Raises Unparsable for a binary file, as do `text` and `lines`."""
        return decode_with_guess(self.data)

    @property
    def text(self) -> str:
        return self.decoded.text

    @cached_property
    def lines(self) -> list[str]:
        return self.text.removesuffix("\n").split("\n")


def read_source(root: str, path: str, extensions: Mapping[str, str], *, only_text: bool = False) -> Source:
    """Reads a file without checking the policy. For a path that a client names, use `Workspace.read`.

    With `only_text`, a file that starts as a binary one does raises Unparsable, and is read no further.
    """
    try:
        # Without O_NONBLOCK, opening a named pipe never returns.
        descriptor = os.open(os.path.join(root, path), os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except (FileNotFoundError, NotADirectoryError):
        raise NotFound(f"{path} does not exist.") from None
    except OSError as error:
        raise _unreadable(path, error) from None
    try:
        status = os.fstat(descriptor)
        if stat.S_ISDIR(status.st_mode):
            raise Refused(path or ".", "it is a folder; use understand_package")
        if not stat.S_ISREG(status.st_mode):
            raise Refused(path, "it is not a regular file")
        if only_text:
            require_text(os.pread(descriptor, SAMPLE_BYTES, 0))
        if status.st_size > MAX_FILE_BYTES:
            raise too_large(path)
        with open(descriptor, "rb", closefd=False) as file:
            data = file.read()
    except OSError as error:
        raise _unreadable(path, error) from None
    finally:
        os.close(descriptor)
    language = language_of(path, extensions)
    if language is None and data.startswith(b"#!"):
        language = language_for_shebang(data[:200].partition(b"\n")[0].decode(errors="replace").strip())
    if language is None and b"PRIVATE KEY" in data and b"-----BEGIN " in data:
        raise Refused(path, SECRET)
    return Source(path, data, language)


def _unreadable(path: str, error: OSError) -> Refused:
    return Refused(path, f"it cannot be read ({error.strerror})")


def too_large(path: str) -> Refused:
    return Refused(path, f"it is over the limit of {MAX_FILE_BYTES >> 20} MB")


def language_of(path: str, extensions: Mapping[str, str]) -> str | None:
    name = path.rpartition("/")[2]
    return extensions.get(os.path.splitext(name)[1].lower()) or language_for(name)


def may_be_source(path: str, extensions: Mapping[str, str]) -> bool:
    """Tells whether a name is a known language's or, having no extension, may be a script's."""
    return "." not in path.rpartition("/")[2] or language_of(path, extensions) is not None
