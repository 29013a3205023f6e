"""Whole numbers as few bytes. The protocol packs with this, and a byte budget is planned with it."""

import zlib

import numpy as np

from zerorate.arrays import Integers

RAW_DEFLATE = -15  # no header and no checksum: the transport has its own


def deflate(content: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> bytes:
    stream = zlib.compressobj(6 if len(content) < 1 << 22 else 1, zlib.DEFLATED, RAW_DEFLATE, 9, strategy)
    return stream.compress(content) + stream.flush()


def unsigned(bits: int) -> np.dtype[np.unsignedinteger]:
    return np.dtype(f"<u{next(size for size in (1, 2, 4, 8) if bits <= 8 * size)}")


def compress(values: Integers) -> tuple[int, int, bytes, bool]:
    """The offset, the bits of a value, the bytes, and whether they are deflated rather than bit-packed.

    The shorter is taken. Deflate's Huffman codes come near the entropy, and runs cost next to nothing.
    """
    flat = values.ravel(order="F").astype(np.int64)
    offset = int(flat.min()) if flat.size else 0
    bits = (int(flat.max()) - offset).bit_length() if flat.size else 0
    if not bits:
        return offset, 0, b"", False
    aligned = (flat - offset).astype(unsigned(bits))
    deflated = min((deflate(aligned.tobytes(), way) for way in (zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE)), key=len)
    if len(deflated) < flat.size * bits / 8:
        return offset, bits, deflated, True
    digits = np.unpackbits(
        aligned.view(np.uint8).reshape(flat.size, -1), axis=1, count=bits, bitorder="little"
    )
    return offset, bits, np.packbits(digits, bitorder="little").tobytes(), False
