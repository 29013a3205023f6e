"""One small network for each node, trained together on the risk, as Huang's slides propose."""

from collections.abc import Mapping

import numpy as np

from zerorate.arrays import Vector
from zerorate.estimation.continuous import ContinuousFamily
from zerorate.models.bases import Network
from zerorate.torch_extra import reproducible, torch

_DRAWS = 200_000
_BATCH = 2048
_STEPS = 1500
_WIDTH = 24
_RATE = 0.02
_DAMPING = 1e-4


def train_networks(
    family: ContinuousFamily, theta: Vector, dims: Mapping[str, int], seed: int
) -> dict[str, Network]:
    """Minimise log tr(A·J_z⁻¹) on drawn rows. What travels is the hidden layers, as a basis to be mixed."""
    rows = family.draw(theta, _DRAWS, np.random.default_rng([seed, 8]))
    scores = family.scores(theta, rows)
    deviations = scores.std(axis=0)
    targets = torch.tensor((scores - scores.mean(axis=0)) / deviations, dtype=torch.float32)
    weights = torch.tensor(
        family.roles.weights / deviations**2 / np.mean(family.roles.weights / deviations**2)
    )
    scaling = {name: Network.scaling(values) for name, values in rows.items()}
    inputs = {
        name: torch.tensor(Network.inputs(x, *scaling[name]), dtype=torch.float32) for name, x in rows.items()
    }
    with reproducible(seed):
        layers = {name: _Layers(values.shape[1], dims[name]) for name, values in inputs.items()}
        optimiser = torch.optim.Adam([p for own in layers.values() for p in own.parameters()], _RATE)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS)
        for _ in range(_STEPS):
            batch = torch.randint(_DRAWS, (_BATCH,))
            features = torch.hstack([own(inputs[name][batch]) for name, own in layers.items()])
            optimiser.zero_grad()
            torch.autograd.backward(_risk(features.double(), targets[batch].double(), weights).log())
            optimiser.step()
            schedule.step()
    return {
        name: Network(*scaling[name], _matrix(own.first), _matrix(own.second)) for name, own in layers.items()
    }


class _Layers(torch.nn.Module):
    def __init__(self, variables: int, features: int) -> None:
        super().__init__()
        self.first, self.second = torch.nn.Linear(variables, _WIDTH), torch.nn.Linear(_WIDTH, _WIDTH)
        self.last = torch.nn.Linear(variables + _WIDTH, features, bias=False)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.last(torch.hstack([inputs, self.second(self.first(inputs).tanh()).tanh()]))


def _risk(features: torch.Tensor, scores: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    features = (features - features.mean(dim=0)) / (features.std(dim=0) + 1e-9)
    covariance, cross = features.T @ features / len(features), features.T @ scores / len(features)
    information = cross.T @ torch.linalg.solve(covariance + _DAMPING * torch.eye(len(cross)), cross)
    return torch.linalg.inv(information + _DAMPING * torch.eye(len(weights))).diagonal() @ weights


def _matrix(layer: torch.nn.Linear) -> np.ndarray:
    """The bias, and under it the weights."""
    return torch.vstack([layer.bias, layer.weight.T]).detach().numpy()
