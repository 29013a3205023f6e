"""Plans for rows whose law is known, and independent of each other."""

from dataclasses import dataclass
from functools import cache, partial
from itertools import permutations
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy.special import ndtri

from zerorate.arrays import Vector, blocks_of
from zerorate.errors import InputError
from zerorate.models.model import Model
from zerorate.models.quadratic import QuadraticLaw
from zerorate.models.rows import RowLaw
from zerorate.quantise import Quantiser, fit_each, round_each
from zerorate.report import Report
from zerorate.studies.settings import Settings
from zerorate.testing.margins import Margins
from zerorate.testing.pairs import ModelFeatures, Pairs, lean_to_null
from zerorate.testing.plan import Plan, target_errors, target_false_alarm, watching_rule
from zerorate.testing.rates import (
    Rate,
    Rounding,
    boundary_tilts,
    error_rate,
    false_alarm_shift,
    fewest_rows,
)
from zerorate.testing.rules import Cusum, Fixed, Types
from zerorate.testing.ville import balanced, evidence_scale, received_means

_DRAWS_FOR_A_QUANTISER = 2000
_ROWS_WHEN_NONE_SUFFICE = 100


@dataclass(frozen=True)
class KnownLaws:
    """The law of the stacked features under each hypothesis."""

    hypotheses: tuple[str, ...]
    priors: Vector
    dims: dict[str, int]
    laws: tuple[Annotated[RowLaw | QuadraticLaw, Field(discriminator="kind")], ...]
    pairs: Pairs
    kind: Literal["model"] = "model"

    @classmethod
    def of(cls, model: Model, features: ModelFeatures) -> "KnownLaws":
        laws: Any = tuple(features.laws)
        dims = {name: matrix.shape[1] for name, matrix in features.mixing.items()}
        return cls(model.hypotheses, model.priors, dims, laws, features.pairs)

    def plan(self, settings: Settings, bits: dict[str, int]) -> Plan:
        planner = _Planner(self, settings, bits)
        return planner.watching() if settings.rule in ("sequential", "cusum") else planner.fixed()


