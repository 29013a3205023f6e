"""Cutting a node's growing table into blocks: of so many rows, or of a window of time."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from zerorate.arrays import Integers, runs_of
from zerorate.errors import InputError
from zerorate.federation.messages import Follow
from zerorate.studies.schema import Source
from zerorate.tables.following import Follower
from zerorate.tables.roster import natural_ranks
from zerorate.tables.sheets import Sheet, same_name
from zerorate.tables.table import Table, as_it_comes


@dataclass(frozen=True)
class Cut:
    table: Table
    indices: Integers  # of the blocks
    sizes: Integers
    late: int  # rows left out, since their window had closed


def follower_of(source: Source) -> Follower:
    return Follower(source.data, None if source.row_order else source.id)


class Cutter:
    """A block depends on the file and the request alone, so it is the same after any restart."""

    def __init__(self, source: Source, request: Follow, fewest_rows: int) -> None:
        self._source, self._request, self._fewest = source, request, fewest_rows
        self._follower = follower_of(source)
        self._unsorted: list[Sheet] | None = [] if request.sorted_rows else None
        self._sheet: Sheet | None = None  # rows that have been read and not yet cut
        self._blocks = self._positions = np.zeros(0, dtype=np.int64)
        self._count = 0
        self._open = np.iinfo(np.int64).min  # every earlier block is complete
        self._late: Counter[int] = Counter()

    def take(self, most_blocks: int) -> Cut | None:
        """The next complete blocks, if there are any yet."""
        while not len(self._blocks) or self._blocks[0] >= self._open:
            if (sheet := self._read()) is None:
                return None
            self._add(sheet)
        assert self._sheet is not None
        starts, sizes = (part[:most_blocks] for part in runs_of(self._blocks[self._blocks < self._open]))
        stop, indices = int(sizes.sum()), self._blocks[starts]
        # A window under the policy's fewest rows is withheld, and the center sees it as missing.
        allowed = sizes >= self._fewest * bool(self._request.window)
        rows = np.flatnonzero(np.repeat(allowed, sizes))
        sheet, positions = self._sheet.at(rows), self._positions[rows]
        self._sheet = self._sheet.at(slice(stop, None))
        self._blocks, self._positions = self._blocks[stop:], self._positions[stop:]
        if not allowed.any():
            return None
        late = sum(self._late.pop(index) for index in list(self._late) if index <= indices[-1])
        table = as_it_comes(self._source, sheet, positions, self._request.table)
        return Cut(table, indices[allowed], sizes[allowed], late)

    def _read(self) -> Sheet | None:
        sheet = self._follower.read()
        while self._unsorted is not None and sheet is not None:
            self._unsorted.append(sheet)
            if sum(own.frame.height for own in self._unsorted) >= self._request.sorted_rows:
                whole, self._unsorted = Sheet.joined(self._unsorted), None
                rows = np.arange(whole.frame.height)
                ids = as_it_comes(self._source, whole, rows, "").ids.all()[: self._request.sorted_rows]
                rows[: len(ids)] = np.argsort(natural_ranks(ids), kind="stable")
                return whole.at(rows)
            sheet = self._follower.read()
        return sheet

    def _add(self, sheet: Sheet) -> None:
        if not sheet.frame.height:
            return
        positions = self._count + np.arange(sheet.frame.height)
        self._count += len(positions)
        if self._request.window:
            blocks = np.floor(self._times(sheet) / self._request.window + 1e-9).astype(np.int64)
            reached = np.maximum.accumulate(np.maximum(blocks, self._open))
            self._late.update(reached[(blocks < reached) & (reached >= self._request.start)].tolist())
            self._open, timely = int(reached[-1]), blocks == reached
        else:
            blocks, self._open, timely = (
                positions // self._request.rows,
                self._count // self._request.rows,
                True,
            )
        kept = np.flatnonzero(timely & (blocks >= self._request.start))
        self._sheet = Sheet.joined([own for own in (self._sheet, sheet.at(kept)) if own is not None])
        self._blocks = np.concatenate([self._blocks, blocks[kept]])
        self._positions = np.concatenate([self._positions, positions[kept]])

    def _times(self, sheet: Sheet) -> np.ndarray:
        """The operator's column, never one that the center names: a window's number gives its value away."""
        wanted = [self._source.time] if self._source.time else ["time", self._source.id]
        names = [name for own in wanted for name in sheet.frame.columns if same_name(name, own)]
        if not names:
            raise InputError(f"{self._source.data} has no column {wanted[0]!r} to cut windows by.")
        text = sheet.frame[names[0]].cast(pl.String)
        seconds = text.cast(pl.Float64, strict=False)
        if seconds.has_nulls() and text.str.contains(r"^\d{4}-\d\d-\d\d").all():
            seconds = text.str.to_datetime(strict=False).dt.epoch("us") / 1e6
        if (bad := ~(np.abs(seconds.to_numpy() / self._request.window) < 2**53)).any():
            raise InputError(
                f"{self._source.data} has {text[int(bad.argmax())]!r} in column {names[0]!r}, "
                "where a number or a time such as 2024-03-31 14:05:00 belongs."
            )
        return seconds.to_numpy()
