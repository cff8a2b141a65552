"""Bytes to text, and text that JSON can carry."""

from llmcache.errors import Unparsable


def decode(data: bytes) -> str:
    """Text in whatever encoding it was saved in, with "\\n" line ends."""
    # It takes valid UTF-8 at its word. Detectors alone misread it now and then, or load 26 MB of models.
    from bs4 import UnicodeDammit  # 40 ms, which a daemon that only indexes never needs

    text = UnicodeDammit(data, user_encodings=["utf-8"]).unicode_markup if data else ""
    # A source may have the odd NUL in a string. Even compressed data has four in a thousand.
    if text is None or text.count("\0") > 1 + len(text) / 1000:
        raise Unparsable("it is binary, not text")
    return with_plain_line_ends(text)


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def sendable(text: str) -> str:
    """Without the lone surrogates that stand for a file name's invalid bytes, which JSON cannot carry."""
    return text if text.isascii() else text.encode(errors="replace").decode()
