"""One run of the `ServerApp`: what it is asked to do, and what it leaves behind."""

import json
from pathlib import Path
from typing import Literal

import polars as pl

from zerorate.federation.messages import DEFAULT_TABLE
from zerorate.report import Inference, Report
from zerorate.studies.schema import EstimationStudy, Section, Source, Study
from zerorate.studies.settings import Settings

JOB_KEY = "job"  # in Flower's run config: the path of a `Job` as JSON, on the center's machine

_REPORT = "report.json"
_PREDICTIONS = "predictions.arrow"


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
        self.out.mkdir(parents=True, exist_ok=True)
        predictions.write_ipc(self.out / _PREDICTIONS)

    def report(self) -> Report:
        return json.loads((self.out / _REPORT).read_bytes())

    def inference(self) -> Inference:
        return Inference(self.report(), pl.read_ipc((self.out / _PREDICTIONS).read_bytes()))
