"""The design loop, at a node: learn the targets, and return out-of-fold columns within a size."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from zerorate.arrays import Integers, Matrix
from zerorate.federation import messages as m
from zerorate.federation.costs import size_bound
from zerorate.federation.folds import deal_rows, sample_design_rows, thinned
from zerorate.learners.catalogue import for_residuals
from zerorate.learners.ensemble import Ensemble, Stages, fit_ensemble, leaking_columns
from zerorate.learners.targets import Targets
from zerorate.quantise import Quantiser
from zerorate.storage import fingerprint
from zerorate.tables.streamed import AnyTable
from zerorate.tables.table import Table

# (table, rows, targets, folds, learner, seed) -> the ensemble, and its out-of-fold columns
Fit = Callable[[Table, Integers, Targets, Integers, str, int], tuple[Ensemble, Matrix]]

_LEAST_EXPLAINED = 0.003  # of the residuals' variance; less is not worth its bytes


@dataclass(frozen=True)
class Draft:
    """What a node has learned so far, and the design rows on which later rounds go on."""

    stages: Stages
    places: Integers  # among the selected rows
    folds: Integers
    learner: str
    seed: int

    @property
    def key(self) -> bytes:
        return fingerprint(self.stages)


def propose(
    request: m.Propose,
    source: AnyTable,
    selected: Integers,
    receipt: m.Receipt,
    fit: Fit,
    admit: Callable[[Integers], None],
) -> tuple[Draft, m.Columns]:
    places = thinned(len(selected), len(request.labels), request.seed)
    if request.quantiser is None:
        labels, targets = request.labels, Targets.of_classes(request.labels, request.classes)
    else:
        labels, targets = (
            np.zeros_like(request.labels),
            Targets(request.quantiser.decode(request.labels[:, None])),
        )
    folds = deal_rows(labels, request.seed) if request.folds is None else request.folds
    sample = sample_design_rows(labels, folds, request.design_rows, request.stretch, request.seed)
    admit(selected[places[sample]])
    table, rows = source.holding(selected[places])
    ensemble, columns = fit(table, rows, targets, folds, request.learner, request.seed)
    draft, used = (
        Draft(Stages((ensemble,)), places[sample], folds[sample], request.learner, request.seed),
        ensemble.encoder.columns,
    )
    unusable = tuple(sorted(set(table.frame.columns) - set(used)))
    empty = m.Columns(receipt, draft.key, None, None, unusable, leaking_columns(table, used, rows, targets))
    return draft, _within(empty, columns[sample], request.bits, request.most_bytes)


def refine(
    request: m.Refine, draft: Draft, source: AnyTable, selected: Integers, receipt: m.Receipt
) -> tuple[Draft, m.Columns]:
    """Columns are sent only if they explain some of the residuals on held-out rows."""
    targets = Targets(request.quantiser.decode(request.residuals))
    learner = for_residuals(draft.learner)
    ensemble, columns = fit_ensemble(
        *source.holding(selected[draft.places]), targets, draft.folds, learner, draft.seed
    )
    explained = 1 - np.sum((targets.columns - columns) ** 2) / max(np.sum(targets.centred**2), 1e-300)
    if not targets.centred.any() or explained < _LEAST_EXPLAINED + 4 / len(columns):
        return draft, m.Columns(receipt, request.draft, None, None, (), ())
    draft = replace(draft, stages=Stages((*draft.stages.ensembles, ensemble)))
    return draft, _within(
        m.Columns(receipt, draft.key, None, None, (), ()), columns, request.bits, request.most_bytes
    )


def _within(empty: m.Columns, columns: Matrix, bits: int, most_bytes: int) -> m.Columns:
    """With as many bits as fit. The center leaves room for one bit, though perhaps not for the names."""
    for count in range(bits, 0, -1):
        quantiser = Quantiser.fit(columns, count)
        reply = replace(empty, quantiser=quantiser, codes=quantiser.encode(columns))
        if not most_bytes or size_bound(reply) <= most_bytes:
            return reply
    return replace(reply, unusable=(), leaks=())
