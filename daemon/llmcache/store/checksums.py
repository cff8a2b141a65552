"""Computes the checksum that every stored value carries, so that a damaged one reads as a miss."""

import zlib


def checksum(key: bytes, value: bytes) -> int:
    """Returns a 32-bit checksum that also covers the key, so a value under another key fails it too."""
    return zlib.crc32(value, zlib.crc32(key))
