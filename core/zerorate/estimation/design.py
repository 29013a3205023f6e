"""The design phase of estimation. Features depend on θ, so they are designed at the center's estimate."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from zerorate.arrays import Vector
from zerorate.errors import InputError
from zerorate.estimation.family import Family
from zerorate.estimation.features import FeatureSet, choose_features
from zerorate.estimation.fitting import Fitter, NotConvergedError
from zerorate.estimation.risk import inverse, require_seen, risk_of
from zerorate.federation.alignment import Selection, align
from zerorate.federation.features import Features, install
from zerorate.federation.means import MeanStream
from zerorate.federation.nodes import Nodes
from zerorate.linalg import one_thread
from zerorate.progress import announce
from zerorate.report import Report
from zerorate.studies.schema import Budget
from zerorate.studies.settings import Settings, bits_of
from zerorate.tables.roster import Roster
from zerorate.tables.spans import Spans

_MOST_PILOTS = 8
# Squared distances, in the information of one row.
_NEAR_ENOUGH = 0.01  # features designed this near the truth lose next to nothing
_SETTLED = 0.25  # a pilot that moves θ no further than this had good features
_AS_GOOD = 10.0  # in χ²: another θ that fits within this is a second answer


@dataclass(frozen=True)
class Estimator:
    """The center's part of a design for estimation. The family comes from the study, since it may be code."""

    features: Features
    chosen: FeatureSet
    parameters: tuple[str, ...]
    center: str | None
    theta: Vector  # at which the features were designed
    bits: dict[str, int]
    report: Report
    task: Literal["estimate"] = "estimate"


@one_thread()
def design_estimator(
    nodes: Nodes, family: Family, roster: Roster, budgets: Mapping[str, Budget], settings: Settings
) -> Estimator:
    """Start from the center's own estimate. Unless that is precise, run pilot rounds until θ settles."""
    roles, started = family.roles, time.perf_counter()
    alignment = align(nodes, roster.ids)
    rows = alignment.common if roster.test is None else _training_rows(roster, alignment.common)
    search = _Search(
        nodes, family, alignment.select(nodes, rows), {k: b.dims for k, b in budgets.items()}, settings.seed
    )
    theta, pilots = search.run()
    family.check(theta)
    announce("Designing the features at the estimate")
    chosen = choose_features(family, theta, search.dims, settings.features, settings.seed)
    require_sent(family, theta, chosen)
    report = {
        "parameters": list(roles.parameters),
        "alignment": alignment.report(),
        "design_theta": theta.tolist(),
        "pilot_rounds": pilots,
        "risk": risk_of(chosen.local(family, theta), roles.weights),
        "solve_seconds": time.perf_counter() - started,
        "notes": list(chosen.notes),
    }
    bits = {name: count for name, count in bits_of(budgets).items() if name != roles.center}
    return Estimator(
        install(nodes, chosen.mixing, chosen.bases),
        chosen,
        roles.parameters,
        roles.center,
        theta,
        bits,
        report,
    )


def require_sent(family: Family, theta: Vector, chosen: FeatureSet) -> None:
    require_seen(
        chosen.local(family, theta), family.roles, "what is sent", "raise --dims, or use other --features"
    )


def _training_rows(roster: Roster, common: Spans) -> Spans:
    assert roster.test is not None
    rows = common.positions()[~roster.test[common.positions()]]
    if not len(rows):
        raise InputError("No row that every node holds is marked for training.")
    return Spans.of(rows)


@dataclass(frozen=True)
class _Search:
    nodes: Nodes
    family: Family
    selection: Selection
    dims: dict[str, int | None]
    seed: int

    def run(self) -> tuple[Vector, int]:
        theta, chosen = self._first_features()
        starts = self.family.starts()
        if (center := self.family.roles.center) is not None:
            own = chosen.of_node(center)
            with suppress(InputError):  # a pilot round follows if the center alone finds nothing usable
                estimate, tangent = self._fitter(own, theta).fit(
                    self._means(chosen, [center]), len(self.selection)
                )
                if np.trace(tangent.local.information @ inverse(tangent.information)) <= _NEAR_ENOUGH * len(
                    self.selection
                ):
                    return estimate, 0
                theta, chosen = estimate, self._features(estimate)
        for pilot in range(1, _MOST_PILOTS + 1):
            announce(f"Pilot round {pilot}")
            try:
                estimate, distance = self._best_fit(chosen, theta, starts if pilot == 1 else [])
            except NotConvergedError as error:
                # Splines made for a distant θ are flat where the rows lie, and still point the way.
                estimate, distance = error.theta, np.inf
                splines = any(basis.kind == "splines" for basis in chosen.bases.values())
                if not splines or np.array_equal(estimate, theta):
                    raise
            if distance <= _SETTLED or self.family.linear:
                return estimate, pilot
            try:
                theta, chosen = estimate, self._features(estimate)
            except InputError:
                raise NotConvergedError(estimate) from None
        raise NotConvergedError(theta)

    def _features(self, theta: Vector) -> FeatureSet:
        chosen = choose_features(self.family, theta, self.dims, None, self.seed)
        require_sent(self.family, theta, chosen)
        return chosen

    def _first_features(self) -> tuple[Vector, FeatureSet]:
        """At a symmetric start such as 0, a parameter may be hidden that is seen everywhere else."""
        theta = self.family.starts()[0]
        try:
            return theta, self._features(theta)
        except InputError as refusal:
            whole = np.diag(self.family.local(theta, self.family.bases(theta)).information)
            nudge = np.random.default_rng(self.seed).uniform(0.2, 0.4, len(theta)) / np.sqrt(
                np.where(whole > 0, whole, 1)
            )
            try:
                return theta + nudge, self._features(theta + nudge)
            except InputError:
                raise refusal from None

    def _fitter(self, chosen: FeatureSet, start: Vector) -> Fitter:
        return Fitter(partial(chosen.local, self.family), start, linear=self.family.linear)

    def _means(self, chosen: FeatureSet, names: list[str]) -> Vector:
        features = install(
            self.nodes, {k: chosen.mixing[k] for k in names}, {k: chosen.bases[k] for k in names}
        )
        (means,) = MeanStream(self.nodes, features, {}, self.selection, np.array([len(self.selection)]))
        return means[0]

    def _best_fit(self, chosen: FeatureSet, theta: Vector, starts: list[Vector]) -> tuple[Vector, float]:
        """The best fit from θ and from the other starts, and how far it lies from θ."""
        means, rows, fits, failures = self._means(chosen, list(chosen.mixing)), len(self.selection), [], []
        for start in [theta, *(start for start in starts if not np.array_equal(start, theta))]:
            try:
                fits.append(self._fitter(chosen, start).fit(means, rows))
            except NotConvergedError as error:
                failures.append(error)
        if not fits:
            raise failures[0]
        misfits = [rows * tangent.misfit(means, tangent.white) for _, tangent in fits]
        best, tangent = fits[int(np.argmin(misfits))]
        for (other, _), misfit in zip(fits, misfits, strict=True):
            apart = rows * (other - best) @ tangent.information @ (other - best)
            if len(starts) > 1 and misfit < min(misfits) + _AS_GOOD and apart > 4 * _AS_GOOD:
                shown = " and ".join(str(np.round(point, 3).tolist()) for point in (best, other))
                raise InputError(
                    f"The means fit both {shown}; add a node, or give a start near the right one."
                )
        return best, float((best - theta) @ tangent.local.information @ (best - theta))
