"""Baselines in which each node learns the labels alone, with our own learners, and sends its opinion."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from zerorate.arrays import Matrix
from zerorate.federation.columns import STEPS_IN_A_DEVIATION
from zerorate.federation.folds import make_folds
from zerorate.federation.messages import Propose
from zerorate.learners.catalogue import DEFAULT_LEARNER
from zerorate.learners.targets import probabilities_of
from zerorate.quantise import Quantiser
from zerorate_protocol.codec import encode
from zerorate_simulations.sweep.bench import Bench, sent, size_of
from zerorate_simulations.sweep.grid import BITS
from zerorate_simulations.sweep.points import Options, Pieces, Point

_LEAST_PROBABILITY = 0.005  # as in our own features: one node must not veto a class


@dataclass(frozen=True)
class _Opinion:
    """Probabilities of the classes, or a standardised prediction."""

    held_out: Matrix
    test: Matrix
    seconds: float


def best_node(bench: Bench) -> Pieces:
    """It is charged for the labels that it got itself, and not for the search among the others."""
    return _pieces(bench, _vote_points, best_only=True)


def vote(bench: Bench) -> Pieces:
    return _pieces(bench, _vote_points, best_only=False)


def summed_ratios(bench: Bench) -> Pieces:
    return _pieces(bench, _ratio_points, best_only=False)


def _pieces(bench: Bench, points: Callable[..., Iterator[Point]], *, best_only: bool) -> Pieces:
    for size in bench.batch_sizes:
        options = bench.at_size(size) | {"bits": bench.grid.bits or BITS}
        yield options, partial(points, bench, size, best_only)


@cache
def _opinions(bench: Bench) -> dict[str, _Opinion]:
    """The best node first, by its held-out rows."""
    opinions = {}
    for name, table in bench.nodes.tables.items():
        (training, test), learner = bench.positions(name), bench.study.nodes[name].learner or DEFAULT_LEARNER
        with bench.nodes.counting(designing=True) as cost:
            ensemble, held_out = bench.nodes.fit(
                table, training, bench.targets, bench.folds, learner, bench.seed
            )
        parts = [held_out, ensemble.columns(ensemble.encoder.encode(table, test)[0])]
        first, second = map(probabilities_of, parts) if bench.learning.classes else parts
        opinions[name] = _Opinion(first, second, cost.seconds)
    sign = -1 if bench.learning.classes else 1
    return dict(sorted(opinions.items(), key=lambda item: sign * bench.held_out(item[1].held_out)))


def _vote_points(bench: Bench, size: int, best_only: bool) -> Iterator[Point]:
    opinions = dict(list(_opinions(bench).items())[: 1 if best_only else None])
    classes, decisions = len(bench.learning.classes), bench.decisions(size)
    if classes:
        # Each node sends its own decision. A tie goes to the better node.
        weights = 1 + 1e-3 / 2.0 ** np.arange(len(opinions))
        choices = [decisions.means(_logs(bench, own.test)).argmax(axis=1) for own in opinions.values()]
        held_out = [own.held_out.argmax(axis=1) for own in opinions.values()]
        tallies = [np.tensordot(weights, np.eye(classes)[np.array(own)], 1) for own in (held_out, choices)]
        payload = len(opinions) * (classes - 1).bit_length()
        yield _point(bench, opinions, size, {}, tallies[0], tallies[1], payload, sum(map(size_of, choices)))
    if classes and best_only:
        return
    for bits in bench.grid.bits or BITS:
        yield _summed(bench, opinions, size, bits, lambda values: values, 1 / len(opinions), 0)


def _ratio_points(bench: Bench, size: int, best_only: bool) -> Iterator[Point]:
    opinions = _opinions(bench)
    surplus = (len(opinions) - 1) * bench.log_priors if bench.study.task == "classify" else 0
    for bits in bench.grid.bits or BITS:
        yield _summed(bench, opinions, size, bits, partial(_logs, bench), 1, surplus)


def _logs(bench: Bench, probabilities: Matrix) -> Matrix:
    logs = np.log(np.maximum(probabilities, 0) + _LEAST_PROBABILITY)
    return logs - bench.log_priors if bench.study.task == "test" else logs


def _summed(
    bench: Bench,
    opinions: Mapping[str, _Opinion],
    size: int,
    bits: int,
    form: Callable[[Matrix], Matrix],
    weight: float,
    surplus: Matrix | float,
) -> Point:
    """Each node sends the mean of `form` of its opinion: for two classes, one difference."""
    decisions, classes = bench.decisions(size), len(bench.learning.classes)
    fold = np.array([[-1.0], [1.0]]) if classes == 2 else np.eye(max(classes, 1))
    unfold, held_out, test, total = np.linalg.pinv(fold), [], [], 0
    for own in opinions.values():
        like = form(own.held_out) @ fold
        received, count = sent(decisions.means(form(own.test) @ fold), like, bits)
        held_out.append(Quantiser.fit(like, bits).round(like))
        test.append(received)
        total += count
    sums = [weight * np.sum(parts, axis=0) @ unfold - surplus for parts in (held_out, test)]
    return _point(
        bench, opinions, size, {"bits": bits}, sums[0], sums[1], len(opinions) * len(unfold) * bits, total
    )


def _point(
    bench: Bench,
    opinions: Mapping[str, _Opinion],
    size: int,
    settings: Options,
    held_out: Matrix,
    scores: Matrix,
    payload: int,
    total: int,
) -> Point:
    decisions = bench.decisions(size)
    return Point(
        bench.at_size(size) | settings,
        decisions.score(scores),
        len(opinions) * _label_bytes(bench),
        payload,
        total / decisions.count,
        stated=bench.stated(bench.held_out(held_out)),
        design_seconds=sum(own.seconds for own in opinions.values()),
        design_rounds=1,
        chosen=next(iter(opinions)) if len(opinions) == 1 else "",
    )


@cache
def _label_bytes(bench: Bench) -> int:
    """The message in which a node gets the labels and folds, as ours do."""
    labels, quantiser = bench.targets.labels, None
    if labels is None:
        quantiser = Quantiser.stepping(bench.targets.columns, 1 / STEPS_IN_A_DEVIATION)
        labels = quantiser.encode(bench.targets.columns)[:, 0]
    folds = None if make_folds(bench.learning.roster, bench.learning.rows, bench.seed).by_row else bench.folds
    return len(
        encode(Propose(bytes(8), len(bench.learning.classes), labels, quantiser, folds, 0, 0, "", 0, 0, 0))
    )
