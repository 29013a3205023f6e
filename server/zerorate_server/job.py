"""One run of the `ServerApp`: what it is asked to do, and what it leaves behind."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import polars as pl

from zerorate.federation.messages import DEFAULT_TABLE
from zerorate.report import Inference, Report
from zerorate.studies.schema import EstimationStudy, Section, Source, Study
from zerorate.studies.settings import Settings
from zerorate_server.outputs import write_predictions

JOB_KEY = "job"  # in Flower's run config: the path of a `Job` as JSON, on the center's machine

_REPORT = "report.json"


class Job(Section):
    phase: Literal["design", "infer"]
    study: EstimationStudy | Study
    settings: Settings
    run: Path  # the design is stored here, or read from here
    out: Path
    table: str = DEFAULT_TABLE
    streams: tuple[int, ...] | None = None  # the length of each unbroken stream of numbered rows
    own: Source | None = None  # the table of the modality that the center holds itself
    draw_by_class: bool = False  # for scoring only: batch rows that have no order by their labels

    def save_report(self, report: Report) -> None:
        self.out.mkdir(parents=True, exist_ok=True)
        (self.out / _REPORT).write_text(json.dumps(report), encoding="utf-8")

    def save_predictions(self, predictions: pl.DataFrame) -> None:
        """After those saved before."""
        self.out.mkdir(parents=True, exist_ok=True)
        predictions.write_ipc(self.out / f"predictions-{len(self._chunks()):09}.arrow")

    def _chunks(self) -> list[Path]:
        return sorted(self.out.glob("predictions-*.arrow"))

    def report(self) -> Report:
        return json.loads((self.out / _REPORT).read_bytes())

    def predictions(self) -> Iterator[pl.DataFrame]:
        return (pl.read_ipc(path.read_bytes()) for path in self._chunks())

    def inference(self, out: Path | None = None) -> Inference:
        """With `out`, the predictions are written there in place of being held."""
        if out is not None:
            write_predictions(self.predictions(), out)
        return Inference(self.report(), pl.DataFrame() if out else pl.concat(self.predictions()))
