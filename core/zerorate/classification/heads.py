"""The center's rule from features to a class: maximal correlation regression (MCR), or softmax."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, stdtrit

from zerorate.arrays import Array, Integers, Matrix, Vector
from zerorate.classification.h_score import ClassMoments
from zerorate.search import climb

_PENALTIES = tuple(4.0**power for power in range(-10, 1))
_FIRST_PENALTY = 6
_VOTE_PENALTY = 1e-5  # keeps the shares finite when the vote makes no error
_FAINT_PENALTY = 1e-9  # keeps the bias finite for a class that a fold lacks


@dataclass(frozen=True)
class Head:
    """The class with the largest features·weights + bias."""

    weights: Matrix
    bias: Vector

    def scores(self, features: Matrix) -> Matrix:
        return features @ self.weights + self.bias

    def predict(self, features: Matrix) -> Integers:
        return self.scores(features).argmax(axis=1)


@dataclass(frozen=True)
class Examples:
    features: Matrix
    labels: Integers
    weights: Vector
    classes: int

    def where(self, rows: Integers) -> "Examples":
        return Examples(self.features[rows], self.labels[rows], self.weights[rows], self.classes)

    def moments(self) -> ClassMoments:
        return ClassMoments.of_rows(self.features, self.labels, self.weights, self.classes)

    def accuracy(self, scores: Matrix) -> float:
        return float(np.average(scores.argmax(axis=1) == self.labels, weights=self.weights))


def fit_mcr(moments: ClassMoments) -> Head:
    """P(y)·(1 + f·g(y)) with g(y) = Λ⁻¹·E[f | y], equations (8, 9). The design mean centres f."""
    white = moments.regression.whitener()
    weights = white @ (white.T @ moments.shifts.T) * moments.priors
    return Head(weights, moments.priors - moments.mean @ weights)


def fit_softmax(examples: Examples, penalty: float, votes: Array | None = None) -> Head:
    """Minimise the weighted log loss + penalty·‖W‖²/2, where the weights are W + Σ_k a_k·votes[k].

    `votes[k]` reads node k's own class scores from the features. Its share a_k is all but free, so a
    strong penalty leaves a weighted vote, which holds up on new groups better than weights near 0.
    """
    moments, shares = examples.moments(), examples.weights / examples.weights.sum()
    votes = np.zeros((0, len(moments.mean), examples.classes)) if votes is None else votes
    # The search runs in whitened coordinates, where it needs several times fewer steps.
    variances, axes = np.linalg.eigh(moments.covariance)
    stretch = 1 / np.sqrt(np.maximum(variances, 0) + 100 * penalty)
    inputs = np.vstack([((examples.features - moments.mean) @ axes * stretch).T, np.ones(len(shares))])
    totals = ((examples.labels == np.arange(examples.classes)[:, None]) * shares) @ inputs.T
    weighted = (inputs * shares).T
    directions = np.pad(votes.transpose(0, 2, 1) @ axes / stretch, ((0, 0), (0, 0), (0, 1)))
    directions = directions.reshape(len(votes), totals.size)
    lengths = np.linalg.norm(directions, axis=1) + 1e-12
    directions /= lengths[:, None]
    free = np.tile(np.append(penalty * stretch**2, _FAINT_PENALTY), examples.classes)
    penalties = np.concatenate([free, _VOTE_PENALTY / lengths**2])

    def combined(flat: Vector) -> Matrix:
        return (flat[: totals.size] + flat[totals.size :] @ directions).reshape(totals.shape)

    def loss(flat: Vector) -> tuple[float, Vector]:
        parameters = combined(flat)
        scores = parameters @ inputs
        peak = scores.max(axis=0)
        odds = np.exp(np.maximum(scores - peak, -50))
        normaliser = odds.sum(axis=0)
        value = shares @ (peak + np.log(normaliser)) - np.vdot(parameters, totals) + penalties @ flat**2 / 2
        gradient = ((odds / normaliser) @ weighted - totals).ravel()
        return float(value), np.concatenate([gradient, directions @ gradient]) + penalties * flat

    options = {"maxiter": 300, "gtol": 5e-5, "ftol": 1e-9}
    found = combined(minimize(loss, np.zeros(len(penalties)), jac=True, method="L-BFGS-B", options=options).x)
    weights = axes @ (found[:, :-1] * stretch).T
    return Head(weights, found[:, -1] - moments.mean @ weights)


@dataclass(frozen=True)
class Heads:
    """Both heads, fitted to all rows, with their accuracy on rows that they did not see."""

    heads: dict[str, Head]
    accuracies: dict[str, float]
    best: str


# For a fold: every row's features and the votes, as they would be had the fold's labels not shaped them.
Refits = Mapping[int, tuple[Matrix, Array]]
_Fit = Callable[[Examples, Array | None], Head]


def _out_of_fold(
    examples: Examples, folds: Integers, votes: Array | None, refits: Refits, fit: _Fit
) -> Matrix:
    scores = np.empty((len(folds), examples.classes))
    for fold in np.unique(folds).tolist():
        features, own = refits.get(fold, (examples.features, votes))
        head = fit(replace(examples, features=features).where(folds != fold), own)
        scores[folds == fold] = head.scores(features[folds == fold])
    return scores


def _try_penalty(
    examples: Examples, folds: Integers, votes: Array | None, refits: Refits, penalty: float
) -> tuple[float, float, Matrix]:
    scores = _out_of_fold(examples, folds, votes, refits, lambda rest, own: fit_softmax(rest, penalty, own))
    likelihood = log_softmax(scores, axis=1)[np.arange(len(folds)), examples.labels] @ examples.weights
    return float(likelihood), penalty, scores


def held_out_likelihood(examples: Examples, folds: Integers, votes: Array | None, refits: Refits) -> float:
    """At one penalty: a quick way to compare sets of features."""
    return _try_penalty(examples, folds, votes, refits, _PENALTIES[_FIRST_PENALTY - 1])[0]


def choose_penalty(
    examples: Examples, folds: Integers, votes: Array | None, refits: Refits
) -> tuple[float, Matrix]:
    """The softmax penalty with the least log loss over the folds, and its out-of-fold scores."""
    attempt = partial(_try_penalty, examples, folds, votes, refits)
    return climb(attempt, _PENALTIES, _FIRST_PENALTY, lambda tried: tried[0])[1:]


def fit_heads(examples: Examples, folds: Integers, votes: Array | None, refits: Refits) -> Heads:
    """Softmax is chosen unless MCR, which can hide classes, leads significantly across the folds."""
    penalty, softmax = choose_penalty(examples, folds, votes, refits)
    mcr = _out_of_fold(examples, folds, votes, refits, lambda rest, _: fit_mcr(rest.moments()))
    gains = (mcr.argmax(axis=1) == examples.labels) * 1.0 - (softmax.argmax(axis=1) == examples.labels)
    leads = np.array([gains[folds == fold] @ examples.weights[folds == fold] for fold in np.unique(folds)])
    doubt = stdtrit(len(leads) - 1, 0.975) * leads.std(ddof=1) / np.sqrt(len(leads))
    return Heads(
        {"softmax": fit_softmax(examples, penalty, votes), "mcr": fit_mcr(examples.moments())},
        {"softmax": examples.accuracy(softmax), "mcr": examples.accuracy(mcr)},
        "mcr" if leads.mean() > doubt else "softmax",
    )
