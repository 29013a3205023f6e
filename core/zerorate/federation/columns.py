"""The design loop, at the center: send labels, and gather each node's out-of-fold columns."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from zerorate.arrays import Integers, Matrix, Vector
from zerorate.errors import InputError, listing
from zerorate.federation.alignment import align
from zerorate.federation.costs import Allowance
from zerorate.federation.features import Features, install, install_bound
from zerorate.federation.folds import Folds, make_folds, sample_design_rows, thinned
from zerorate.federation.messages import Columns, Propose
from zerorate.federation.nodes import Nodes
from zerorate.federation.refining import Exchange, refine_columns, reply_bound
from zerorate.federation.split import FEWEST_ROWS_IN_A_CLASS, Learning, UsedRows
from zerorate.learners.catalogue import DEFAULT_LEARNER
from zerorate.learners.targets import Targets, target_count
from zerorate.progress import announce
from zerorate.quantise import Quantiser
from zerorate.report import Report
from zerorate.studies.schema import Budget
from zerorate.studies.settings import Settings
from zerorate.tables.roster import Roster
from zerorate.tables.spans import Spans

CLASS_BITS, NUMBER_BITS = 4, 6  # of the columns, at most

_LABELS_SHARE = 0.6  # of a budget: learning from more labels is worth more than returning more rows
STEPS_IN_A_DEVIATION = 12  # of a numeric label as it is sent
_FEWEST_ROWS = 8
_ROWS_FOR_A_CLASS, _ROWS_FOR_ALL_CLASSES = 500, 12_000  # design rows: the head grows with the classes


@dataclass(frozen=True)
class DesignRows:
    """All that the center learns in design: for a sample of training rows, a few columns from each node."""

    classes: tuple[str, ...]  # empty for numeric labels
    rows: Integers  # positions in the roster, in order of time if there is one
    places: Integers  # positions among the training rows, so that neighbours differ by 1
    labels: Integers
    targets: Targets  # numeric labels are standardised, by `scaling`
    scaling: tuple[float, float]
    folds: Integers
    weights: Vector  # they sum to 1, and restore the shares of the classes among all training rows
    first: Mapping[str, Matrix]  # the columns of the first round: what each node knows alone
    columns: Mapping[str, Matrix]  # with later rounds added in
    lifts: Mapping[str, Matrix]  # from a node's columns of all rounds to `columns`
    drafts: Mapping[str, bytes]
    used: UsedRows
    report: Report

    def install(self, nodes: Nodes, mixing: Mapping[str, Matrix]) -> Features:
        """Give each node in `mixing` that mixing of its `columns`."""
        lifted = {name: (self.lifts[name] @ matrix).astype(np.float32) for name, matrix in mixing.items()}
        return install(nodes, lifted, {name: self.drafts[name] for name in mixing})


Gather = Callable[..., DesignRows]  # `gather_columns`, or a sweep's memory of it


def gather_columns(
    nodes: Nodes,
    roster: Roster,
    budgets: Mapping[str, Budget],
    settings: Settings,
    design_rows: int,
    stretch: int = 1,
) -> DesignRows:
    alignment, seed, names = align(nodes, roster.ids), settings.seed, nodes.names
    learning = Learning.of(roster, alignment.common.positions(), seed)
    roster, classes, offered, scaling = learning.roster, learning.classes, learning.rows, learning.scaling
    width = target_count(len(classes)) if classes else 1
    selection = alignment.select(nodes, Spans.of(offered))
    allowance = Allowance.of(settings.design_bytes)
    mixed = width == 1 or settings.shares_out or any(budget.dims for budget in budgets.values())
    allowance.left -= len(names) * install_bound(width * max(width - 1, 1) * mixed)

    design_rows = max(design_rows, min(_ROWS_FOR_A_CLASS * len(classes), _ROWS_FOR_ALL_CLASSES))
    design_rows = settings.design_rows or design_rows
    learners = {name: budgets[name].learner or DEFAULT_LEARNER for name in names}
    template = Propose(
        selection.digest, len(classes), offered, None, None, design_rows, stretch, "", 0, 0, seed
    )
    places, folds, template = _labels_within(
        roster, offered, scaling, template, max(learners.values(), key=len), allowance, len(names)
    )
    template = _columns_within(template, allowance, len(names), width, settings)
    rows, labels = offered[places], roster.labels_of(offered[places])
    sample = sample_design_rows(labels, folds.of_row, template.design_rows, stretch, seed)
    while (
        settings.design_rows and len(sample) > settings.design_rows
    ):  # rare classes get more than their share
        template = replace(
            template, design_rows=template.design_rows - 1 - (len(sample) - settings.design_rows) // 2
        )
        sample = sample_design_rows(labels, folds.of_row, template.design_rows, stretch, seed)
    if (
        settings.design_rows
        and np.bincount(labels[sample], minlength=len(classes)).min() < FEWEST_ROWS_IN_A_CLASS
    ):
        raise InputError(f"--design-rows {settings.design_rows:,} is too few for {len(classes)} classes.")

    announce(f"Nodes are learning from {len(rows):,} labels, with folds by {folds.method}")
    exchange = Exchange(nodes, selection, (len(sample), width), template.bits, allowance)
    replies, first = exchange.gather({name: replace(template, learner=learners[name]) for name in names})
    targets = (
        Targets.of_classes(labels, len(classes)) if classes else Targets(_standardised(roster, rows, scaling))
    )
    shares = (
        np.bincount(roster.labels_of(offered))[labels[sample]] / np.bincount(labels[sample])[labels[sample]]
    )
    weights, targets = shares / shares.sum(), targets.where(sample)
    drafts = {name: reply.draft for name, reply in replies.items()}
    found = refine_columns(
        exchange, first, drafts, targets, weights, folds.of_row[sample], settings.design_rounds
    )
    report: Report = {
        "alignment": alignment.report(),
        "training_rows": len(rows),
        "design_rows": len(sample),
        "design_rounds": found.rounds,
        "folds": folds.method,
        "notes": learning.notes + [note for name, reply in replies.items() for note in _notes(name, reply)],
    }
    if len(rows) < len(offered):
        report["notes"].append(
            f"To keep to --design-bytes, nodes learned from {len(rows):,} of {len(offered):,} labels."
        )
    return DesignRows(
        classes=classes,
        rows=rows[sample],
        places=places[sample],
        labels=labels[sample],
        targets=targets,
        scaling=scaling,
        folds=folds.of_row[sample],
        weights=weights,
        first=first,
        columns=found.columns,
        lifts=found.lifts,
        drafts=found.drafts,
        used=learning.used,
        report=report | ({"classes": list(classes)} if classes else {}),
    )


def _labels_within(
    roster: Roster,
    offered: Integers,
    scaling: tuple[float, float],
    template: Propose,
    learner: str,
    allowance: Allowance,
    copies: int,
) -> tuple[Integers, Folds, Propose]:
    """All the labels and folds or, if they would take too much of the budget, a sample of them."""
    count = len(offered)
    while True:
        places = thinned(len(offered), count, template.seed)
        rows, quantiser = offered[places], None
        labels, folds = roster.labels_of(rows), make_folds(roster, offered[places], template.seed)
        if roster.values is not None:
            standardised = _standardised(roster, rows, scaling)
            quantiser = Quantiser.stepping(standardised, 1 / STEPS_IN_A_DEVIATION)
            labels = quantiser.encode(standardised)[:, 0]
        sent = None if folds.by_row else folds.of_row
        request = replace(
            template,
            labels=labels,
            quantiser=quantiser,
            folds=sent,
            learner=learner,
            bits=NUMBER_BITS,
            most_bytes=2**34,
        )
        cost = copies * allowance.cost([request])
        if cost <= _LABELS_SHARE * allowance.left or count <= _FEWEST_ROWS * max(template.classes, 2):
            allowance.left -= cost
            return places, folds, request
        count = max(
            int(count * min(0.95, _LABELS_SHARE * allowance.left / cost)),
            _FEWEST_ROWS * max(template.classes, 2),
        )


def _columns_within(
    template: Propose, allowance: Allowance, copies: int, width: int, settings: Settings
) -> Propose:
    """As many rows as leave about two bits for each value. A node uses more if its columns pack well."""
    template = replace(template, bits=CLASS_BITS if template.classes else NUMBER_BITS, most_bytes=0)
    if allowance.left == math.inf:
        return template
    each, fewest = int(allowance.left // copies), _FEWEST_ROWS * max(template.classes, 2) // 2
    rows = (each - reply_bound(0, width)) * 8 // (width * template.bits // 2)
    if rows < fewest:
        lacking = copies * (reply_bound(fewest * template.bits // 2, width) - each)
        raise InputError(
            f"--design-bytes {settings.design_bytes:,} is too little for {copies} nodes and these labels; "
            f"give at least {round(2.5 * ((settings.design_bytes or 0) + lacking), -2):,.0f}."
        )
    return replace(template, design_rows=min(rows, template.design_rows), most_bytes=each)


def _standardised(roster: Roster, rows: Integers, scaling: tuple[float, float]) -> Matrix:
    return (roster.truth(rows)[:, None] - scaling[0]) / scaling[1]


def _notes(name: str, reply: Columns) -> list[str]:
    notes = []
    if reply.unusable:
        notes.append(f"Node {name!r} left out {listing(reply.unusable)}: empty, constant or unique text.")
    if reply.leaks:
        notes.append(
            f"Probable leak: at node {name!r}, {listing(reply.leaks)} is the label under another name."
        )
    return notes
