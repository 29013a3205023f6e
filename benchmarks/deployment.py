"""Design and inference through a center, beside local processes. As root, in network namespaces."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from measure import command, print_table
from zerorate_simulations.examples import locate

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from deployed import Deployment, Namespaces


def made_up(folder, rows):
    """Three nodes of four columns. The first 5,000 rows are for training."""
    generator, ids = np.random.default_rng(0), np.arange(rows + 5000)
    labels = generator.integers(0, 3, len(ids))
    folder.mkdir()
    split = np.where(ids < 5000, "train", "test")
    pl.DataFrame({"id": ids, "label": labels, "split": split}).write_parquet(folder / "labels.parquet")
    for index in range(3):
        values = generator.normal(size=(len(ids), 4)) + (labels == index)[:, None]
        pl.DataFrame(values).with_columns(id=ids).write_parquet(folder / f"node{index}.parquet")
    return folder


def lines(name, study, scratch):
    with Deployment(study, scratch / "fed", namespaces=os.geteuid() == 0) as fed:
        fed.start_all()
        counter = fed.network.interface_bytes if isinstance(fed.network, Namespaces) else int
        for phase, inputs in (("design", []), ("infer", [scratch / "via-design"])):
            before = counter()
            report, seconds, *_ = command(
                phase, *inputs, study, "--via", fed.center, "--out", scratch / f"via-{phase}"
            )
            counted = counter() - before
            local = command(phase, *[scratch / "design"] * len(inputs), study, "--out", scratch / phase)[1]
            protocol = sum(sizes["up"] + sizes["down"] for sizes in report["bytes"].values())
            sizes = (f"{count / 1000:,.0f} kB" for count in (protocol, report["wire_bytes"], counted))
            yield f"{name}, {phase}", report["rounds"], f"{seconds:.1f} s", f"{local:.1f} s", *sizes


def main():
    with tempfile.TemporaryDirectory() as name:
        base = Path(name)
        studies = {"digits": locate("digits"), "a million rows": made_up(base / "million", 10**6)}
        rows = (row for label, study in studies.items() for row in lines(label, study, base / label))
        print_table(["", "rounds", "deployed", "local", "protocol", "`wire_bytes`", "interfaces"], rows)


if __name__ == "__main__":
    main()
