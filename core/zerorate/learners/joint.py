"""One network for each node, all trained together on the H-score or on the exponent of their sum."""

import math
from collections.abc import Mapping

import numpy as np

from zerorate.arrays import Integers, Matrix, blocks_of
from zerorate.errors import InputError
from zerorate.learners.blend import Blend
from zerorate.learners.encoding import Encoder
from zerorate.learners.ensemble import Ensemble
from zerorate.learners.networks import DEVICE, outputs_of, perceptron, stored, train
from zerorate.learners.problem import Problem
from zerorate.learners.targets import Targets
from zerorate.tables.table import Table
from zerorate.torch_extra import reproducible, torch

_BATCH = 512
_DAMPING = 1e-3


def fit_jointly(
    views: Mapping[str, tuple[Table, Integers]],
    dims: Mapping[str, int | None],
    targets: Targets,
    folds: Integers,
    on_exponent: bool,
    seed: int,
) -> dict[str, tuple[Ensemble, Matrix]]:
    """Each node's ensemble and out-of-fold columns: its part of the fit to the targets, as in any design."""
    width = targets.columns.shape[1]
    if on_exponent and (targets.labels is None or width > 1):
        raise InputError(
            "The exponent compares two classes; for more, or for numbers, use the learner joint."
        )
    encoders = {name: Encoder.fit(*view) for name, view in views.items()}
    if empty := [name for name, encoder in encoders.items() if not encoder.columns]:
        raise InputError(f"Node {empty[0]!r} has no usable column to train a network on.")
    inputs = {name: encoders[name].encode(*view)[0] for name, view in views.items()}
    sizes = {name: min(dims[name] or width, max(width - 1, 1)) for name in views}
    tensors = {name: torch.tensor(values, device=DEVICE) for name, values in inputs.items()}
    wanted = torch.tensor(targets.columns, dtype=torch.float32, device=DEVICE)

    def fit(rows: Integers) -> dict[str, torch.nn.Module]:
        with reproducible(seed):
            networks = {name: perceptron(inputs[name].shape[1:], sizes[name]).to(DEVICE) for name in views}
            balance = torch.zeros((), device=DEVICE, requires_grad=True)

            def features(batch: torch.Tensor) -> torch.Tensor:
                return torch.hstack([network(tensors[name][batch]) for name, network in networks.items()])

            def loss(batch: torch.Tensor) -> torch.Tensor:
                if on_exponent:
                    return -_exponent(features(batch).sum(dim=1), wanted[batch, 0] > 0, balance.sigmoid())
                return -_explained(features(batch), wanted[batch])[0]

            train([balance, *(p for own in networks.values() for p in own.parameters())], rows, loss, _BATCH)  # type: ignore[list-item]
            with torch.no_grad():
                sample = torch.tensor(rows[:: len(rows) // 20_000 + 1], device=DEVICE)
                for network in networks.values():
                    network.eval()
                found = features(sample)
                weights = (
                    torch.ones_like(found[:1].T) if on_exponent else _explained(found, wanted[sample])[1]
                )
                for name, block in blocks_of(sizes).items():
                    _fold_in(networks[name], found[:, block].mean(dim=0), weights[block])
        return networks

    out_of_fold = {name: np.zeros(targets.columns.shape) for name in views}
    for rest, own in Problem(targets.columns, targets, folds, seed).splits():
        for name, network in fit(rest).items():
            out_of_fold[name][own] = outputs_of(network, inputs[name][own], inputs[name].shape[1:])
    whole, unchanged = fit(np.arange(len(folds))), Blend(np.ones((1, width)), np.zeros(width))
    modules = {name: stored(network, "mlp", inputs[name].shape[1:], width) for name, network in whole.items()}
    return {
        name: (Ensemble(encoders[name], (modules[name],), unchanged, False), out_of_fold[name])
        for name in views
    }


def _explained(features: torch.Tensor, targets: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """½·tr(Λ⁻¹·Cov(E[f | Y])), and the least-squares weights from the features to the targets."""
    features = features - features.mean(dim=0)
    covariance, cross = features.T @ features / len(features), features.T @ targets / len(features)
    weights = torch.linalg.solve(covariance + _DAMPING * torch.eye(len(cross), device=DEVICE), cross)
    return ((cross * weights).sum(dim=0) / (targets**2).mean(dim=0).clamp(min=1e-6)).sum() / 2, weights


def _exponent(sums: torch.Tensor, second: torch.Tensor, s: torch.Tensor) -> torch.Tensor:
    """−(1−s)·log E_0[exp(s·h)] − s·log E_1[exp(−(1−s)·h)], each with one row's weight of the other."""

    def cumulant(values: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
        logs = torch.where(own, 0.0, -math.log(len(own)))
        return torch.logsumexp(values + logs, 0) - torch.logsumexp(logs, 0)

    return -(1 - s) * cumulant(s * sums, ~second) - s * cumulant(-(1 - s) * sums, second)


def _fold_in(network: torch.nn.Module, mean: torch.Tensor, weights: torch.Tensor) -> None:
    """Make the last layer give (features − mean)·weights, which means the same in every fold."""
    assert isinstance(network, torch.nn.Sequential)
    last = network[-1]
    assert isinstance(last, torch.nn.Linear)
    last.weight, last.bias = (
        torch.nn.Parameter(weights.T @ last.weight),
        torch.nn.Parameter((last.bias - mean) @ weights),
    )
