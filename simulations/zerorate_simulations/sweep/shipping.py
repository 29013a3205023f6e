"""Baselines that ship each row to the center, raw or compressed, and learn there with our own learners."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from zerorate.arrays import Integers, Matrix
from zerorate.learners.catalogue import DEFAULT_LEARNER
from zerorate.learners.ensemble import fit_ensemble
from zerorate.learners.targets import log_probabilities, probabilities_of
from zerorate.linalg import leading
from zerorate.tables import cells
from zerorate.tables.table import Table
from zerorate_simulations.baselines import joined
from zerorate_simulations.sweep.bench import RAW_BITS, Bench, sent, size_of
from zerorate_simulations.sweep.grid import BITS, DIMS, crossed
from zerorate_simulations.sweep.points import Options, Pieces, Point


def pooled(bench: Bench) -> Pieces:
    yield {"rows": bench.batch_sizes}, partial(_pooled, bench)


def pca(bench: Bench) -> Pieces:
    for options in crossed(dims=bench.grid.dims or (*DIMS, 8), bits=bench.grid.bits or BITS[:2]):
        yield options | {"rows": bench.batch_sizes}, partial(_components, bench, options)


def _pooled(bench: Bench) -> Iterator[Point]:
    costs = np.sum(
        [_raw_costs(table, *bench.positions(name)) for name, table in bench.nodes.tables.items()], axis=0
    )
    table, first = joined(bench.nodes.tables, bench.nodes.names), bench.nodes.names[0]
    training, test = (
        table.ids.find(bench.nodes.tables[first].ids.at(rows)) for rows in bench.positions(first)
    )
    return _learned(bench, {}, table, training, test, *costs.tolist())


def _raw_costs(table: Table, training: Integers, test: Integers) -> tuple[int, int, int]:
    """The bytes of the training and test rows, and the bits of one. Few distinct values go as codes."""
    coded, floats = [], []
    for name in table.frame.columns:
        codes = cells.words(table, name).rank("dense").to_numpy().astype(np.int64)
        if cells.holds_numbers(table, name, training) and codes.max() > min(len(codes) // 4, 2**16):
            floats.append(np.zeros(len(codes)))  # their size does not depend on their values
        else:
            coded.append(codes)
    parts = [np.column_stack(own) for own in (coded, floats) if own]
    bits = RAW_BITS * len(floats) + sum(int(codes.max() - 1).bit_length() for codes in coded)
    return sum(size_of(part[training]) for part in parts), sum(size_of(part[test]) for part in parts), bits


def _components(bench: Bench, options: Options) -> Iterator[Point]:
    """No label leaves the center."""
    training, test = [], []
    for own, new in bench.views.values():
        mean = own.mean(axis=0)
        axes = leading((own - mean).T @ (own - mean), options["dims"])
        like = (own - mean) @ axes
        training.append(sent(like, like, options["bits"]))
        test.append(sent((new - mean) @ axes, like, options["bits"]))
    values = np.vstack([np.hstack([received for received, _ in part]) for part in (training, test)])
    rows, count = np.arange(len(values)), len(bench.folds)
    sizes = [sum(size for _, size in part) for part in (training, test)]
    table = Table.from_values("The components", pl.DataFrame(values, orient="row"))
    return _learned(
        bench, options, table, rows[:count], rows[count:], *sizes, values.shape[1] * options["bits"]
    )


def _learned(
    bench: Bench, options: Options, table: Table, training: Integers, test: Integers, *costs: int
) -> Iterator[Point]:
    """`costs` are the bytes of the training rows and of the test rows, and the bits of one row."""
    with bench.nodes.counting(designing=True) as cost:
        ensemble, held_out = fit_ensemble(
            table, training, bench.targets, bench.folds, DEFAULT_LEARNER, bench.seed
        )
    scores: Matrix = ensemble.scores(ensemble.encoder.encode(table, test)[0])
    if bench.learning.classes:
        scores, held_out = log_probabilities(scores), probabilities_of(held_out)
    for size in bench.batch_sizes:
        yield Point(
            bench.at_size(size) | options,
            bench.score_rows(scores, size),
            costs[0],
            costs[2] * size,
            costs[1] / len(test) * size,
            stated=bench.stated(bench.held_out(held_out)),
            design_seconds=cost.seconds,
            design_rounds=1,
        )
