"""Reads the apps' PNG files without libpng."""

import struct
import zlib
from pathlib import Path

import numpy as np


def read_png(path):
    """Each pixel's place in the palette, and the palette."""
    data = Path(path).read_bytes()
    assert data[:8] == b"\x89PNG\r\n\x1a\n"
    chunks, at = {}, 8
    while at < len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        body = data[at + 8:at + 8 + length]
        assert struct.unpack_from(">I", data, at + 8 + length) == (zlib.crc32(kind + body),)
        chunks[kind] = chunks.get(kind, b"") + body
        at += length + 12
    assert kind == b"IEND"
    width, height, *form = struct.unpack(">IIBBBBB", chunks[b"IHDR"])
    assert form == [8, 3, 0, 0, 0], "8 bits, a palette, no interlacing"
    rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(height, width + 1)
    assert not rows[:, 0].any(), "rows with a palette are not filtered"
    return rows[:, 1:], np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(-1, 3)


def assert_shows(path, field, low, high):
    """Each pixel has the one of 256 equal bands in which its cell lies."""
    pixels, _ = read_png(path)
    assert pixels.shape == field.shape
    np.testing.assert_allclose(pixels + 0.5, 256 * (field - low) / (high - low), rtol=0, atol=0.5001)
