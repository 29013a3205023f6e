"""Work on the nodes' rows that the center may not do. Each function runs in a process of its own."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from zerorate.arrays import chunks
from zerorate.capacity import MOST_DRAWN_VALUES, require_within
from zerorate.models.catalogue import build_model
from zerorate.studies.schema import Labels, Source, Study
from zerorate.tables.table import read_table
from zerorate_simulations.federation import drawn_file

_ROWS_AT_A_TIME = 1 << 19


def draw_rows(study: Study, streams: Sequence[int], seed: int, scratch: Path) -> None:
    """Draw `streams[i]` rows under hypothesis i, and give each node a file of its own part."""
    model, generator = build_model(study, seed), np.random.default_rng([seed, 7])
    variables = sum(values[:1].size for values in model.draw(0, 2, generator).values())
    what, advice = "The trials need {} drawn values", "lower --trials or --rows, or use zerorate limits"
    require_within(sum(streams) * variables, MOST_DRAWN_VALUES, what, advice)
    parts: dict[str, list[pl.DataFrame]] = {node: [] for node in model.nodes}
    for hypothesis, count in enumerate(streams):
        for chunk in chunks(count, _ROWS_AT_A_TIME):
            for node, values in model.draw(hypothesis, chunk.stop - chunk.start, generator).items():
                parts[node].append(pl.DataFrame(values.reshape(len(values), -1), orient="row"))
    for node, frames in parts.items():
        pl.concat(frames).write_ipc(drawn_file(scratch, node))


def list_rows(source: Source, scratch: Path) -> Labels:
    """A roster of one table's IDs. Nodes never send IDs, so with no labels the user must name the rows."""
    ids, path = read_table(source).ids, scratch / "rows.arrow"
    ids.all().to_frame().write_ipc(path)
    return Labels(data=path, row_order=ids.text is None, columns=())
