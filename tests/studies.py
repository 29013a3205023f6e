"""Small studies on disk, and the command as a user runs it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

from zerorate.federation.memory import MemoryNodes
from zerorate.studies.loading import load_study
from zerorate.tables.roster import read_roster
from zerorate.tables.streamed import read_table

BIN = Path(sys.executable).parent
NO_TORCH = """
import sys

class Absent:
    def find_spec(self, name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent())
"""


def blobs(rows=240, seed=0):
    """Three classes. Each node can tell one of them from the other two, so both are needed."""
    generator = np.random.default_rng(seed)
    labels = np.arange(rows) % 3
    ids = [f"r{index}" for index in range(rows)]
    noise = generator.normal(size=(4, rows)).round(4)
    return {
        "labels": pl.DataFrame(
            {
                "id": ids,
                "label": np.array(["ant", "bee", "cat"])[labels],
                "split": np.where(np.arange(rows) < 3 * rows // 4, "train", "test"),
            }
        ),
        "left": pl.DataFrame({"id": ids, "x": (5 * (labels == 0) + noise[0]).round(4), "y": noise[1]}),
        "right": pl.DataFrame({"id": ids, "u": (5 * (labels == 1) + noise[2]).round(4), "v": noise[3]}),
    }


def write(folder, frames):
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in frames.items():
        frame.write_csv(folder / f"{name}.csv")
    return folder


def in_memory(folder, kind=MemoryNodes):
    """The study, its nodes in this process, and the center's roster."""
    study = load_study(folder)
    nodes = kind(study.node_names)
    nodes.tables = {name: read_table(node.source()) for name, node in study.nodes.items()}
    return study, nodes, read_roster(study.labels)


def command(*arguments):
    return [BIN / "zerorate", *map(str, arguments)]


def run(*arguments, cwd=None, **environment):
    return subprocess.run(
        command(*arguments),
        capture_output=True,
        text=True,
        cwd=cwd,
        env=os.environ | environment,
        timeout=240,
    )


def report(*arguments, **options):
    done = run(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def mistake(*arguments, status=2, **options):
    """The one line that a failing command ends with."""
    done = run(*arguments, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    assert not done.stdout
    (line,) = [line for line in done.stderr.splitlines() if " s  " not in line]
    assert line.startswith("Error: ")
    return line


def three_nodes(folder, rows=600):
    """`blobs` in time order, with a third node that lacks some rows and has others."""
    frames = blobs(rows)
    order = np.argsort(np.arange(rows) % 3, kind="stable")
    frames["labels"] = frames["labels"].with_columns(time=np.argsort(order))
    noise = np.random.default_rng(1).normal(size=rows + 5).round(4)
    extra = pl.DataFrame({"id": [f"r{index}" for index in range(rows + 5)], "w": noise})
    return write(folder, frames | {"third": extra[2:].reverse()})
