"""Arrays to bytes and back, without loss."""

import math
import zlib
from collections.abc import Sequence

import numpy as np
import polars as pl

from zerorate.arrays import Array, Integers
from zerorate.capacity import MOST_MESSAGE_BYTES, MOST_MESSAGE_VALUES
from zerorate.tables.ids import SEPARATOR
from zerorate_protocol import zerorate_pb2 as wire
from zerorate_protocol.errors import ProtocolError

_RAW_DEFLATE = -15  # no header and no checksum: the transport has its own


def _deflate(content: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> bytes:
    stream = zlib.compressobj(6, zlib.DEFLATED, _RAW_DEFLATE, 9, strategy)
    return stream.compress(content) + stream.flush()


def _inflate(content: bytes, most: int) -> bytes:
    stream = zlib.decompressobj(_RAW_DEFLATE)
    inflated = stream.decompress(content, most + 1)
    if not stream.eof or len(inflated) > most:
        raise ProtocolError("compressed data is cut short or too long")
    return inflated


def _unsigned(bits: int) -> np.dtype[np.unsignedinteger]:
    return np.dtype(f"<u{next(size for size in (1, 2, 4, 8) if bits <= 8 * size)}")


def _count(shape: Sequence[int]) -> int:
    if math.prod(shape) > MOST_MESSAGE_VALUES:
        raise ProtocolError(
            f"an array has {math.prod(shape):,} values, and the limit is {MOST_MESSAGE_VALUES:,}"
        )
    return math.prod(shape)


def pack_integers(values: Integers) -> wire.Integers:
    """Bit-packed, or deflated where that is shorter. Deflate's Huffman codes come near the entropy."""
    flat = values.ravel(order="F").astype(np.int64)
    offset = int(flat.min()) if flat.size else 0
    bits = (int(flat.max()) - offset).bit_length() if flat.size else 0
    aligned = (flat - offset).astype(_unsigned(bits))
    message = wire.Integers(shape=values.shape, offset=offset, bits=bits)
    deflated = min((_deflate(aligned.tobytes(), way) for way in (zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE)), key=len)
    if len(deflated) < flat.size * bits / 8:
        message.deflated = deflated
    elif bits:
        digits = np.unpackbits(
            aligned.view(np.uint8).reshape(flat.size, -1), axis=1, count=bits, bitorder="little"
        )
        message.packed = np.packbits(digits, bitorder="little").tobytes()
    return message


def unpack_integers(message: wire.Integers) -> Integers:
    count, bits = _count(message.shape), message.bits
    if bits > 63:
        raise ProtocolError(f"whole numbers have {bits} bits")
    kind = _unsigned(bits)
    if message.HasField("deflated"):
        aligned = np.frombuffer(_inflate(message.deflated, count * kind.itemsize), dtype=kind)
    elif len(message.packed) != (count * bits + 7) // 8:
        raise ProtocolError("an array's bytes do not match its shape")
    else:
        digits = np.zeros((count, 8 * kind.itemsize), dtype=np.uint8)
        stream = np.unpackbits(np.frombuffer(message.packed, dtype=np.uint8), bitorder="little")
        digits[:, :bits] = stream[: count * bits].reshape(count, bits)
        aligned = np.packbits(digits, bitorder="little").view(kind)
    return np.ascontiguousarray((aligned.astype(np.int64) + message.offset).reshape(message.shape, order="F"))


def pack_floats(values: Array) -> wire.Floats:
    if values.dtype == np.float32:
        return wire.Floats(shape=values.shape, singles=values.astype("<f4").tobytes())
    return wire.Floats(shape=values.shape, doubles=values.astype("<f8").tobytes())


def unpack_floats(message: wire.Floats) -> Array:
    content, kind = (message.singles, "<f4") if message.HasField("singles") else (message.doubles, "<f8")
    return np.frombuffer(content, dtype=kind).reshape(message.shape)


def pack_texts(texts: pl.Series) -> wire.Texts:
    return wire.Texts(deflated=_deflate(texts.str.join(SEPARATOR).item().encode()))


def unpack_texts(message: wire.Texts) -> pl.Series:
    return pl.Series("id", _inflate(message.deflated, 4 * MOST_MESSAGE_BYTES).decode().split(SEPARATOR))
