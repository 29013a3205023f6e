"""A model's error exponents: with the designed features, pooled, and node by node."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from zerorate.models.law import moments_of
from zerorate.models.model import Model
from zerorate.report import Report
from zerorate.testing.binary import BinaryDesign, Case, solve_binary
from zerorate.testing.divergence import rate, rate_above
from zerorate.testing.pairs import ModelFeatures, solve_pairs

_CASES: dict[Case, str] = {
    "equal_marginals": "Every node's mean has the same expectation under both hypotheses, "
    "so the exponent is 0.",
    "unbounded": "Some outcomes all but rule out one hypothesis, so the optimal features are huge or "
    "infinite there; the finite ones that are used come as close as rounding allows.",
    "one_sided": "Some outcomes occur under one hypothesis only, and the best test is to wait for one; "
    "the features are kept finite.",
    "separable": "The hypotheses can be told apart from one row without error, so the exponent is infinite.",
}


def exponents_of(model: Model, features: ModelFeatures) -> Report:
    """Among more than two hypotheses, an exponent is that of the hardest pair."""
    pairs = features.pairs
    report: Report = {
        "exponent": pairs.exponent if features.optimum is None else features.optimum.exponent,
        "pooled_exponent": _pooled(model, None),
        "single_node_exponents": {name: exponent_of_nodes(model, [name]) for name in model.nodes},
    }
    if report["pooled_exponent"] is None:
        del report["pooled_exponent"]
    if features.optimum is not None:
        return report | _certificate(features.optimum, report.get("pooled_exponent"))
    closest = min(combinations(range(len(model.hypotheses)), 2), key=lambda pair: pairs.exponents[pair])
    first, second = (model.hypotheses[index] for index in closest)
    alike = (
        f"The nodes' means have the same expectation under {first!r} and {second!r}, so the exponent is 0."
    )
    return report | {
        "pairwise_exponents": pairs.exponents.tolist(),
        "weighted_exponent": float(model.priors @ pairs.exponents @ model.priors),
        "hardest_pair": [first, second],
        "notes": [] if pairs.exponent else [alike],
    }


def exponent_of_nodes(model: Model, nodes: Sequence[str]) -> float:
    """The best exponent from these nodes' means alone, under no budget."""
    known = _pooled(model, nodes[0]) if len(nodes) == 1 else None
    return solve_pairs(*model.laws_of(nodes), model.ridge).exponent if known is None else known


def miss_exponent(model: Model) -> float:
    """At a fixed false-alarm rate: min D(Q‖P1) over Q with the marginals of P0."""
    return rate(model.laws[1], moments_of(model.laws[0]).mean)[0]


def summed_ratios_exponent(model: Model) -> float:
    """The exponent of deciding by the sign of the sum of each node's own log-likelihood ratio."""
    ratios = [solve_binary(*model.laws_of([name])[0]) for name in model.nodes]
    if any(ratio.case == "separable" for ratio in ratios):
        return math.inf
    direction, offset = np.concatenate([r.coefficients for r in ratios]), sum(r.offset for r in ratios)
    null, alternative = model.laws
    return min(rate_above(null, direction, -offset)[0], rate_above(alternative, -direction, offset)[0])


def _pooled(model: Model, node: str | None) -> float | None:
    exponents = [model.pooled_exponent(*pair, node) for pair in combinations(range(len(model.hypotheses)), 2)]
    return min((exponent for exponent in exponents if exponent is not None), default=None)


def _certificate(optimum: BinaryDesign, pooled: float | None) -> Report:
    notes = [_CASES[optimum.case]] if optimum.case in _CASES else []
    if optimum.case == "equal_marginals" and pooled == 0:
        notes = ["The two hypotheses are identical, so no test can tell them apart."]
    if pooled == math.inf and optimum.exponent < math.inf:
        notes.append("No whole row can occur under both hypotheses, so the pooled exponent is infinite.")
    certificate = {
        "s": optimum.s,
        "marginal_gap": optimum.marginal_gap,
        "divergences": list(optimum.divergences),
    }
    return {"case": optimum.case, "certificate": certificate, "notes": notes}
