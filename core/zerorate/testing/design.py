"""The design phase of a test, from a model or from labelled rows."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from zerorate.arrays import Integers, Matrix
from zerorate.classification.heads import Examples
from zerorate.classification.mixing import features_of_columns
from zerorate.errors import InputError, suggestion
from zerorate.federation.columns import DesignRows, Gather, gather_columns
from zerorate.federation.features import Features, install
from zerorate.federation.nodes import Nodes
from zerorate.federation.split import UsedRows
from zerorate.federation.worth import worth_of
from zerorate.linalg import one_thread
from zerorate.models.model import Model
from zerorate.models.rows import RowLaw
from zerorate.progress import announce
from zerorate.report import Report, merged
from zerorate.studies.schema import Budget
from zerorate.studies.settings import Settings, bits_of
from zerorate.tables.roster import Roster
from zerorate.testing.batches import by_class, clusters_of, numbered
from zerorate.testing.binary import solve_binary
from zerorate.testing.exponents import exponents_of
from zerorate.testing.known import KnownLaws
from zerorate.testing.measured import HeldOutRows
from zerorate.testing.pairs import design_features, require_few_hypotheses
from zerorate.testing.plan import Plan

DESIGN_ROWS = 20_000  # more than classification takes, since an error rate needs many batches

_STRETCH = 512
_RIDGE = 2.0  # in units of one row


@dataclass(frozen=True)
class Tester:
    """The center's part of a test."""

    features: Features
    evidence: Annotated[KnownLaws | HeldOutRows, Field(discriminator="kind")]
    has_null: bool  # whether the first hypothesis was named as H0
    bits: dict[str, int]
    settings: Settings
    plan: Plan
    used: UsedRows | None
    summary: Report
    task: Literal["test"] = "test"

    @property
    def hypotheses(self) -> tuple[str, ...]:
        return self.evidence.hypotheses

    @property
    def report(self) -> Report:
        return merged(self.summary, self.plan_report(self.plan))

    def plan_report(self, plan: Plan) -> Report:
        return {"hypotheses": list(self.hypotheses), "rule": plan.rule.kind, "rows": plan.rows} | plan.report

    @one_thread()
    def plan_for(self, settings: Settings) -> Plan:
        """The stored plan or, for another rule, batch size, target or number of bits, a new one."""
        keys = {"rows", "rule", "error", "false_alarm", "bits"}
        if settings.model_dump(include=keys) == self.settings.model_dump(include=keys):
            return self.plan
        if (settings.rule == "types") != (self.settings.rule == "types"):
            raise InputError(
                "Types are other features than the other rules use; design again with this --rule."
            )
        _require_null(self.has_null, settings)
        bits = self.bits if settings.bits is None else dict.fromkeys(self.features.dims, settings.bits)
        return self.evidence.plan(settings, bits)


@one_thread()
def design_from_model(
    nodes: Nodes, model: Model, budgets: Mapping[str, Budget], settings: Settings
) -> Tester:
    announce("Solving for the optimal features")
    started = time.perf_counter()
    found = design_features(model, budgets, settings)
    summary = {"solve_seconds": time.perf_counter() - started} | exponents_of(model, found)
    announce("Computing the error rates")
    evidence, bits = KnownLaws.of(model, found), bits_of(budgets)
    plan = evidence.plan(settings, bits)
    return Tester(
        install(nodes, found.mixing, model.bases), evidence, True, bits, settings, plan, None, summary
    )


@one_thread()
def design_from_data(
    nodes: Nodes,
    roster: Roster,
    null: str | None,
    budgets: Mapping[str, Budget],
    settings: Settings,
    gather: Gather = gather_columns,
) -> Tester:
    _require_null(null is not None, settings)
    require_few_hypotheses(len(roster.classes))
    if null is not None and null not in roster.classes:
        raise InputError(f"The null {null!r} is not a label; {suggestion(null, roster.classes)}")
    roster = roster if null is None else roster.with_classes((null,))
    stretch = max(_STRETCH, 4 * min(settings.rows or 1, DESIGN_ROWS)) if roster.ordered else 1
    rows = gather(nodes, roster, budgets, settings, DESIGN_ROWS, stretch)
    if null is not None and rows.classes[0] != null:
        raise InputError(f"No training row has the null label {null!r}.")
    announce("Solving for the features")
    started = time.perf_counter()
    evidence, bits = _held_out(roster, rows, budgets, settings.seed), bits_of(budgets)
    summary = (
        rows.report | _held_out_exponents(evidence, rows) | {"solve_seconds": time.perf_counter() - started}
    )
    summary |= worth_of(rows, 1 / np.bincount(rows.labels)[rows.labels])
    plan = evidence.plan(settings, bits)
    features = rows.install(nodes, evidence.mixing)
    return Tester(features, evidence, null is not None, bits, settings, plan, rows.used, summary)


def _require_null(has_null: bool, settings: Settings) -> None:
    if not has_null and (settings.rule == "cusum" or settings.false_alarm is not None):
        raise InputError(
            "A false alarm is an error under H0, so name that label: "
            '--null LABEL, or null = "LABEL" under [labels].'
        )


def _held_out(roster: Roster, rows: DesignRows, budgets: Mapping[str, Budget], seed: int) -> HeldOutRows:
    order = np.arange(len(rows.rows)) if roster.ordered else by_class(roster, rows.rows, seed, rows.folds)
    labels, folds = rows.labels[order], rows.folds[order]
    columns = np.hstack(list(rows.columns.values()))[order]
    unbroken = rows.places - order if roster.ordered else labels

    def mixing(chosen: Integers) -> dict[str, Matrix]:
        if len(rows.classes) == 2:
            laws = _laws(columns[chosen], labels[chosen])
            design = solve_binary(*laws, ridge=_RIDGE * float(columns.var(axis=0).mean()) / chosen.sum())
            return {
                name: np.full((1, 1), weight, np.float32)
                for name, weight in zip(rows.columns, design.coefficients, strict=True)
            }
        weights = 1 / np.bincount(labels[chosen])[labels[chosen]]
        examples = Examples(columns[chosen], labels[chosen], weights, len(rows.classes))
        return features_of_columns(examples, {name: budgets[name].dims for name in rows.columns}, seed).mixing

    return HeldOutRows(
        rows.classes,
        columns.astype(np.float32),
        labels.astype(np.int16),
        folds.astype(np.int16),
        numbered(roster.recordings(rows.rows[order]), labels, folds, unbroken),
        clusters_of(roster, rows.rows[order]),
        "groups" if roster.group is not None else "runs or episodes",
        mixing(folds >= 0),
        {fold: mixing(folds != fold) for fold in np.unique(folds).tolist()},
    )


def _laws(columns: Matrix, labels: Integers) -> list[RowLaw]:
    return RowLaw.of_samples([columns[labels == label].astype(np.float64) for label in (0, 1)])


def _held_out_exponents(evidence: HeldOutRows, rows: DesignRows) -> Report:
    """For two hypotheses: the exponent that rows would give if they were independent, on held-out rows."""
    if len(evidence.hypotheses) > 2:
        return {}
    sums = np.empty((len(evidence.labels), 1))
    for fold, mixing in evidence.fold_mixing.items():
        sums[evidence.folds == fold] = evidence.columns[evidence.folds == fold] @ np.vstack(
            list(mixing.values())
        )

    alone = {name: solve_binary(*_laws(own, rows.labels)).exponent for name, own in rows.first.items()}
    return {"exponent": solve_binary(*_laws(sums, evidence.labels)).exponent, "single_node_exponents": alone}
