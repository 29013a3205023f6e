"""A node's part of a design, and the means of its feature."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from zerorate.arrays import Integers, Matrix, chunks
from zerorate.errors import InputError
from zerorate.learners.ensemble import Stages
from zerorate.models.bases import Basis, Indicators
from zerorate.tables.spans import Spans
from zerorate.tables.streamed import AnyTable, StreamedTable
from zerorate.tables.table import Table

_CELLS_AT_A_TIME = 1 << 19  # few enough to stay in the processor's cache


@dataclass(frozen=True)
class Part:
    """f_k = columns · mixing."""

    node: str
    columns: Annotated[Stages | Basis, Field(discriminator="kind")]
    mixing: Matrix

    @property
    def extent(self) -> tuple[int, tuple[str, ...]]:
        """The numbers that it gives, and the columns that it reads by name."""
        ensembles = self.columns.ensembles if isinstance(self.columns, Stages) else ()
        return self.mixing.shape[1], tuple(name for own in ensembles for name in own.encoder.columns)

    def means(
        self, table: AnyTable, rows: Spans, sizes: Integers, among: Spans, key: object
    ) -> tuple[Matrix, int]:
        """Of consecutive batches of `rows`, with the number of cells that held an unknown category.

        `rows` are part of `among`, which `key` names, and whose other parts will be asked for next.
        """
        if isinstance(table, StreamedTable):
            return self._streamed_means(table, rows, sizes, among, key)
        starts = np.cumsum(sizes) - sizes
        sums, unknown = np.zeros((len(sizes), self.mixing.shape[1])), 0
        for chunk in chunks(len(rows), self._rows_at_a_time(table)):
            features, unseen = self.columns.apply(
                table, rows.part(chunk.start, chunk.stop).positions(), self.mixing
            )
            batches = slice(
                np.searchsorted(starts, chunk.start, "right") - 1, np.searchsorted(starts, chunk.stop)
            )
            sums[batches] += np.add.reduceat(features, np.maximum(starts[batches] - chunk.start, 0))
            unknown += unseen
        return sums / sizes[:, None], unknown

    def _rows_at_a_time(self, table: Table) -> int:
        width = max(table.frame.width, min(len(self.mixing), 512), self.mixing.shape[1], 16)
        return max(_CELLS_AT_A_TIME // width, 2048)

    def _features(self, table: Table, rows: Integers) -> tuple[Matrix, int]:
        parts = [
            self.columns.apply(table, rows[own], self.mixing)
            for own in chunks(len(rows), self._rows_at_a_time(table))
        ]
        return np.vstack([features for features, _ in parts]), sum(unknown for _, unknown in parts)

    def _streamed_means(
        self, table: StreamedTable, rows: Spans, sizes: Integers, among: Spans, key: object
    ) -> tuple[Matrix, int]:
        """The file is read once, in its own order, however many requests share it."""
        wanted, batch_of = np.zeros(table.ids.count, dtype=bool), np.full(table.ids.count, -1, dtype=np.int32)
        for chunk in chunks(len(among), _CELLS_AT_A_TIME):
            wanted[table.in_file(among.part(chunk.start, chunk.stop).positions())] = True
        batch_of[table.in_file(rows.positions())] = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        if np.count_nonzero(batch_of >= 0) < len(rows):
            raise InputError("The center named a row twice.")
        sums, unknown = np.zeros((self.mixing.shape[1], len(sizes))), 0
        pieces = table.features(
            wanted, self._numeric(table), self._features, key if len(among) > len(rows) else None
        )
        for file_rows, features, unseen in pieces:
            asked = np.flatnonzero(batch_of[file_rows] >= 0)
            for own, values in zip(sums, features[asked].T, strict=True):
                np.add.at(own, batch_of[file_rows[asked]], values)
            unknown += unseen
        return np.ascontiguousarray((sums / sizes).T), unknown

    def _numeric(self, table: StreamedTable) -> set[str]:
        if not isinstance(self.columns, Stages):
            return set() if isinstance(self.columns, Indicators) else set(table.columns)
        encoders = [own.encoder for own in self.columns.ensembles]
        words = {own.column for encoder in encoders for own in encoder.categorical}
        return {name for encoder in encoders for name in encoder.numeric} - words
