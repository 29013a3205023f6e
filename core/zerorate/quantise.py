"""Uniform quantisers. Nothing after them loses anything, so every transport gives the same result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from zerorate.arrays import Integers, Matrix, Vector

MOST_BITS = 16

# Ranges tried, as the share of values that is clipped at each end.
_CLIPPED_SHARES = (0.0, 0.001, 0.004, 0.015, 0.05, 0.12, 0.25)
_MOST_ROWS_FITTED = 20_000


@dataclass(frozen=True)
class Quantiser:
    """For each column, the 2^bits levels `low + step * code`."""

    bits: int
    low: Vector
    step: Vector

    @classmethod
    def spanning(cls, low: Vector, high: Vector, bits: int) -> Self:
        """Levels from `low` to `high`, in the single precision in which they travel."""
        return cls(bits, low.astype(np.float32), ((high - low) / (2**bits - 1)).astype(np.float32))

    @classmethod
    def stepping(cls, values: Matrix, step: float) -> Self:
        """Levels one `step` apart, with one at 0, that cover all the values."""
        low = np.full(values.shape[1], np.floor(values.min() / step) * step, dtype=np.float32)
        levels = int((values.max() - low[0]) / step) + 1
        return cls(levels.bit_length(), low, np.full(values.shape[1], step, dtype=np.float32))

    @classmethod
    def counting(cls, columns: int, rows: int) -> Self:
        """Whole counts from 0 to `rows`, so that a type travels without loss."""
        return cls(rows.bit_length(), np.zeros(columns), np.full(columns, 1 / rows))

    @classmethod
    def fit(cls, values: Matrix, bits: int) -> Self:
        """For each column, the range among a few whose squared error on `values` is least."""
        values = values[:: len(values) // _MOST_ROWS_FITTED + 1]
        shares = np.array(_CLIPPED_SHARES)
        lows, highs = np.quantile(values, shares, axis=0), np.quantile(values, 1 - shares, axis=0)
        errors = [
            np.mean((cls.spanning(low, high, bits).round(values) - values) ** 2, axis=0)
            for low, high in zip(lows, highs, strict=True)
        ]
        best = np.argmin(errors, axis=0), np.arange(values.shape[1])
        return cls.spanning(lows[best], highs[best], bits)

    @property
    def levels(self) -> int:
        return 2**self.bits

    @property
    def width(self) -> int:
        """The codes for one row."""
        return len(self.low)

    def encode(self, values: Matrix) -> Integers:
        position = (values - self.low) / np.where(self.step > 0, self.step, np.inf)
        return np.clip(np.rint(position), 0, 2**self.bits - 1).astype(np.int64)

    def decode(self, codes: Integers) -> Matrix:
        return self.low + self.step * codes.astype(np.float64)

    def round(self, values: Matrix) -> Matrix:
        """What the receiver gets for `values`."""
        return self.decode(self.encode(values))


def fit_each(values: Matrix, blocks: Mapping[str, slice], bits: Mapping[str, int]) -> dict[str, Quantiser]:
    """A quantiser for the columns of each node that has a number of bits.

    Rare batches lie outside any sample, and clipping them makes rare errors far likelier. So a quarter
    of each bit past the fourth goes to a wider range.
    """
    quantisers = {}
    for name, count in bits.items():
        fitted = Quantiser.fit(values[:, blocks[name]], count)
        span = fitted.step * (2**count - 1)
        extra = span * (2 ** (max(count - 4, 0) / 4) - 1) / 2
        quantisers[name] = Quantiser.spanning(fitted.low - extra, fitted.low + span + extra, count)
    return quantisers


def round_each(values: Matrix, blocks: Mapping[str, slice], quantisers: Mapping[str, Quantiser]) -> Matrix:
    """What the center gets for the nodes' stacked values."""
    received = values.astype(np.float64)
    for name, quantiser in quantisers.items():
        received[:, blocks[name]] = quantiser.round(values[:, blocks[name]])
    return received
