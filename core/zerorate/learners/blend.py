"""A weighted sum of several sets of out-of-fold scores: a node's learners, or the center's nodes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from zerorate.arrays import Array, Integers, Matrix, Vector
from zerorate.federation.folds import GAP
from zerorate.learners.targets import Targets

_MOST_VALUES = 150_000  # rows × columns that the shares are fitted to
_POOLING = 3.0  # in rows: how hard a member's shares for the columns are drawn toward their mean
_RIDGE, _SIGNED_RIDGE = 0.02, 0.5  # in rows: they keep the shares finite when no row is wrong


@dataclass(frozen=True)
class Blend:
    shares: Matrix  # a row for each member, and a share for each of its columns
    bias: Vector

    def scores(self, members: Sequence[Matrix] | Array) -> Matrix:
        return np.einsum("mc,mrc->rc", self.shares, np.asarray(members)) + self.bias


@dataclass(frozen=True)
class CrossFitted:
    """A blend, and each row's part of it from shares fitted without the row's fold."""

    blend: Blend
    terms: Array  # for each member, its columns times their shares
    scores: Matrix


def cross_fit_blend(
    members: Sequence[Matrix],
    targets: Targets,
    folds: Integers,
    *,
    signed: bool,
    weights: Vector | None = None,
) -> CrossFitted:
    """With a share for each class, a blend would otherwise flatter the held-out figures of a few subjects."""
    terms, biases = np.array(members), np.zeros(targets.columns.shape)
    means = terms.mean(axis=1)

    def fit(rows: Integers) -> Blend:
        own = None if weights is None else weights[rows]
        return fit_blend(
            [member[rows] for member in members], targets.where(rows), signed=signed, weights=own
        )

    blend = fit(np.flatnonzero(folds != GAP))
    for fold in np.unique(folds[folds != GAP]):
        without = fit(np.flatnonzero((folds != fold) & (folds != GAP)))
        # A member's mean stays what the whole blend makes it, so that its terms do not step between folds.
        step = (blend.shares - without.shares) * means
        terms[:, folds == fold] = terms[:, folds == fold] * without.shares[:, None] + step[:, None]
        biases[folds == fold] = without.bias - step.sum(axis=0)
    return CrossFitted(blend, terms, terms.sum(axis=0) + biases)


def fit_blend(
    members: Sequence[Matrix], targets: Targets, *, signed: bool, weights: Vector | None = None
) -> Blend:
    """Shares are negative only if `signed`: a difference of two fits could expose what each fold left out."""
    count, width = targets.columns.shape
    rows = np.random.default_rng(0).permutation(count)[: max(_MOST_VALUES // width, 5000)]
    stacked, targets = np.array([member[rows] for member in members]), targets.where(rows)
    weights = np.full(len(rows), 1 / len(rows)) if weights is None else weights[rows] / weights[rows].sum()
    means = stacked.mean(axis=1)
    stacked -= means[:, None]
    deviations = stacked.std(axis=(1, 2))
    if signed:  # a member that hardly varies must not be blown up
        deviations = np.maximum(deviations, deviations.max() / 3)
    ridge, scales = _SIGNED_RIDGE if signed else _RIDGE, 1 / np.where(deviations > 1e-9, deviations, np.inf)
    stacked = np.ascontiguousarray((stacked * scales[:, None, None]).transpose(2, 0, 1))

    def loss(flat: Vector) -> tuple[float, Vector]:
        shares = flat[:-width].reshape(width, -1)
        losses, residuals = targets.losses((shares[:, None] @ stacked)[:, 0].T + flat[-width:])
        pull = (_POOLING * (shares - shares.mean(axis=0)) + ridge * shares / width) / len(rows)
        residuals *= weights[:, None]
        gradient = pull - (stacked @ residuals.T[:, :, None])[:, :, 0]
        return float(weights @ losses + np.vdot(pull, shares) / 2), np.append(
            gradient, -residuals.sum(axis=0)
        )

    size = len(members) * width
    bounds = [(None if signed else 0, None)] * size + [(None, None)] * width
    options = {"maxiter": 150, "ftol": 1e-6, "gtol": 1e-6}
    found = minimize(
        loss, np.zeros(size + width), jac=True, method="L-BFGS-B", bounds=bounds, options=options
    ).x
    shares = found[:size].reshape(width, -1).T * scales[:, None]
    return Blend(shares, found[size:] - (shares * means).sum(axis=0))
