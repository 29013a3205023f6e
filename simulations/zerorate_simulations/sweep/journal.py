"""Finished pieces of a sweep on disk, so that an interrupted or widened one runs only what it lacks."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from zerorate.arrays import digest
from zerorate.storage import write_atomically
from zerorate.studies.schema import Study
from zerorate_protocol.bundle import RELEASE
from zerorate_simulations.sweep.points import Options, Point

_FOLDER = ".sweep"


@dataclass(frozen=True)
class Outcome:
    points: list[Point]
    refusal: str = ""  # why the piece ended early


@dataclass(frozen=True)
class Journal:
    folder: Path
    inputs: str

    @classmethod
    def of(cls, study: Study, trials: int | None, out: Path) -> Self:
        """Any change to the study, its files or zerorate makes every piece a new one."""
        tables = [own.data for own in (study.labels, *study.nodes.values()) if own and own.data]
        text = study.model_dump_json(exclude={"sweep"})
        named = [word.partition(".py:")[0] + ".py" * (".py:" in word) for word in text.split('"')]
        attached = [study.folder / word for word in named if word.endswith((".py", ".npy"))]
        states = [
            (path.stat().st_size, path.stat().st_mtime_ns) for path in tables + attached if path.exists()
        ]
        return cls(out / _FOLDER, f"{RELEASE} {text} {states} {trials}")

    def path(self, method: str, seed: int, options: Options) -> Path:
        return self.folder / f"{digest(json.dumps([self.inputs, method, seed, options]).encode()).hex()}.json"


def read(path: Path) -> Outcome | None:
    try:
        record = json.loads(path.read_bytes())
        return Outcome([Point(**point) for point in record["points"]], record["refusal"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def write(path: Path, outcome: Outcome) -> None:
    write_atomically(path, json.dumps(asdict(outcome), default=float).encode())
