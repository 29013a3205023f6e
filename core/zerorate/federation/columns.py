"""The design loop, at the center: send labels, and gather each node's out-of-fold columns."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from zerorate.arrays import Integers, Matrix, Vector
from zerorate.errors import InputError, listing, suggestion
from zerorate.federation.alignment import align
from zerorate.federation.folds import make_folds, sample_design_rows
from zerorate.federation.messages import Columns, Propose, Receipt
from zerorate.federation.nodes import Nodes, ask, require
from zerorate.federation.split import UsedRows, training_rows
from zerorate.learners.catalogue import CHOICES, DEFAULT_LEARNER
from zerorate.learners.targets import target_count
from zerorate.progress import announce
from zerorate.report import Report
from zerorate.studies.schema import Budget
from zerorate.tables.roster import Roster
from zerorate.tables.spans import Spans

COLUMN_BITS = 4
FEWEST_ROWS_IN_A_CLASS = 2


@dataclass(frozen=True)
class DesignRows:
    """All that the center learns in design: for a sample of training rows, a few columns from each node."""

    classes: tuple[str, ...]
    rows: Integers  # positions in the roster, in order of time if there is one
    places: Integers  # positions among the training rows, so that neighbours differ by 1
    labels: Integers
    folds: Integers
    weights: Vector  # they sum to 1, and restore the shares of the classes among all training rows
    columns: Mapping[str, Matrix]
    drafts: Mapping[str, bytes]
    used: UsedRows
    report: Report


def gather_columns(
    nodes: Nodes, roster: Roster, budgets: Mapping[str, Budget], design_rows: int, stretch: int, seed: int
) -> DesignRows:
    learners = {name: _known_learner(budget.learner) for name, budget in budgets.items()}
    alignment = align(nodes, roster.ids)
    rows, used, notes = training_rows(roster, alignment.common.positions(), seed)
    roster, classes = _training_classes(roster, rows)
    rows = rows[roster.time_order(rows)] if roster.ordered else rows
    labels = roster.labels_of(rows)
    folds = make_folds(roster, rows, seed)
    sample = sample_design_rows(labels, folds.of_row, design_rows, stretch, seed)
    selection = alignment.select(nodes, Spans.of(rows))

    announce(f"Nodes are learning from {len(rows):,} labels, with folds by {folds.method}")
    sent_folds = None if folds.by_row else folds.of_row
    requests = {
        name: Propose(
            selection.digest, labels, sent_folds, design_rows, stretch, learners[name], COLUMN_BITS, seed
        )
        for name in nodes.names
    }
    replies = ask(nodes, requests, Columns)
    shape = (len(sample), target_count(len(classes)))
    columns = {
        name: _decoded(name, reply, Receipt(len(rows), selection.digest), shape)
        for name, reply in replies.items()
    }

    weights = (np.bincount(labels) / np.bincount(labels[sample]))[labels[sample]] / len(labels)
    report = {
        "classes": list(classes),
        "alignment": alignment.report(),
        "training_rows": len(rows),
        "design_rows": len(sample),
        "folds": folds.method,
        "notes": notes + [note for name, reply in replies.items() for note in _notes(name, reply)],
    }
    drafts = {name: reply.draft for name, reply in replies.items()}
    return DesignRows(
        classes,
        rows[sample],
        sample,
        labels[sample],
        folds.of_row[sample],
        weights,
        columns,
        drafts,
        UsedRows.of(roster, used),
        report,
    )


def _known_learner(name: str | None) -> str:
    if name is not None and name not in CHOICES:
        raise InputError(f"There is no learner {name!r}; {suggestion(name, CHOICES)}")
    return name or DEFAULT_LEARNER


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


def _decoded(name: str, reply: Columns, receipt: Receipt, shape: tuple[int, int]) -> Matrix:
    require(name, reply.receipt == receipt, "columns for other rows")
    quantiser = reply.quantiser
    fits = reply.codes.shape == shape and quantiser.low.shape == quantiser.step.shape == shape[1:]
    require(name, fits, "columns of the wrong shape")
    require(name, np.isfinite([quantiser.low, quantiser.step]).all(), "columns that are not finite")
    return quantiser.decode(reply.codes)


def _notes(name: str, reply: Columns) -> list[str]:
    notes = []
    if reply.unusable:
        notes.append(f"Node {name!r} left out {listing(reply.unusable)}: empty, constant or unique text.")
    if reply.leaks:
        notes.append(
            f"Probable leak: at node {name!r}, {listing(reply.leaks)} is the label under another name."
        )
    return notes
