"""Lists of row positions, held as stretches so that a long range costs two numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from zerorate.arrays import Integers


@dataclass(frozen=True)
class Spans:
    """Skip `gaps[0]` rows, take `lengths[0]`, skip `gaps[1]`, and so on. A negative gap goes back."""

    gaps: Integers
    lengths: Integers

    @classmethod
    def of(cls, positions: Integers) -> Self:
        firsts = np.flatnonzero(np.append(True, positions[1:] != positions[:-1] + 1)[: len(positions)])
        lengths = np.diff(firsts, append=len(positions))
        return cls._from_starts(positions[firsts], lengths)

    @classmethod
    def first(cls, count: int) -> Self:
        return cls(np.array([0]), np.array([count]))

    @classmethod
    def _from_starts(cls, starts: Integers, lengths: Integers) -> Self:
        starts, lengths = starts.astype(np.int64), lengths.astype(np.int64)
        return cls(starts - np.concatenate([[0], (starts + lengths)[:-1]])[: len(starts)], lengths)

    def __len__(self) -> int:
        return int(self.lengths.sum())

    def within(self, count: int) -> bool:
        """Whether these are some of `count` rows. Floats, since a stranger's sums may overflow."""
        if self.gaps.ndim != 1 or self.gaps.shape != self.lengths.shape or not len(self.gaps):
            return False
        lengths = self.lengths.astype(np.float64)
        ends = np.cumsum(self.gaps + lengths)
        inside = (lengths > 0) & (ends >= lengths) & (ends <= count)
        return bool(inside.all() and lengths.sum() <= count)

    def positions(self) -> Integers:
        if len(self.gaps) == 1:
            return np.arange(self.gaps[0], self.gaps[0] + self.lengths[0])
        return np.arange(len(self)) + np.repeat(np.cumsum(self.gaps), self.lengths)

    def at(self, indices: Integers) -> Integers:
        """`positions()[indices]`, without listing every position."""
        return indices + np.cumsum(self.gaps)[np.searchsorted(np.cumsum(self.lengths), indices, "right")]

    def part(self, start: int, stop: int) -> Self:
        """`positions()[start:stop]`, as spans."""
        ends = np.cumsum(self.lengths)
        first, last = np.maximum(ends - self.lengths, start), np.minimum(ends, stop)
        kept = last > first
        return self._from_starts((first + np.cumsum(self.gaps))[kept], (last - first)[kept])
