"""Time and memory as rows and nodes grow, on made-up tables of ten columns: [design] [inference] [nodes]."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from measure import best_of, command, print_table


def write_study(folder, rows, nodes="abc", *, labels=True, shuffled=False, suffix="csv"):
    folder.mkdir()
    generator, ids, scores = np.random.default_rng(rows), np.arange(rows), 0
    for node in nodes:
        values = generator.standard_normal((rows, 10), dtype=np.float32)
        scores = scores + np.sin(2 * values[:, :3]) + values[:, 3:6]
        frame = pl.DataFrame(values, orient="row").with_columns(id=ids)
        frame = frame.sample(fraction=1, shuffle=True, seed=ord(node[-1])) if shuffled else frame
        path = folder / f"{node}.{suffix}"
        frame.write_csv(path, float_precision=4) if suffix == "csv" else frame.write_parquet(path)
    if labels:
        classes = (scores + generator.gumbel(size=scores.shape)).argmax(axis=1)
        pl.DataFrame({"id": ids, "label": classes}).write_csv(folder / "labels.csv")
    return folder


def shown(measured):
    return f"{measured.seconds:.1f} s", f"{measured.largest:.0f} MB", f"{measured.memory:.0f} MB"


def design(base):
    for rows, learner in [(rows, name) for name in ("linear", "auto") for rows in (10**4, 10**5, 10**6)]:
        study = base / f"design-{rows}"
        study = study if study.exists() else write_study(study, rows)
        yield (
            f"design, {rows:,} rows, `{learner}`",
            *shown(command("design", study, "--learner", learner, "--out", base / "run")),
            "",
        )


def inference(base):
    """Beside Polars summing every column of the same files, on the same cores."""
    training = write_study(base / "training", 20_000)
    for task, flags in (("classify", []), ("test", ["--rows", 100])):
        command("design", training, "--task", task, "--learner", "linear", *flags, "--out", base / task)
    for rows, shuffled in ((10**6, False), (10**7, False), (10**7, True)):
        with tempfile.TemporaryDirectory() as name:
            study = write_study(Path(name, "new"), rows, labels=False, shuffled=shuffled)
            sums = [pl.scan_csv(path).sum() for path in study.iterdir()]
            scan = best_of(2, lambda sums=sums: [own.collect(engine="streaming") for own in sums])[0]
            for task in ("test", "classify"):
                measured = command("infer", base / task, study, "--out", Path(name, "out"))
                yield (
                    f"{task}, {rows:,} rows{', shuffled' * shuffled}",
                    *shown(measured),
                    f"{measured.seconds / scan:.1f}",
                )


def nodes(base):
    for count in (10, 100):
        study = write_study(base / f"nodes-{count}", 2000, [f"n{index}" for index in range(count)])
        yield (
            f"design, {count} nodes, 2,000 rows",
            *shown(command("design", study, "--out", base / "run")),
            "",
        )
        yield (
            f"infer, {count} nodes",
            *shown(command("infer", base / "run", study, "--out", base / "run")),
            "",
        )


if __name__ == "__main__":
    parts = [part for part in (design, inference, nodes) if part.__name__ in sys.argv[1:] or not sys.argv[1:]]
    with tempfile.TemporaryDirectory() as scratch:
        heading = ["", "time", "largest process", "all processes", "over a bare scan"]
        print_table(heading, (row for part in parts for row in part(Path(scratch))))
