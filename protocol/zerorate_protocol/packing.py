"""Arrays to bytes and back, without loss."""

import math
import zlib
from collections.abc import Sequence

import numpy as np
import polars as pl

from zerorate.arrays import Array, Integers
from zerorate.capacity import MOST_MESSAGE_BYTES, MOST_MESSAGE_VALUES
from zerorate.compress import RAW_DEFLATE, compress, deflate, unsigned
from zerorate.tables.ids import SEPARATOR
from zerorate_protocol import zerorate_pb2 as wire
from zerorate_protocol.errors import ProtocolError


def _inflate(content: bytes, most: int) -> bytes:
    stream = zlib.decompressobj(RAW_DEFLATE)
    inflated = stream.decompress(content, most + 1)
    if not stream.eof or len(inflated) > most:
        raise ProtocolError("compressed data is cut short or too long")
    return inflated


def _count(shape: Sequence[int]) -> int:
    if math.prod(shape) > MOST_MESSAGE_VALUES:
        raise ProtocolError(
            f"an array has {math.prod(shape):,} values, and the limit is {MOST_MESSAGE_VALUES:,}"
        )
    return math.prod(shape)


def pack_integers(values: Integers) -> wire.Integers:
    offset, bits, content, deflated = compress(values)
    if deflated:
        return wire.Integers(shape=values.shape, offset=offset, bits=bits, deflated=content)
    return wire.Integers(shape=values.shape, offset=offset, bits=bits, packed=content)


def unpack_integers(message: wire.Integers) -> Integers:
    count, bits = _count(message.shape), message.bits
    if bits > 63:
        raise ProtocolError(f"whole numbers have {bits} bits")
    kind = unsigned(bits)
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
    return wire.Texts(deflated=deflate(texts.str.join(SEPARATOR).item().encode()))


def unpack_texts(message: wire.Texts) -> pl.Series:
    joined = pl.Series("id", [_inflate(message.deflated, 4 * MOST_MESSAGE_BYTES).decode()])
    return joined.str.split(SEPARATOR)[0].alias("id")
