"""Which rows a design may learn from, and which rows inference is run on."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from zerorate.arrays import Array, Integers, Vector
from zerorate.errors import InputError, listing
from zerorate.federation.folds import GAP, make_folds
from zerorate.tables.ids import SEPARATOR
from zerorate.tables.roster import NO_LABEL, Roster

FEWEST_ROWS_IN_A_CLASS = 2

_ONE_HELD_OUT_IN = 4
# If this share of the IDs that a design used come with the same label, they are the same rows.
_SAME_ROWS = 0.99


@dataclass(frozen=True)
class UsedRows:
    """The rows that a design learned from or that border them. They are never scored as held out."""

    ids: Array  # UTF-8 bytes
    labels: Vector

    @classmethod
    def of(cls, roster: Roster, rows: Integers) -> Self:
        text = roster.ids.at(rows).str.join(SEPARATOR).item()
        return cls(np.frombuffer(text.encode(), dtype=np.uint8), roster.truth(rows))

    def among(self, roster: Roster) -> Integers:
        """Their positions in `roster`; none if it only reuses their IDs for other rows."""
        found = roster.ids.find(pl.Series(self.ids.tobytes().decode().split(SEPARATOR)))
        rows, labels = found[found >= 0], self.labels[found >= 0]
        same = len(rows) > 0 and np.mean(roster.truth(rows) == labels) >= _SAME_ROWS
        return rows if same else rows[:0]


@dataclass(frozen=True)
class Learning:
    """The rows that a design may learn from, in order of time if there is one."""

    roster: Roster  # with the classes numbered by these rows
    classes: tuple[str, ...]  # empty for numeric labels
    rows: Integers
    scaling: tuple[float, float]  # the mean and deviation of numeric labels
    used: UsedRows
    notes: list[str]

    @classmethod
    def of(cls, roster: Roster, common: Integers, seed: int) -> Self:
        rows, used, notes = training_rows(roster, common, seed)
        roster, classes = _training_classes(roster, rows) if roster.values is None else (roster, ())
        folded = Counter(name.casefold() for name in classes)
        if alike := [name for name in classes if folded[name.casefold()] > 1]:
            notes.append(f"The labels {listing(alike)} differ only in case, and are separate classes.")
        rows = rows[roster.time_order(rows)] if roster.ordered else rows
        return cls(roster, classes, rows, _scaling(roster, rows), UsedRows.of(roster, used), notes)


def training_rows(roster: Roster, common: Integers, seed: int) -> tuple[Integers, Integers, list[str]]:
    """The rows to learn from, those that may not be scored later, and notes on the choice."""
    if roster.labels is None:
        raise InputError("A design needs labels; add a labels file with the columns id and label.")
    offered = common if roster.test is None else common[~roster.test[common]]
    rows = offered[roster.labels[offered] != NO_LABEL]
    if not len(rows):
        raise InputError("No row that every node holds has a label and is marked for training.")
    notes = (
        [f"{len(offered) - len(rows):,} rows with no label were left out."]
        if len(rows) < len(offered)
        else []
    )
    if roster.test is not None:
        return rows, rows, notes
    folds = make_folds(roster, rows, seed + 2, _ONE_HELD_OUT_IN)
    held_out = folds.of_row == folds.of_row.max()  # the last block, where blocks are of time
    notes.append(f"The labels have no split, so {held_out.sum():,} rows were held out, by {folds.method}.")
    return rows[~held_out & (folds.of_row != GAP)], rows[~held_out], notes


def inference_rows(roster: Roster, common: Integers, used: UsedRows | None) -> Integers:
    """The test rows; with no split, every row that the design did not use."""
    if roster.test is not None:
        rows = common[roster.test[common]]
    else:
        rows = common if used is None or roster.labels is None else np.setdiff1d(common, used.among(roster))
    if not len(rows):
        raise InputError("No row that every node holds is left for inference; mark some with split = test.")
    return rows


def _scaling(roster: Roster, rows: Integers) -> tuple[float, float]:
    if roster.values is None:
        return 0.0, 1.0
    if len(rows) < 4 or not np.ptp(roster.values[rows]):
        raise InputError(
            f"The {len(rows):,} training label(s) are too few or all equal, so there is nothing to learn."
        )
    return float(roster.values[rows].mean()), float(roster.values[rows].std())


def _training_classes(roster: Roster, rows: Integers) -> tuple[Roster, tuple[str, ...]]:
    """Number the classes by the training rows alone, so that a node cannot tell what else exists."""
    counts = dict(zip(roster.classes, np.bincount(roster.labels_of(rows)), strict=False))
    classes = tuple(name for name, count in counts.items() if count)
    if len(classes) < 2:
        raise InputError(
            f"Every training row has the label {classes[0]!r}; a design needs two classes or more."
        )
    if rare := [name for name in classes if counts[name] < FEWEST_ROWS_IN_A_CLASS]:
        raise InputError(
            f"Only one training row has the label {listing(rare)}, so it cannot be both learned and checked; "
            "add rows, merge it with another class, or empty that label."
        )
    return roster.with_classes(classes), classes
