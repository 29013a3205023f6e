"""The design phase of classification, from labelled rows or from a probability table."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from zerorate.arrays import Array, Integers, Matrix
from zerorate.classification.coding import codebooks_of, ways_to_code
from zerorate.classification.h_score import BudgetedFeatures, ClassMoments, maximise_h_score
from zerorate.classification.heads import (
    Examples,
    Heads,
    Refits,
    fit_heads,
    fit_mcr,
    fit_softmax,
    held_out_likelihood,
)
from zerorate.classification.mixing import features_of_columns, shared_dims, votes_of
from zerorate.errors import InputError
from zerorate.federation.columns import DesignRows, Gather, gather_columns
from zerorate.federation.features import Features, install
from zerorate.federation.folds import deal_rows
from zerorate.federation.nodes import Nodes
from zerorate.federation.sample import Refit, Sample
from zerorate.federation.sharing import DEFAULT_BITS, ways_to_spend
from zerorate.federation.split import UsedRows
from zerorate.federation.worth import worth_of
from zerorate.linalg import one_thread
from zerorate.models.table import TableModel
from zerorate.progress import announce
from zerorate.report import Report
from zerorate.studies.schema import Budget
from zerorate.studies.settings import Settings
from zerorate.tables.roster import Roster

DESIGN_ROWS = 4000

_MOST_CELLS_FITTED = 200_000


@dataclass(frozen=True)
class Classifier:
    """The center's part of a classification design."""

    features: Features
    classes: tuple[str, ...]
    heads: Heads
    sample: Sample
    mixing: dict[str, Matrix]  # of each node's class scores, if its columns are such
    used: UsedRows | None
    report: Report
    task: Literal["classify"] = "classify"

    @property
    def stated(self) -> Report:
        return {"stated_accuracy": self.heads.accuracies[self.heads.best]}

    @one_thread()
    def without(self, absent: Sequence[str]) -> "Classifier":
        """The rule for the remaining nodes. Their features stay as they are, so no message is needed."""
        sample = self.sample.without(absent, self.report["dims"])
        mixing = {name: matrix for name, matrix in self.mixing.items() if name in sample.features}
        heads = fit_heads(*_folded(sample, mixing, len(self.classes)))
        return replace(
            self, features=self.features.among(sample.features), heads=heads, sample=sample, mixing=mixing
        )


@one_thread()
def design_from_data(
    nodes: Nodes,
    roster: Roster,
    budgets: Mapping[str, Budget],
    settings: Settings,
    gather: Gather = gather_columns,
) -> Classifier:
    rows = gather(nodes, roster, budgets, settings, DESIGN_ROWS)
    announce("Maximising the H-score, and fitting the heads")
    started, count = time.perf_counter(), len(rows.classes)
    ways = [_spend(rows, budgets, total, bits, settings.seed) for total, bits in ways_to_spend(settings)]
    if settings.total_bits and not settings.bits and not any(own.dims for own in budgets.values()):
        codings = ways_to_code(rows, settings.total_bits)
        allowed = [bits for bits in codings if len(bits) <= (settings.total_dims or len(bits))]
        ways += [_spend_on_codes(rows, budgets, bits, settings.seed) for bits in allowed]
    found, sample = ways[0]
    if len(ways) > 1:
        found, sample = max(ways, key=lambda way: held_out_likelihood(*_folded(way[1], way[0].mixing, count)))
    heads = fit_heads(*_folded(sample, found.mixing, count))
    report = rows.report | {"held_out_accuracies": heads.accuracies} | worth_of(rows, rows.weights)
    report |= _summary(nodes, found, sample, heads, started)
    return Classifier(
        rows.install(nodes, found.mixing), rows.classes, heads, sample, found.mixing, rows.used, report
    )


