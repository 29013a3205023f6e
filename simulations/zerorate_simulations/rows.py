"""Drawing a model's rows, which the center may not do."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from zerorate.arrays import Array, chunks
from zerorate.capacity import MOST_DRAWN_VALUES, require_within
from zerorate.estimation.catalogue import build_family
from zerorate.models.catalogue import build_model
from zerorate.studies.schema import EstimationStudy, Study
from zerorate_simulations.federation import drawn_file

_ROWS_AT_A_TIME = 1 << 19


def draw_rows(study: Study, streams: Sequence[int], seed: int, scratch: Path, pilot: bool) -> None:
    """Give each node a file of its own part."""
    for node, frame in drawn_frames(study, streams, seed, pilot).items():
        frame.write_ipc(drawn_file(scratch, node))


def drawn_frames(study: Study, streams: Sequence[int], seed: int, pilot: bool) -> dict[str, pl.DataFrame]:
    """Draw `streams[i]` rows under hypothesis i, or at theta."""
    draw, generator = _sampler(study, seed), np.random.default_rng([seed, 7, pilot])
    variables = sum(values[:1].size for values in draw(0, 2, generator).values())
    what, advice = "The trials need {} drawn values", "lower --trials or --rows, or use zerorate limits"
    require_within(sum(streams) * variables, MOST_DRAWN_VALUES, what, advice)
    parts: dict[str, list[pl.DataFrame]] = {node: [] for node in study.node_names}
    for hypothesis, count in enumerate(streams):
        for chunk in chunks(count, _ROWS_AT_A_TIME):
            for node, values in draw(hypothesis, chunk.stop - chunk.start, generator).items():
                parts[node].append(pl.DataFrame(values.reshape(len(values), -1), orient="row"))
    return {node: pl.concat(frames) for node, frames in parts.items()}


def _sampler(study: Study, seed: int) -> Callable[[int, int, np.random.Generator], dict[str, Array]]:
    if not isinstance(study, EstimationStudy):
        return build_model(study, seed).draw
    family = build_family(study, seed)
    theta = family.point(study.model.theta)
    return lambda _, count, generator: family.draw(theta, count, generator)
