"""Folds that keep neighbouring rows together, and the sample of rows that nodes return columns for."""

from dataclasses import dataclass

import numpy as np

from zerorate.arrays import Integers, Mask, runs_of, shuffle_keys
from zerorate.tables.roster import Roster

GAP = -1  # the fold of a row that separates two blocks of time, and is in neither
FOLDS = 5

_MOST_UNITS_WITH_A_FOLD_EACH = 8
_GAP_SHARE = 0.1  # of each block of time
_FEWEST_SAMPLED_FROM_A_CLASS = 50


@dataclass(frozen=True)
class Folds:
    of_row: Integers
    method: str

    @property
    def by_row(self) -> bool:
        return self.method == "row"


def deal_rows(labels: Integers, seed: int, count: int = FOLDS) -> Integers:
    """Deal the rows of each class out in turn, in an order drawn from the seed."""
    folds = np.empty(len(labels), dtype=np.int64)
    folds[np.lexsort((shuffle_keys(len(labels), seed), labels))] = np.arange(len(labels)) % count
    return folds


def make_folds(roster: Roster, rows: Integers, seed: int, count: int | None = None) -> Folds:
    """Fold by group, else by run, else by blocks of time, else by row.

    A class that lies within one fold could not be learned when that fold is held out, so its rows
    alone go on to the next finer method.
    """
    labels = roster.labels_of(rows)
    folds = np.full(len(rows), GAP)
    waiting = np.ones(len(rows), dtype=bool)
    methods = []
    for method, units in (("group", roster.group), ("run", roster.run)):
        if units is None or not waiting.any():
            continue
        dealt = _deal_units(units[rows][waiting], labels[waiting], seed, count)
        placed = _spread(dealt, labels[waiting])
        if placed.any():
            folds[np.flatnonzero(waiting)[placed]] = dealt[placed]
            waiting[waiting] = ~placed
            count = count or int(dealt.max()) + 1
            methods.append(method)
    if waiting.any():
        if roster.ordered:
            folds[waiting] = _time_blocks(roster, rows[waiting], count or FOLDS)
        else:
            folds[waiting] = deal_rows(labels[waiting], seed, count or FOLDS)
        methods.append("blocks of time" if roster.ordered else "row")
    return Folds(folds, ", and for the remaining classes by ".join(methods))


def _spread(folds: Integers, labels: Integers) -> Mask:
    """For each row, whether its class lies in two folds or more."""
    seen = np.zeros((labels.max() + 1, folds.max() + 1), dtype=bool)
    seen[labels[folds != GAP], folds[folds != GAP]] = True
    return (seen.sum(axis=1) >= 2)[labels]


def _deal_units(units: Integers, labels: Integers, seed: int, count: int | None) -> Integers:
    """Deal whole units out, each under the rarest class that it holds, so that every class is spread."""
    _, units = np.unique(units, return_inverse=True)
    total = int(units.max()) + 1
    rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
    rarest = np.full(total, len(rarity))
    np.minimum.at(rarest, units, rarity[labels])
    count = count or (total if total <= _MOST_UNITS_WITH_A_FOLD_EACH else FOLDS)
    return deal_rows(rarest, seed, count)[units]


def _time_blocks(roster: Roster, rows: Integers, count: int) -> Integers:
    """Cut each recording into contiguous blocks; if that would lose a class, cut each class within it."""
    order = roster.time_order(rows)
    recordings, labels = roster.recordings(rows)[order], roster.labels_of(rows)[order]
    blocks = _cut(recordings, count)
    if not _spread(blocks, labels).all():
        by_class = np.argsort(labels, kind="stable")
        blocks[by_class] = _cut(recordings[by_class] * (labels.max() + 1) + labels[by_class], count)
    folds = np.empty(len(rows), dtype=np.int64)
    folds[order] = blocks
    return folds


def _cut(keys: Integers, count: int) -> Integers:
    starts, lengths = runs_of(keys)
    position, length = np.arange(len(keys)) - np.repeat(starts, lengths), np.repeat(lengths, lengths)
    block = position * count // length
    into_block = position - -(-block * length // count)
    return np.where((block > 0) & (into_block < np.floor(_GAP_SHARE * length / count + 0.5)), GAP, block)


def thinned(count: int, wanted: int, seed: int) -> Integers:
    """`wanted` of `count` positions, in order."""
    return (
        np.arange(count) if wanted >= count else np.sort(np.argsort(shuffle_keys(count, seed + 4))[:wanted])
    )


def sample_design_rows(labels: Integers, folds: Integers, wanted: int, stretch: int, seed: int) -> Integers:
    """About `wanted` rows outside the gaps, in stretches of neighbours, with enough of a rare class."""
    eligible = np.flatnonzero(folds != GAP)
    if wanted >= len(eligible):
        return eligible
    keys = shuffle_keys(len(eligible), seed + 1)[np.arange(len(eligible)) // stretch]
    ranked = eligible[np.lexsort((keys, labels[eligible]))]
    starts, counts = runs_of(labels[ranked])
    fewest = min(_FEWEST_SAMPLED_FROM_A_CLASS, wanted // (2 * len(counts)))
    quotas = np.maximum(counts * wanted // len(eligible), fewest)
    rank = np.arange(len(ranked)) - np.repeat(starts, counts)
    return np.sort(ranked[rank < np.repeat(quotas, counts)])
