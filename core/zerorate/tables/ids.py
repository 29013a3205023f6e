"""The IDs of a table's rows, in the one order on which every party agrees."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from zerorate.arrays import Integers, digest
from zerorate.tables.spans import Spans

SEPARATOR = "\0"


def canonical_order(ids: pl.Series) -> Integers:
    """Sort by length and then by text, which keeps `9` before `10`."""
    key = pl.col(ids.name)
    return ids.to_frame().select(pl.arg_sort_by(key.str.len_bytes(), key)).to_series().to_numpy()


@dataclass(frozen=True)
class Ids:
    """`count` rows named by `text`, in canonical order; with no text, rows are numbered from 1."""

    count: int
    text: pl.Series | None = None

    def at(self, positions: Integers) -> pl.Series:
        if self.text is None:
            return pl.Series("id", positions + 1).cast(pl.String)
        return self.text.gather(positions).alias("id")

    def all(self) -> pl.Series:
        return self.at(np.arange(self.count))

    def digest(self, rows: Spans | None = None) -> bytes:
        """A fingerprint of the IDs of `rows`, in their order."""
        rows = Spans.first(self.count) if rows is None else rows
        if self.text is None:
            return digest(rows.gaps, rows.lengths)
        return digest(self.at(rows.positions()).str.join(SEPARATOR).item().encode())

    def find(self, wanted: pl.Series) -> Integers:
        """The position of each wanted ID, or -1."""
        own = self.all().to_frame().with_row_index("position")
        found = wanted.to_frame("id").join(own, on="id", how="left", maintain_order="left")
        return found["position"].cast(pl.Int64).fill_null(-1).to_numpy()

    def shape(self) -> str:
        """The commonest pattern of the IDs, such as `a-00#`: it shows their form and names none."""
        sample = self.at(np.arange(min(self.count, 1000)))
        letters = sample.str.replace_all(r"\p{L}", "a")
        digits = letters.str.replace_all(r"[1-9]", "#").str.replace_all(r"#0", "##")
        return str(digits.mode().sort()[0])
