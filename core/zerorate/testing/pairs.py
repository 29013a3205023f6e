"""Optimal features for a model's hypotheses, and the best comparison of each pair on them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.linalg import block_diag
from scipy.special import ndtri

from zerorate.arrays import Matrix, Vector
from zerorate.capacity import MOST_HYPOTHESES, require_within
from zerorate.classification.h_score import ClassMoments, maximise_h_score
from zerorate.errors import InputError
from zerorate.models.law import Law
from zerorate.models.model import Model
from zerorate.models.table import TableModel
from zerorate.studies.schema import Budget
from zerorate.studies.settings import Settings
from zerorate.testing.binary import EDGE, BinaryDesign, solve_binary
from zerorate.testing.margins import Margins

_TIE = 1e-8  # a margin within this many deviations of 0 is a tie, and goes to the earlier hypothesis


@dataclass(frozen=True)
class Pairs:
    """Entry [i, j] is about hypotheses i and j."""

    margins: Margins
    exponents: Matrix
    deviations: Matrix  # of the margin, under hypothesis i tilted to its boundary with j
    shares: Vector  # the s of H0 against each hypothesis

    @classmethod
    def of(cls, designs: Mapping[tuple[int, int], BinaryDesign], count: int) -> "Pairs":
        width = len(designs[0, 1].coefficients)
        weights, offsets, exponents, deviations = (
            np.zeros((width, count, count)),
            *np.zeros((3, count, count)),
        )
        for (i, j), design in designs.items():
            weights[:, j, i] = design.coefficients
            offsets[j, i] = design.offset - min(_TIE * max(design.deviations), 1e-4 * design.exponent)
            exponents[i, j] = exponents[j, i] = design.exponent
            deviations[i, j], deviations[j, i] = design.deviations
        shares = np.array([0.5, *(designs[0, j].s for j in range(1, count))])
        margins = Margins(weights - weights.swapaxes(1, 2), offsets - offsets.T)
        return cls(margins, exponents, deviations, shares)

    @property
    def exponent(self) -> float:
        """That of the hardest pair."""
        return float(self.exponents[np.triu_indices_from(self.exponents, 1)].min())

    def error_bounds(self, rows: int) -> list[float]:
        terms = np.exp(-rows * self.exponents) * (1 - np.eye(len(self.exponents)))
        return np.minimum(terms.sum(axis=1), 1).tolist()


@dataclass(frozen=True)
class ModelFeatures:
    mixing: dict[str, Matrix]
    laws: list[Law]  # of the stacked features
    pairs: Pairs
    optimum: BinaryDesign | None  # for two hypotheses, over all the model's columns


def solve_pair(
    laws: Sequence[Law], held_out: Sequence[Law], first: int, second: int, ridge: float
) -> BinaryDesign:
    """The best comparison. If the laws are draws, its scale, offset and exponent come from other draws."""
    design = solve_binary(laws[first], laws[second], ridge=ridge)
    if held_out is laws:
        return design
    direction = design.coefficients[:, None]
    measured = solve_binary(held_out[first].project(direction), held_out[second].project(direction))
    return replace(measured, coefficients=direction @ measured.coefficients)


def solve_pairs(laws: Sequence[Law], held_out: Sequence[Law], ridge: float = 0.0) -> Pairs:
    pairs = combinations(range(len(laws)), 2)
    return Pairs.of({pair: solve_pair(laws, held_out, *pair, ridge) for pair in pairs}, len(laws))


def require_few_hypotheses(count: int) -> None:
    require_within(count, MOST_HYPOTHESES, "The test has {} hypotheses", "merge some, or classify")


def design_features(model: Model, budgets: Mapping[str, Budget], settings: Settings) -> ModelFeatures:
    """Two hypotheses need one number for each node. More take the features of greatest H-score."""
    require_few_hypotheses(len(model.hypotheses))
    optimum = solve_pair(model.laws, model.held_out_laws, 0, 1, model.ridge) if len(model.laws) == 2 else None
    known = None
    if settings.rule == "types":
        mixing = _counts(model)
    elif optimum is None:
        dims = {name: budget.dims for name, budget in budgets.items()}
        moments = ClassMoments.of_laws(model.laws, model.priors)
        mixing = maximise_h_score(moments, model.blocks, dims, settings.seed).mixing
    elif leaning := lean_to_null(model.laws, optimum.exponent, optimum.s, settings, model.ridge):
        mixing = _terms(model, leaning)
    else:
        mixing = _terms(model, optimum)
        known = Pairs.of({(0, 1): replace(optimum, coefficients=np.ones(len(mixing)), offset=0.0)}, 2)
    stacked = block_diag(*mixing.values())
    laws = [law.project(stacked) for law in model.held_out_laws]
    fitting = laws if model.held_out_laws is model.laws else [law.project(stacked) for law in model.laws]
    return ModelFeatures(mixing, laws, known or solve_pairs(fitting, laws), optimum)


def _terms(model: Model, design: BinaryDesign) -> dict[str, Matrix]:
    """Split h into one feature for each node, sharing its constant among them."""
    share = design.offset / len(model.nodes)
    return {
        name: (design.coefficients[model.blocks[name]] + share * basis.constant)[:, None]
        for name, basis in model.bases.items()
    }


def _counts(model: Model) -> dict[str, Matrix]:
    if not isinstance(model, TableModel):
        raise InputError("--rule types counts symbols, so it needs a model that is a table.")
    return {name: basis.counts for name, basis in model.bases.items()}


def lean_to_null(
    laws: Sequence[Law], exponent: float, s: float, settings: Settings, ridge: float = 0.0
) -> BinaryDesign | None:
    """The best comparison of two laws if the false-alarm rate is fixed, given the balanced one's s.

    Its boundary lies where that rate puts the threshold. As the batch grows, its s tends to 0 and its
    features tend to those of the best miss exponent.
    """
    if settings.false_alarm is None or settings.rule not in (None, "fixed") or not 0 < exponent < math.inf:
        return None
    deviations = -ndtri(settings.false_alarm)
    if settings.rows is None:
        share = deviations / (deviations - ndtri(settings.error or settings.false_alarm))
    else:
        share = deviations / math.sqrt(8 * settings.rows * exponent)
    s = float(np.clip(2 * s * share, 10 * EDGE, (1 + s) / 2))
    return solve_binary(*laws, ridge=ridge, s_range=(s, s))
