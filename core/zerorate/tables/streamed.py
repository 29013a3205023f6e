"""A table that is too large to hold. Only its IDs stay in memory, and its rows are read in passes."""

import tempfile
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import IO, Any, Self

import numpy as np
import polars as pl

from zerorate.arrays import Integers, Mask, Matrix
from zerorate.capacity import MOST_CELLS_HELD, MOST_ROWS, require_within
from zerorate.errors import InputError
from zerorate.studies.schema import Source
from zerorate.tables.files import require_file
from zerorate.tables.ids import Ids
from zerorate.tables.pieces import Piece, pieces_of
from zerorate.tables.sheets import Sheet
from zerorate.tables.table import Table, as_it_comes, read_whole, sorted_by_id

Compute = Callable[[Table, Integers], tuple[Matrix, int]]  # the features of some rows, and a count


@dataclass
class _Kept:
    """The features of the last pass, on disk."""

    key: object = None
    file: IO[bytes] | None = None
    pieces: int = 0


@dataclass(frozen=True)
class StreamedTable:
    source: Source
    passes: Callable[[], Iterator[Piece]]
    heights: tuple[int, ...]  # of the pieces
    ids: Ids
    file_rows: Integers | None  # of each ID; None if the file is in their order
    columns: tuple[str, ...]
    kept: _Kept = field(default_factory=_Kept)

    @classmethod
    def of(cls, source: Source, passes: Callable[[], Iterator[Piece]]) -> Self:
        sheets, columns, count = list[Sheet](), None, 0
        for piece in passes():
            if columns is None:
                first = piece((), False).at(slice(0))
                columns = tuple(as_it_comes(source, first, np.arange(0), "").frame.columns)
            sheet = piece((), True)
            count += sheet.frame.height
            require_within(count, MOST_ROWS, f"{source.data} has over {{}} rows", "split it")
            sheets.append(replace(sheet, lines=None if sheet.lines is None else sheet.lines.astype(np.int32)))
        if columns is None or not count:
            raise InputError(f"{source.data} has no rows.")
        heights = tuple(sheet.frame.height for sheet in sheets)
        if source.row_order:
            return cls(source, passes, heights, Ids(count), None, columns)
        ids, order = sorted_by_id(source.data, Sheet.joined(sheets), source.id)
        return cls(source, passes, heights, ids, order, columns)

    @property
    def origin(self) -> str:
        return str(self.source.data)

    def only(self, names: Collection[str]) -> Self:
        return replace(self, columns=tuple(name for name in self.columns if name in names))

    def in_file(self, rows: Integers) -> Integers:
        return rows if self.file_rows is None else self.file_rows[rows]

    def holding(self, rows: Integers) -> tuple[Table, Integers]:
        """A table in memory that has these rows, and where they lie in it."""
        wanted = np.zeros(self.ids.count, dtype=bool)
        wanted[self.in_file(rows)] = True
        parts = list(self._parts(wanted))
        ids = Ids(int(wanted.sum()), pl.concat([table.ids.all() for table in parts]))
        joined = _joined(parts, ids)
        return replace(joined, frame=joined.frame.rechunk()), (np.cumsum(wanted, dtype=np.int32) - 1)[
            self.in_file(rows)
        ]

    def whole(self) -> Table:
        """Every row, in the order of `ids`. The pieces' own IDs are let go as they are read."""
        parts = self._parts(np.ones(self.ids.count, dtype=bool))
        held = _joined([replace(table, ids=Ids(table.ids.count)) for table in parts], self.ids)
        if self.file_rows is None:
            return held
        ordered = Sheet(held.frame, held.lines).at(self.file_rows)
        return replace(held, frame=ordered.frame, lines=ordered.lines)

    def _parts(self, wanted: Mask) -> Iterator[Table]:
        count = int(wanted.sum())
        what = f"The {count:,} rows that are needed of {self.origin} have {{}} cells"
        require_within(count * len(self.columns), MOST_CELLS_HELD, what, "use fewer rows or columns")
        return (table for _, table, _ in self._pass(wanted, (), compact=True))

    def features(
        self, wanted: Mask, numeric: Collection[str], compute: Compute, key: object
    ) -> Iterator[tuple[Integers, Matrix, int]]:
        """For each piece: the file's wanted rows, and `compute` of them. A `key` keeps them."""
        kept = self.kept
        if key is not None and key == kept.key and kept.file is not None:
            kept.file.seek(0)
            yield from ((np.load(kept.file), np.load(kept.file), 0) for _ in range(kept.pieces))
            return
        kept.key, kept.pieces = None, 0
        kept.file = None if key is None else tempfile.TemporaryFile()  # noqa: SIM115
        for start, table, rows in self._pass(wanted, numeric, compact=False):
            features, count = compute(table, rows)
            if kept.file is not None:
                np.save(kept.file, (start + rows).astype(np.int32))
                np.save(kept.file, features)
                kept.pieces += 1
            yield start + rows, features, count
        kept.key = key

    def _pass(
        self, wanted: Mask, numeric: Collection[str], *, compact: bool
    ) -> Iterator[tuple[int, Table, Any]]:
        start = 0
        for piece, height in zip(self.passes(), self.heights, strict=False):
            if len(rows := np.flatnonzero(wanted[start : start + height])):
                sheet = piece(numeric, False)
                if sheet.frame.height != height:
                    raise InputError(f"{self.origin} changed while it was being read.")
                positions = start + (rows if compact else np.arange(height))
                table = as_it_comes(self.source, sheet.at(rows) if compact else sheet, positions, "")
                yield start, table.only(self.columns), rows
            start += height
        if start < self.ids.count:
            raise InputError(f"{self.origin} changed while it was being read.")


def _joined(parts: list[Table], ids: Ids) -> Table:
    lines = [table.lines for table in parts if table.lines is not None]
    frame = pl.concat([table.frame for table in parts], rechunk=False)
    return replace(
        parts[0], ids=ids, frame=frame, lines=np.concatenate(lines, dtype=np.int32) if lines else None
    )


AnyTable = Table | StreamedTable


def open_table(source: Source) -> AnyTable:
    require_file(source.data)
    passes = pieces_of(source.data, None if source.row_order else source.id)
    return read_whole(source) if passes is None else StreamedTable.of(source, passes)


def read_table(source: Source) -> Table:
    """All of it, in memory."""
    table = open_table(source)
    return table if isinstance(table, Table) else table.whole()
