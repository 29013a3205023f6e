"""PyTorch networks as learners: a perceptron, convolutions for images and signals, or the operator's own."""

import copy
import math
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from zerorate.arrays import Integers, Matrix, chunks
from zerorate.errors import InputError
from zerorate.learners import registry
from zerorate.learners.module import Module
from zerorate.learners.problem import Problem
from zerorate.torch_extra import reproducible, torch

nn = torch.nn

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")

_BATCH = 128
_EPOCHS = 12
_FEWEST_STEPS, _MOST_STEPS = 300, 3000
_ROWS_AT_A_TIME = 2048


def perceptron(shape: tuple[int, ...], outputs: int) -> torch.nn.Module:
    hidden = [nn.Linear(math.prod(shape), 128), nn.GELU(), nn.Dropout(0.1), nn.Linear(128, 64), nn.GELU()]
    return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(64, outputs))


def _convolutions(axes: int, shape: tuple[int, ...], outputs: int) -> torch.nn.Module:
    """Images keep a coarse map of where things are. Signals are averaged over time."""
    if len(shape) not in (axes, axes + 1) or min(shape[-axes:]) < 4:
        wanted = (
            "[height, width] or [channels, height, width]" if axes == 2 else "[steps] or [channels, steps]"
        )
        raise InputError(
            f"This learner needs shape = {wanted}, at least 4 long, and rows have shape {list(shape)}."
        )
    channels, cells = (
        math.prod(shape[:-axes]),
        [min(size // 2, 7) for size in shape[-axes:]] if axes == 2 else [1],
    )
    kinds = [
        (nn.Conv1d, nn.BatchNorm1d, nn.MaxPool1d, nn.AdaptiveAvgPool1d),
        (nn.Conv2d, nn.BatchNorm2d, nn.MaxPool2d, nn.AdaptiveAvgPool2d),
    ]
    convolve, normalise, pool, average = kinds[axes - 1]
    size = 3 if axes == 2 else 7
    layers = [nn.Flatten(), nn.Unflatten(1, (channels, *shape[-axes:])), normalise(channels)]
    layers += [convolve(channels, 16, size, padding="same"), normalise(16), nn.ReLU(), pool(2)]
    layers += [convolve(16, 32, size, padding="same"), normalise(32), nn.ReLU(), average(tuple(cells))]
    return nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.2), nn.Linear(32 * math.prod(cells), outputs))


_BUILT_IN: dict[str, registry.Factory] = {
    "mlp": perceptron,
    "cnn": partial(_convolutions, 2),
    "cnn1d": partial(_convolutions, 1),
}


def _build(architecture: str, shape: tuple[int, ...], outputs: int) -> torch.nn.Module:
    build = _BUILT_IN.get(architecture) or partial(registry.build, architecture)
    return copy.deepcopy(build(shape, outputs)).to(
        DEVICE
    )  # a factory may hand out one module again and again


def train(
    parameters: Iterable[torch.nn.Parameter],
    rows: Integers,
    loss: Callable[[torch.Tensor], torch.Tensor],
    batch: int = _BATCH,
) -> None:
    """AdamW on batches of `rows`, for a number of steps that depends on nothing but their count."""
    steps = int(np.clip(_EPOCHS * len(rows) // batch, _FEWEST_STEPS, _MOST_STEPS))
    optimiser, pool = torch.optim.AdamW(parameters, weight_decay=0.05), torch.tensor(rows)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.005, total_steps=steps)
    for _ in range(steps):
        optimiser.zero_grad()
        torch.autograd.backward(loss(pool[torch.randint(len(pool), (batch,))].to(DEVICE)))
        optimiser.step()
        schedule.step()


def fit_network(architecture: str, problem: Problem) -> tuple[Module, Matrix]:
    shape, outputs = problem.shape or problem.inputs.shape[1:], problem.targets.columns.shape[1]
    inputs = torch.tensor(problem.inputs, device=DEVICE).reshape(-1, *shape)
    targets = torch.tensor(problem.targets.columns, dtype=torch.float32, device=DEVICE)
    for_classes = nn.BCEWithLogitsLoss() if outputs == 1 else nn.CrossEntropyLoss()
    loss = nn.MSELoss() if problem.targets.labels is None else for_classes

    def fit(rows: Integers) -> torch.nn.Module:
        with reproducible(problem.seed):
            network = _build(architecture, shape, outputs)
            train(network.parameters(), rows, lambda batch: loss(network(inputs[batch]), targets[batch]))
        return network.eval()

    network, out_of_fold = problem.cross_fit(fit, partial(outputs_of, shape=shape))
    return stored(network, architecture, shape, outputs), out_of_fold


def stored(network: torch.nn.Module, architecture: str, shape: tuple[int, ...], outputs: int) -> Module:
    return Module(
        architecture,
        shape,
        outputs,
        {key: value.cpu().numpy() for key, value in network.state_dict().items()},
    )


def restore(module: Module) -> torch.nn.Module:
    with reproducible(0):
        network = _build(module.architecture, module.shape, module.outputs)
    own = network.state_dict()
    if any(key not in module.state or module.state[key].size != value.numel() for key, value in own.items()):
        raise InputError(
            f"The learner {module.architecture!r} is no longer the network that was designed with."
        )
    network.load_state_dict(
        {key: torch.tensor(module.state[key]).reshape(value.shape) for key, value in own.items()}
    )
    return network.eval()


def outputs_of(network: torch.nn.Module, inputs: Matrix, shape: tuple[int, ...]) -> Matrix:
    with reproducible(0), torch.no_grad():
        parts = [torch.tensor(inputs[chunk], device=DEVICE) for chunk in chunks(len(inputs), _ROWS_AT_A_TIME)]
        return torch.vstack([network(part.reshape(-1, *shape)) for part in parts]).double().cpu().numpy()
