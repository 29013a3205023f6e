"""One code for a node's whole feature. At a few bits that says far more than a few bits for each number."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from zerorate.arrays import Integers, Matrix, chunks
from zerorate.linalg import leading
from zerorate.quantise import Quantiser

_LLOYD_STEPS = 5
_VALUES_AT_A_TIME = 1 << 21


@dataclass(frozen=True)
class Codebook:
    """A row's cell is the largest of (row, 1)·gate, and its code is the nearest word of that cell.

    With the node's own class scores as the gate, a code never says less than the node's own decision.
    """

    gate: Matrix
    words: Matrix
    cells: Integers  # of each word

    @classmethod
    def fit(cls, values: Matrix, gate: Matrix, bits: int) -> Self:
        """Split the word with the greatest squared error until there are 2^bits, then polish them."""
        used = np.unique(_cells(values, gate))
        gate = (gate[:, used] if len(used) <= 2**bits else gate[:, :1]).astype(np.float32)
        codes = _cells(values, gate)
        cells = list(range(gate.shape[1]))
        errors = [_error(values[codes == code]) for code in cells]
        while len(cells) < 2**bits and max(errors) > 1e-10:
            worst = int(np.argmax(errors))
            rows = np.flatnonzero(codes == worst)
            centred = values[rows] - values[rows].mean(axis=0)
            moved = rows[centred @ leading(centred.T @ centred, 1)[:, 0] > 0]
            errors[worst] = 0.0
            if 0 < len(moved) < len(rows):
                codes[moved] = len(cells)
                cells.append(cells[worst])
                errors[worst] = _error(values[codes == worst])
                errors.append(_error(values[moved]))
        words = np.zeros((len(cells), values.shape[1]), dtype=np.float32)
        for _ in range(_LLOYD_STEPS):
            for code in np.unique(codes):
                words[code] = values[codes == code].mean(axis=0)
            codes = cls(gate, words, np.array(cells)).encode(values)[:, 0]
        return cls(gate, words, np.array(cells))

    @property
    def bits(self) -> int:
        return max((self.levels - 1).bit_length(), 1)

    @property
    def levels(self) -> int:
        return len(self.words)

    @property
    def width(self) -> int:
        return 1

    def encode(self, values: Matrix) -> Integers:
        words, codes = self.words.astype(np.float64), np.empty((len(values), 1), dtype=np.int64)
        for chunk in chunks(len(values), _VALUES_AT_A_TIME // len(words)):
            nearness = values[chunk] @ words.T - (words**2).sum(axis=1) / 2
            allowed = _cells(values[chunk], self.gate)[:, None] == self.cells
            codes[chunk, 0] = np.where(allowed, nearness, -np.inf).argmax(axis=1)
        return codes

    def decode(self, codes: Integers) -> Matrix:
        return self.words[codes[:, 0]].astype(np.float64)

    def round(self, values: Matrix) -> Matrix:
        return self.decode(self.encode(values))


Coder = Quantiser | Codebook


def _cells(values: Matrix, gate: Matrix) -> Integers:
    return (values @ gate[:-1].astype(np.float64) + gate[-1]).argmax(axis=1)


def _error(values: Matrix) -> float:
    return float(values.var(axis=0).sum()) * len(values) if len(values) else 0.0
