"""Cutting streams of rows into batches, and telling which batches belong together."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from zerorate.arrays import Integers, Mask, runs_of, shuffle_keys
from zerorate.tables.roster import Roster
from zerorate.testing.intervals import FEWEST_UNITS, Clusters

MIXED = -2  # the label of rows that do not all have one label

_BLOCKS_OF_TIME = 10


@dataclass(frozen=True)
class Batches:
    """Consecutive batches. The last one of a stream may be short."""

    sizes: Integers
    streams: Integers

    @classmethod
    def cut(cls, lengths: Integers, rows: int) -> Self:
        counts = -(-lengths // rows)
        sizes = np.full(counts.sum(), rows)
        sizes[np.cumsum(counts) - 1] = lengths - (counts - 1) * rows
        return cls(sizes, np.repeat(np.arange(len(lengths)), counts))

    @property
    def starts(self) -> Integers:
        return np.cumsum(self.sizes) - self.sizes


def without_short_ends(lengths: Integers, rows: int, fewest: int) -> tuple[Mask, Integers]:
    """The rows and lengths of streams, less each last batch under `fewest` rows. All, if none is left."""
    ends = lengths % rows
    whole = lengths - ends * ((ends < fewest) & (fewest <= rows))
    whole = whole if whole.any() else lengths
    kept = np.repeat(np.tile([True, False], len(lengths)), np.column_stack([whole, lengths - whole]).ravel())
    return kept, whole[whole > 0]


def numbered(*keys: Integers) -> Integers:
    """Number the stretches over which every key keeps its value."""
    lengths = runs_of(*keys)[1]
    return np.repeat(np.arange(len(lengths)), lengths)


def common_label(labels: Integers, first: Integers, last: Integers) -> Integers:
    """The label that entries first[i] to last[i] all have, or MIXED."""
    stretches = numbered(labels)
    return np.where(stretches[first] == stretches[last], labels[first], MIXED)


def by_class(roster: Roster, rows: Integers, seed: int, *keys: Integers) -> Integers:
    """The indices that sort rows with no order into their groups and classes, shuffled within each."""
    return np.lexsort(
        (shuffle_keys(len(rows), seed + 3), *keys, roster.labels_of(rows), roster.recordings(rows))
    )


def streams_of(roster: Roster, rows: Integers, seed: int, *, drawn: bool) -> tuple[Integers, Integers]:
    """The rows in batch order, and the length of each unbroken stream. `drawn` makes one for each class."""
    rows = rows[by_class(roster, rows, seed) if drawn else roster.time_order(rows)]
    return rows, runs_of(roster.recordings(rows), *[roster.labels_of(rows)] * drawn)[1]


def clusters_of(roster: Roster, rows: Integers) -> Clusters | None:
    """For rows in their batch order: groups, else runs, else blocks of time. None if rows are independent."""
    if not roster.ordered and roster.group is None:
        return None
    recordings, labels = roster.recordings(rows), roster.labels_of(rows)
    episodes = numbered(recordings, labels)
    if roster.group is not None:
        return Clusters(roster.group[rows], episodes)
    starts, lengths = runs_of(recordings)
    if len(starts) >= FEWEST_UNITS:
        return Clusters(recordings, episodes)
    # An episode stays whole, in the block in which it begins.
    began = np.repeat(*runs_of(episodes)) - np.repeat(starts, lengths)
    return Clusters(numbered(recordings, began * _BLOCKS_OF_TIME // np.repeat(lengths, lengths)), episodes)
