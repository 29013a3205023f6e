"""Time and memory of design and inference as rows grow, on three nodes of ten made-up columns."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from measure import command, print_table


def measure(rows):
    generator, ids = np.random.default_rng(0), np.arange(rows)
    views = {name: generator.normal(size=(rows, 10)) for name in "abc"}
    scores = sum(np.sin(2 * values[:, :3]) + values[:, 3:6] for values in views.values())
    labels = (scores + generator.gumbel(size=scores.shape)).argmax(axis=1)
    with tempfile.TemporaryDirectory() as name:
        study, run = Path(name), Path(name, "run")
        pl.DataFrame({"id": ids, "label": labels}).write_parquet(study / "labels.parquet")
        for node, values in views.items():
            pl.DataFrame(values).with_columns(id=ids).write_parquet(study / f"{node}.parquet")
        phases = [command("design", study, "--out", run), command("infer", run, study, "--out", run)]
    return f"{rows:,}", *(f"{seconds:.1f} s, {memory:.0f} MB" for _, seconds, memory in phases)


if __name__ == "__main__":
    print_table(["rows", "design", "infer"], map(measure, (2000, 20_000, 200_000)))
