"""The IDs of a table's rows, in the one order on which every party agrees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from zerorate.arrays import Integers, chunks, digest, digest_of
from zerorate.tables.spans import Spans

SEPARATOR = "\0"


_IDS_AT_A_TIME = 1 << 19


def as_slice(rows: Integers) -> slice | None:
    is_range = len(rows) > 0 and rows[-1] - rows[0] == len(rows) - 1 and (rows[1:] > rows[:-1]).all()
    return slice(int(rows[0]), int(rows[-1]) + 1) if is_range else None


def take(column: pl.Series, rows: Integers) -> pl.Series:
    """A range of rows is not copied."""
    stretch = as_slice(rows)
    return column.gather(rows) if stretch is None else column[stretch]


def whole_numbers(ids: pl.Series) -> Integers | None:
    """The IDs as numbers, if each is written just as its number is."""
    parts = []
    for chunk in chunks(len(ids), _IDS_AT_A_TIME):
        numbers = ids[chunk].cast(pl.Int64, strict=False)
        if (
            numbers.has_nulls()
            or not (numbers >= 0).all()
            or not (numbers.cast(pl.String) == ids[chunk]).all()
        ):
            return None
        parts.append(numbers)
    return pl.concat(parts).to_numpy() if parts else None


def canonical_order(ids: pl.Series) -> Integers | None:
    """Sort by length and then by text, which keeps `9` before `10`. None if they are in that order."""
    lengths = ids.str.len_bytes()
    if ((lengths[1:] > lengths[:-1]) | ((lengths[1:] == lengths[:-1]) & (ids[1:] >= ids[:-1]))).all():
        return None
    if (numbers := whole_numbers(ids)) is not None:
        return np.argsort(numbers).astype(np.int32)
    order = ids.arg_sort().to_numpy()
    return order[
        np.argsort(np.minimum(lengths.to_numpy()[order], 2**16 - 1).astype(np.uint16), kind="stable")
    ]


@dataclass(frozen=True)
class Ids:
    """`count` rows named by `text`, in canonical order; with no text, rows are numbered from 1."""

    count: int
    text: pl.Series | None = None

    def at(self, positions: Integers) -> pl.Series:
        if self.text is None:
            return pl.Series("id", positions + 1).cast(pl.String)
        return take(self.text, positions).alias("id")

    def all(self) -> pl.Series:
        return self.at(np.arange(self.count)) if self.text is None else self.text.alias("id")

    def digest(self, rows: Spans | None = None) -> bytes:
        """A fingerprint of the IDs of `rows`, in their order."""
        if rows is None or (len(rows.gaps) == 1 and len(rows) == self.count):
            return self._whole_digest
        return self._digest(rows)

    @cached_property
    def _whole_digest(self) -> bytes:
        return self._digest(Spans.first(self.count))

    def _digest(self, rows: Spans) -> bytes:
        if self.text is None:
            return digest(rows.gaps, rows.lengths)
        parts = (
            self.at(rows.part(own.start, own.stop).positions()) for own in chunks(len(rows), _IDS_AT_A_TIME)
        )
        texts = (part.str.join(SEPARATOR).item() for part in parts)
        return digest_of((SEPARATOR * bool(index) + text).encode() for index, text in enumerate(texts))

    @cached_property
    def in_natural_order(self) -> bool:
        """Whether the canonical order is that of their numbers: all are one prefix and then a number."""
        if self.text is None:
            return True
        prefix = pl.escape_regex(self.text[0].rstrip("0123456789"))
        padded = len(self.text[0]) == len(self.text[-1])
        return bool(self.text.str.contains(f"^{prefix}{'[0-9]+' if padded else '(0|[1-9][0-9]*)'}$").all())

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
