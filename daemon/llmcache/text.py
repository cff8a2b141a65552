"""Bytes to text, and text that JSON can carry."""

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE, BOM_UTF32_BE
from typing import NamedTuple

from llmcache.errors import Unparsable

BYTE_ORDER_MARKS = (BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE, BOM_UTF32_BE)
# Tips a lone accented word towards Western Europe. More of it would outweigh a line of Chinese or Russian.
WESTERN_BIAS = b"\nThis function returns the value that is given by "


class Decoded(NamedTuple):
    text: str
    guessed_encoding: str
    """Empty where the encoding is certain: the bytes are valid UTF-8, or start with a byte order mark."""


def decode(data: bytes) -> str:
    """Reads text in whatever encoding it was saved in, with "\\n" line ends."""
    return decode_with_guess(data).text


def decode_with_guess(data: bytes) -> Decoded:
    """Reads text as `decode` does, and names the encoding if it is a guess. Raises Unparsable if binary."""
    try:
        # Detectors misread valid UTF-8 now and then, and load 26 MB of models to do so.
        text, guess = data.decode("utf-8-sig"), ""
    except UnicodeDecodeError:
        import chardet

        era = chardet.EncodingEra.MODERN_WEB
        encoding = chardet.detect(_evidence(data), encoding_era=era, prefer_superset=True)["encoding"]
        encoding = encoding or "Windows-1252"
        text = data.decode(encoding, errors="replace")
        guess = "" if data.startswith(BYTE_ORDER_MARKS) else encoding
    # A source may have the odd NUL in a string. Even compressed data has four in a thousand.
    if text.count("\0") > 1 + len(text) / 1000:
        raise Unparsable("it is binary, not text")
    return Decoded(with_plain_line_ends(text), guess)


def _evidence(data: bytes) -> bytes:
    """Leaves out the lines of plain ASCII, which would drown the few that tell encodings apart."""
    if data.startswith(BYTE_ORDER_MARKS) or b"\0" in data:
        return data  # UTF-16 and UTF-32 cannot be cut into lines as bytes.
    lines = data.splitlines(keepends=True)
    # The first two may declare the encoding.
    return b"".join([*lines[:2], *(line for line in lines[2:] if not line.isascii()), WESTERN_BIAS])


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def sendable(text: str) -> str:
    """Without the lone surrogates that stand for a file name's invalid bytes, which JSON cannot carry."""
    return text if text.isascii() else text.encode(errors="replace").decode()
