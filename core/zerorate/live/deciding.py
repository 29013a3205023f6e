"""A design's own rule, applied to the means of blocks as they come."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from zerorate.arrays import Integers, Matrix
from zerorate.classification.design import Classifier
from zerorate.codebook import Coder
from zerorate.errors import InputError
from zerorate.estimation.dependence import BLOCKS, FEWEST_BLOCKS
from zerorate.estimation.design import Estimator
from zerorate.estimation.family import Family
from zerorate.estimation.fitting import NotConvergedError
from zerorate.estimation.receiver import Estimation
from zerorate.federation.features import Features
from zerorate.regression.design import Regressor
from zerorate.report import Report
from zerorate.studies.settings import Settings
from zerorate.testing.design import Tester
from zerorate.testing.rules import UNDECIDED, Cusum, Fixed, Types, Watch


@dataclass(frozen=True)
class Decider:
    rows: int  # in a block
    features: Features
    quantisers: Mapping[str, Coder]
    decide: Callable[[Matrix, Integers], Iterable[Report]]  # a line for each block's means and size


def for_rows(design: Classifier | Regressor, settings: Settings) -> Decider:
    """The statistic of a class is its probability."""
    design = design.without(settings.without) if settings.without else design

    def decide(means: Matrix, _: Integers) -> Iterable[Report]:
        if isinstance(design, Regressor):
            return (
                {"decision": value, "statistic": value} for value in design.head.scores(means)[:, 0].tolist()
            )
        choices = design.heads.heads[design.heads.best].predict(means)
        chances = softmax(design.heads.heads["softmax"].scores(means), axis=1)[np.arange(len(means)), choices]
        return _named(design.classes, choices, chances)

    return Decider(1, design.features, design.sample.quantisers(settings.bits), decide)


def for_test(design: Tester, settings: Settings) -> Decider:
    plan = design.plan_for(settings)
    rule = plan.rule
    watch = None if isinstance(rule, Fixed | Types) else Watch(rule)

    def decide(means: Matrix, sizes: Integers) -> Iterable[Report]:
        if isinstance(rule, Fixed | Types):
            lines = _named(design.hypotheses, *rule.decide(means))
            return (
                line | {"short": size < plan.rows} for line, size in zip(lines, sizes.tolist(), strict=True)
            )
        assert watch is not None
        choices, statistics = watch.advance(means, sizes)
        if isinstance(rule, Cusum):
            lines = _named(design.hypotheses, np.maximum(choices, 0), statistics)
            return (
                line | {"alarm": choice != UNDECIDED}
                for line, choice in zip(lines, choices.tolist(), strict=True)
            )
        return _named(design.hypotheses, choices, statistics)

    return Decider(plan.rows, design.features, plan.quantisers, decide)


def for_estimate(design: Estimator, family: Family, settings: Settings) -> Decider:
    """From all rows so far. Neighbouring blocks are merged as they grow many, so memory stays bounded."""
    if settings.rows is None:
        raise InputError("A running estimate needs the rows in a block; give --rows.")
    estimation = Estimation(family, design, settings, np.array([settings.rows]))
    sums, counts, each, filled = (
        np.zeros((0, sum(design.features.dims.values()))),
        np.zeros(0, np.int64),
        1,
        1,
    )

    def estimate(mean: Matrix, size: int) -> Report:
        nonlocal sums, counts, each, filled
        if filled == each:
            if len(counts) == BLOCKS:
                sums, counts, each = sums[::2] + sums[1::2], counts[::2] + counts[1::2], 2 * each
            sums, counts, filled = np.vstack([sums, 0 * mean]), np.append(counts, 0), 0
        sums[-1], counts[-1], filled = sums[-1] + size * mean, counts[-1] + size, filled + 1
        try:
            found = estimation.estimate(sums / counts[:, None], counts, None)
        except NotConvergedError:
            return {"decision": None, "statistic": None, "problem": "the rows so far give no estimate"}
        errors = dict(zip(design.parameters, found.standard_errors.tolist(), strict=True))
        enough = len(counts) >= FEWEST_BLOCKS  # fewer cannot show whether the rows are correlated
        return {
            "decision": dict(zip(design.parameters, found.theta.tolist(), strict=True)),
            "statistic": found.misfit,
            "standard_errors": errors if enough else None,
            "fit_p_value": found.p_value if enough else None,
        }

    def decide(means: Matrix, sizes: Integers) -> Iterable[Report]:
        estimation.require_in_range(means)
        return map(estimate, means, sizes.tolist())

    return Decider(settings.rows, design.features, estimation.quantisers, decide)


def _named(names: tuple[str, ...], choices: Integers, statistics: Matrix) -> Iterable[Report]:
    labels = (*names, None)
    pairs = zip(choices.tolist(), statistics.tolist(), strict=True)
    return ({"decision": labels[choice], "statistic": statistic} for choice, statistic in pairs)