@one_thread()
def design_from_table(
    nodes: Nodes, model: TableModel, budgets: Mapping[str, Budget], settings: Settings
) -> Classifier:
    """The law is known, so the heads are fitted to it and chosen by their expected accuracy."""
    if settings.shares_out:
        raise InputError(
            "A total is shared out on held-out rows; for a model, give each node its dims and bits."
        )
    started, dims = time.perf_counter(), {name: budget.dims for name, budget in budgets.items()}
    found = maximise_h_score(
        ClassMoments.of_laws(model.laws, model.priors), model.blocks, dims, settings.seed
    )
    joint = (model.marginals(None) * model.priors[:, None]).ravel()
    drawn = np.random.default_rng(settings.seed).choice(len(joint), _MOST_CELLS_FITTED, p=joint)
    cases, weights = np.unique(drawn, return_counts=True)
    if len(joint) <= _MOST_CELLS_FITTED:
        cases, weights = np.flatnonzero(joint), joint[joint > 0]

    def at(cases: Matrix) -> tuple[dict[str, Matrix], Array]:
        labels, *symbols = np.unravel_index(cases, model.tables.shape)
        return {name: found.mixing[name][own] for name, own in zip(model.nodes, symbols, strict=True)}, labels

    features, labels = at(drawn[:DESIGN_ROWS])
    bits = {name: budget.bits or DEFAULT_BITS for name, budget in budgets.items()}
    sample = Sample(features, bits, labels, np.ones(DESIGN_ROWS), deal_rows(labels, settings.seed))
    features, labels = at(cases)
    examples = Examples(sample.received(features), labels, weights, len(model.hypotheses))
    fitted = {"softmax": fit_softmax(examples, 1e-8), "mcr": fit_mcr(examples.moments())}
    accuracies = {name: examples.accuracy(head.scores(examples.features)) for name, head in fitted.items()}
    heads = Heads(fitted, accuracies, max(accuracies, key=accuracies.__getitem__))
    report = {"classes": list(model.hypotheses), "expected_accuracies": heads.accuracies}
    report |= _summary(nodes, found, sample, heads, started)
    return Classifier(
        install(nodes, found.mixing, model.bases), model.hypotheses, heads, sample, {}, None, report
    )


def _spend(
    rows: DesignRows, budgets: Mapping[str, Budget], total: int, bits: int | None, seed: int
) -> tuple[BudgetedFeatures, Sample]:
    """The best features within each node's own budget and, unless it is 0, within a total of numbers."""

    def examples(names: Mapping[str, object]) -> Examples:
        return Examples(
            np.hstack([rows.columns[name] for name in names]), rows.labels, rows.weights, len(rows.classes)
        )

    dims: Mapping[str, int | None] = {name: budgets[name].dims for name in rows.columns}
    dims = shared_dims(examples(dims), dims, total) if total else dims
    found = features_of_columns(examples(dims), dims, seed)

    def mixed(mixing: Mapping[str, Matrix]) -> dict[str, Matrix]:
        return {name: (rows.columns[name] @ matrix).astype(np.float32) for name, matrix in mixing.items()}

    refits = {}
    if any(matrix.shape[1] < len(rows.classes) - 1 for matrix in found.mixing.values()):
        for fold in np.unique(rows.folds).tolist():
            mixing = features_of_columns(examples(dims).where(rows.folds != fold), dims, seed).mixing
            refits[fold] = Refit(mixed(mixing), mixing)
    each = {name: bits or budgets[name].bits or DEFAULT_BITS for name in dims}
    return found, Sample(mixed(found.mixing), each, rows.labels, rows.weights, rows.folds, refits=refits)


def _spend_on_codes(
    rows: DesignRows, budgets: Mapping[str, Budget], bits: Mapping[str, int], seed: int
) -> tuple[BudgetedFeatures, Sample]:
    found, sample = _spend(
        replace(rows, columns={name: rows.columns[name] for name in bits}), budgets, 0, None, seed
    )
    books = codebooks_of(rows, found.mixing, bits)
    return found, replace(sample, bits={name: book.bits for name, book in books.items()}, codebooks=books)


def _folded(
    sample: Sample, mixing: Mapping[str, Matrix], classes: int
) -> tuple[Examples, Integers, Array | None, Refits]:
    """The sample as it arrives, with its folds, votes and refits."""
    refits = {
        fold: (
            replace(sample, features={name: own.features[name] for name in mixing}, codebooks={}).received(),
            votes_of({name: own.mixing[name] for name in mixing}),
        )
        for fold, own in sample.refits.items()
    }
    examples = Examples(sample.received(), sample.truth, sample.weights, classes)
    return examples, sample.folds, votes_of(mixing) if mixing else None, refits


def _summary(nodes: Nodes, found: BudgetedFeatures, sample: Sample, heads: Heads, started: float) -> Report:
    return {
        "dims": dict.fromkeys(nodes.names, 0)
        | {name: 1 if name in sample.codebooks else matrix.shape[1] for name, matrix in found.mixing.items()},
        "bits": sample.bits,
        "h_score": found.h_score,
        "head": heads.best,
        "solve_seconds": time.perf_counter() - started,
    }
