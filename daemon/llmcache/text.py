"""Decodes bytes to text, and makes text safe for JSON."""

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

        has_mark, sample = data.startswith(BYTE_ORDER_MARKS), data
        if not has_mark:
            # Lines of ASCII would outweigh the few that tell encodings apart. The first two may declare one.
            lines = data.splitlines(keepends=True)
            sample = b"".join([*lines[:2], *(line for line in lines[2:] if not line.isascii()), WESTERN_BIAS])
        found = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
        encoding = found["encoding"] or "Windows-1252"
        text, guess = data.decode(encoding, errors="replace"), "" if has_mark else encoding
    _require_few_nuls(text.count("\0"), len(text))
    return Decoded(with_plain_line_ends(text), guess)


def require_text(start: bytes) -> None:
    """Raises Unparsable if a file's first bytes show it to be binary."""
    if not start.startswith(BYTE_ORDER_MARKS):
        _require_few_nuls(start.count(0), len(start))


def _require_few_nuls(nuls: int, length: int) -> None:
    # A source may have the odd NUL in a string. Even compressed data has four in a thousand.
    if nuls > 1 + length / 1000:
        raise Unparsable("it is binary, not text")


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def sendable(text: str) -> str:
    """Replaces the lone surrogates that stand for a file name's invalid bytes, which JSON cannot carry."""
    return text.encode(errors="replace").decode()