class _Planner:
    def __init__(self, known: KnownLaws, settings: Settings, bits: dict[str, int]) -> None:
        self._known, self._settings, self._bits = known, settings, bits
        self._laws, self._pairs, self._blocks = known.laws, known.pairs, blocks_of(known.dims)
        self._targets = target_errors(settings, len(known.laws))
        self._at = cache(self._batch_test)

    def fixed(self) -> Plan:
        settings, report = self._settings, dict[str, Any](notes=[])
        rows = settings.rows
        if rows is None or settings.error is not None:
            needed = self._rows_needed()
            report |= {"target_errors": self._targets, "rows_needed": needed}
            if needed is None:
                report["notes"].append("No batch size reaches the target error with what the nodes send.")
            rows = rows or needed or _ROWS_WHEN_NONE_SUFFICE
        margins, quantisers, rates = self._at(rows)
        rule = self._types() or Fixed(margins)
        if isinstance(rule, Types):
            quantisers = {name: Quantiser.counting(dims, rows) for name, dims in self._known.dims.items()}
            rates = self._rates(margins, rows, None, rule)
        elif margins is self._pairs.margins and not quantisers:
            report["error_bounds"] = self._pairs.error_bounds(rows)
        report |= {
            "stated_errors": [rate.value for rate in rates],
            "stated_error_intervals": [list(rate.interval) for rate in rates],
            "stated_by": "exact calculation" if all(rate.exact for rate in rates) else "importance sampling",
        }
        return Plan(rows, rule, quantisers, report)

    def watching(self) -> Plan:
        settings, margins, rows = self._settings, self._pairs.margins, self._settings.rows or 1
        quantisers = self._quantisers(margins, rows)
        rounding, generator = self._rounding(quantisers), self._generator(3)
        means = [received_means(law, rows, rounding, generator) for law in self._laws]
        margins = margins if rounding is None else balanced(margins, means)
        scales, drifts = np.zeros(margins.offsets.shape), np.full(margins.offsets.shape, np.inf)
        for i, j in permutations(range(margins.count), 2):
            if settings.rule == "sequential" or j == 0:
                margin = margins.weights[:, i, j], float(margins.offsets[i, j])
                scales[i, j] = evidence_scale(self._laws[j], *margin, rows, rounding, generator)
                drifts[i, j] = scales[i, j] * margins.of_pair(i, j, means[i])
        if drifts.min() <= 0:
            first, second = (
                self._known.hypotheses[index] for index in divmod(int(drifts.argmin()), margins.count)
            )
            advice = "; use more --bits" if quantisers and self._pairs.exponent else ""
            raise InputError(
                f"What the nodes send holds no evidence for {first!r} against {second!r}, "
                f"so --rule {settings.rule} would never stop{advice}."
            )
        rule = watching_rule(margins, scales, settings)
        report: Report = {"evidence_scales": scales.tolist(), "stated_by": "Ville's inequality"}
        if isinstance(rule, Cusum):
            report["stated_false_alarm_rate"] = target_false_alarm(settings)
        else:
            report["stated_errors"] = self._targets
        # Wald's approximation, with one unit of evidence and one block for the overshoot.
        waits = ((rule.threshold if isinstance(rule, Cusum) else rule.thresholds) + 1) / drifts
        return Plan(rows, rule, quantisers, report | {"expected_rows": (waits.max(axis=1) + rows).tolist()})

    def _generator(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self._settings.seed, *stream])

    def _types(self) -> Types | None:
        if self._settings.rule != "types":
            return None
        return Types(tuple(law for law in self._laws if isinstance(law, RowLaw)))

    def _rows_needed(self) -> int | None:
        if not (exponent := self._pairs.exponent):
            return None
        guess = (ndtri(self._targets[0]) + ndtri(self._targets[1])) ** 2 / (8 * exponent)
        return fewest_rows(lambda rows: self._at(rows)[2], self._targets, guess)

    def _batch_test(self, rows: int) -> tuple[Margins, dict[str, Quantiser], list[Rate]]:
        """The margins, moved for priors or a false-alarm rate, with their quantisers and errors."""
        margins, priors = self._pairs.margins, self._known.priors
        if np.ptp(priors) > 0 and self._settings.false_alarm is None:
            odds = np.log(priors[:, None] / np.where(self._pairs.deviations > 0, self._pairs.deviations, 1.0))
            margins = margins.shifted(odds / rows)
        for j, law in enumerate(self._laws[1:], start=1):
            balance = self._pairs.exponents[0, j], self._pairs.shares[j]
            if leaning := lean_to_null(
                (self._laws[0], law), *balance, self._settings.model_copy(update={"rows": rows})
            ):
                margins = margins.with_pair(j, 0, leaning.coefficients, leaning.offset)
        quantisers = self._quantisers(margins, rows)
        rounding = self._rounding(quantisers)
        if (false_alarm := self._settings.false_alarm) is not None:
            shift = false_alarm_shift(self._laws[0], margins, rows, false_alarm, self._generator(0), rounding)
            margins = margins.favouring_null(shift)
        return margins, quantisers, self._rates(margins, rows, rounding, None)

    def _rates(
        self, margins: Margins, rows: int, rounding: Rounding | None, types: Types | None
    ) -> list[Rate]:
        return [
            error_rate(law, truth, margins, rows, self._generator(1, truth), rounding, types)
            for truth, law in enumerate(self._laws)
        ]

    def _quantisers(self, margins: Margins, rows: int) -> dict[str, Quantiser]:
        """Fitted to typical batches and to batches on the boundary, where errors are made."""
        if not self._bits:
            return {}
        generator, means = self._generator(2), []
        for truth, law in enumerate(self._laws):
            tilts = [np.zeros(law.width), *boundary_tilts(law, margins, truth)[:1]]
            means += [law.draw_means(tilt, rows, _DRAWS_FOR_A_QUANTISER, generator) for tilt in tilts]
        return fit_each(np.vstack(means), self._blocks, self._bits)

    def _rounding(self, quantisers: dict[str, Quantiser]) -> Rounding | None:
        return partial(round_each, blocks=self._blocks, quantisers=quantisers) if quantisers else None
