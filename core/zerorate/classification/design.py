"""The design phase of classification, from labelled rows or from a probability table."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from zerorate.arrays import Matrix
from zerorate.classification.h_score import BudgetedFeatures, ClassMoments, maximise_h_score
from zerorate.classification.heads import Examples, Heads, fit_heads, fit_mcr, fit_softmax
from zerorate.classification.mixing import accuracies_alone, features_of_columns, votes_of
from zerorate.federation.columns import gather_columns
from zerorate.federation.features import Features, install
from zerorate.federation.nodes import Nodes
from zerorate.federation.split import UsedRows
from zerorate.linalg import one_thread
from zerorate.models.table import TableModel
from zerorate.progress import announce
from zerorate.quantise import Quantiser
from zerorate.report import Report
from zerorate.studies.schema import Budget
from zerorate.tables.roster import Roster

DESIGN_ROWS = 4000
DEFAULT_BITS = 8

_MOST_CELLS_FITTED = 200_000


@dataclass(frozen=True)
class Classifier:
    """The center's part of a classification design."""

    features: Features
    classes: tuple[str, ...]
    heads: Heads
    bits: dict[str, int]
    sample: dict[str, Matrix]  # some of each node's features, to which its quantiser is fitted
    used: UsedRows | None
    report: Report
    task: Literal["classify"] = "classify"

    def quantisers(self, bits: int | None = None) -> dict[str, Quantiser]:
        return {name: Quantiser.fit(values, bits or self.bits[name]) for name, values in self.sample.items()}


@one_thread()
def design_from_data(nodes: Nodes, roster: Roster, budgets: Mapping[str, Budget], seed: int) -> Classifier:
    rows = gather_columns(nodes, roster, budgets, DESIGN_ROWS, 1, seed)
    announce("Maximising the H-score, and fitting the heads")
    started = time.perf_counter()

    def examples(columns: Mapping[str, Matrix]) -> Examples:
        return Examples(np.hstack(list(columns.values())), rows.labels, rows.weights, len(rows.classes))

    found = features_of_columns(rows.columns, examples(rows.columns), budgets, seed)
    sample = {name: rows.columns[name] @ mixing for name, mixing in found.mixing.items()}
    bits = _bits(budgets)
    heads = fit_heads(examples(_as_received(sample, bits)), rows.folds, votes_of(found.mixing))
    report = rows.report | {"held_out_accuracies": heads.accuracies} | accuracies_alone(rows, rows.weights)
    report |= _summary(found, heads, started)
    return Classifier(
        install(nodes, found.mixing, rows.drafts), rows.classes, heads, bits, sample, rows.used, report
    )


@one_thread()
def design_from_table(
    nodes: Nodes, model: TableModel, budgets: Mapping[str, Budget], seed: int
) -> Classifier:
    """The law is known, so the heads are fitted to it and chosen by their expected accuracy."""
    started = time.perf_counter()
    dims = {name: budget.dims for name, budget in budgets.items()}
    found = maximise_h_score(ClassMoments.of_laws(model.laws, model.priors), model.blocks, dims, seed)
    joint = (model.marginals(None) * model.priors[:, None]).ravel()
    drawn = np.random.default_rng(seed).choice(len(joint), _MOST_CELLS_FITTED, p=joint)
    cases, weights = np.unique(drawn, return_counts=True)
    if len(joint) <= _MOST_CELLS_FITTED:
        cases, weights = np.flatnonzero(joint), joint[joint > 0]

    def features_at(cases: Matrix) -> dict[str, Matrix]:
        _, *symbols = np.unravel_index(cases, model.tables.shape)
        return {name: found.mixing[name][column] for name, column in zip(model.nodes, symbols, strict=True)}

    sample, bits = features_at(drawn[:DESIGN_ROWS]), _bits(budgets)
    received = [
        Quantiser.fit(sample[name], bits[name]).round(values) for name, values in features_at(cases).items()
    ]
    examples = Examples(np.hstack(received), cases // model.tables[0].size, weights, len(model.hypotheses))
    fitted = {"softmax": fit_softmax(examples, 1e-8), "mcr": fit_mcr(examples.moments())}
    accuracies = {name: examples.accuracy(head.scores(examples.features)) for name, head in fitted.items()}
    heads = Heads(fitted, accuracies, max(accuracies, key=accuracies.__getitem__))
    report = {"classes": list(model.hypotheses), "expected_accuracies": heads.accuracies}
    report |= _summary(found, heads, started)
    return Classifier(
        install(nodes, found.mixing, model.bases), model.hypotheses, heads, bits, sample, None, report
    )


def _bits(budgets: Mapping[str, Budget]) -> dict[str, int]:
    return {name: budget.bits or DEFAULT_BITS for name, budget in budgets.items()}


def _as_received(sample: Mapping[str, Matrix], bits: Mapping[str, int]) -> dict[str, Matrix]:
    return {name: Quantiser.fit(values, bits[name]).round(values) for name, values in sample.items()}


def _summary(found: BudgetedFeatures, heads: Heads, started: float) -> Report:
    return {"h_score": found.h_score, "head": heads.best, "solve_seconds": time.perf_counter() - started}
