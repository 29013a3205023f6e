"""Split learning: a network at each node and one at the center, with embeddings up and gradients down."""

import math
from collections.abc import Sequence

import numpy as np

from zerorate.arrays import Matrix
from zerorate.learners.targets import Targets
from zerorate.torch_extra import torch

FLOAT = 32
BATCH = 64

_HIDDEN = 128


def stacked(views: Sequence[Matrix]) -> torch.Tensor:
    """Nodes × rows × columns, padded with zeros, so that all the nodes' networks run as one product."""
    width = max(view.shape[1] for view in views)
    return torch.from_numpy(np.stack([np.pad(view, ((0, 0), (0, width - view.shape[1]))) for view in views]))


class SplitNetwork:
    """`sent` holds what crossed in the last step or prediction, each way, as an array for each node.

    Predictions use a running average of the weights, which costs no traffic and is more accurate.
    """

    def __init__(self, columns: Sequence[int], width: int, outputs: int, bits: int, rate: float) -> None:
        def uniform(fan_in: torch.Tensor, *shape: int) -> torch.nn.Parameter:
            return torch.nn.Parameter((2 * torch.rand(len(columns), *shape) - 1) / fan_in.sqrt())

        first, second = torch.tensor(columns)[:, None, None], torch.tensor(_HIDDEN)
        top = torch.nn.Linear(len(columns) * width, _HIDDEN), torch.nn.Linear(_HIDDEN, outputs)
        self._weights: list[torch.Tensor] = [
            uniform(first, 1, _HIDDEN),
            uniform(first, max(columns), _HIDDEN),
            uniform(second, 1, width),
            uniform(second, _HIDDEN, width),
            *(weights for layer in top for weights in (layer.weight, layer.bias)),
        ]
        self._averaged = [weights.detach().clone() for weights in self._weights]
        self._optimiser = torch.optim.AdamW(self._weights, rate, fused=True)
        self._bits, self._steps = bits, 0
        self.sent: list[Matrix] = []

    def step(self, inputs: torch.Tensor, targets: Targets) -> None:
        self.sent = []
        embeddings = _embed(inputs, *self._weights[:4])
        received = self._up(embeddings.detach()).requires_grad_()
        scores = _decide(received, *self._weights[4:])
        if targets.labels is None:
            loss = torch.nn.functional.mse_loss(scores, torch.from_numpy(targets.columns).float())
        else:
            loss = torch.nn.functional.cross_entropy(scores, torch.from_numpy(targets.labels))
        self._optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        assert received.grad is not None
        embeddings.backward(self._down(received.grad))  # type: ignore[no-untyped-call]
        self._optimiser.step()
        self._steps += 1
        for averaged, weights in zip(self._averaged, self._weights, strict=True):
            averaged.lerp_(weights.detach(), 9 / (self._steps + 8))

    @torch.no_grad()
    def predict(self, inputs: torch.Tensor) -> Matrix:
        """Log-probabilities, or one prediction. Rows are quantised in batches, as in training."""
        self.sent = []
        embeddings = _embed(inputs, *self._averaged[:4])
        parts = torch.split(embeddings, max(BATCH, math.ceil(embeddings.shape[1] / 50)), dim=1)
        scores = _decide(torch.cat([self._up(part) for part in parts], dim=1), *self._averaged[4:])
        self.sent = [np.concatenate(self.sent, axis=1)]
        return (scores.log_softmax(1) if scores.shape[1] > 1 else scores).double().numpy()

    def _up(self, values: torch.Tensor) -> torch.Tensor:
        """To the nearest of the levels that span each node's batch."""
        if self._bits == FLOAT:
            self.sent.append(values.numpy())
            return values
        low = values.amin((1, 2), keepdim=True)
        step = (values.amax((1, 2), keepdim=True) - low).clamp(min=1e-12) / (2**self._bits - 1)
        codes = ((values - low) / step).round()
        self.sent.append(codes.long().numpy())
        return low + codes * step

    def _down(self, values: torch.Tensor) -> torch.Tensor:
        """Rounded at random, so without bias, and with a level at 0, so that small gradients pack well."""
        if self._bits == FLOAT:
            self.sent.append(values.numpy())
            return values
        step = values.abs().amax((1, 2), keepdim=True).clamp(min=1e-20) / (2 ** (self._bits - 1) - 1)
        codes = (values / step + torch.rand_like(values)).floor()
        self.sent.append(codes.long().numpy())
        return codes * step


def _embed(inputs: torch.Tensor, *weights: torch.Tensor) -> torch.Tensor:
    first_bias, first, second_bias, second = weights
    return torch.baddbmm(second_bias, torch.baddbmm(first_bias, inputs, first).relu(), second)


def _decide(received: torch.Tensor, *weights: torch.Tensor) -> torch.Tensor:
    hidden = torch.nn.functional.linear(received.transpose(0, 1).flatten(1), *weights[:2]).relu()
    return torch.nn.functional.linear(hidden, *weights[2:])
