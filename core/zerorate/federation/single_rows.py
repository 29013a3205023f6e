"""Inference on single rows, which classification and regression share."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from zerorate.arrays import Integers, Matrix
from zerorate.errors import listing
from zerorate.federation.alignment import align
from zerorate.federation.features import Features
from zerorate.federation.means import MeanStream, bits_per_decision
from zerorate.federation.nodes import Among, Nodes
from zerorate.federation.sample import Sample
from zerorate.federation.split import UsedRows, inference_rows
from zerorate.report import Report
from zerorate.studies.settings import Settings
from zerorate.tables.roster import Roster
from zerorate.tables.spans import Spans


class Predictor(Protocol):
    @property
    def features(self) -> Features: ...
    @property
    def sample(self) -> Sample: ...
    @property
    def used(self) -> UsedRows | None: ...
    @property
    def stated(self) -> Report: ...


def gather_rows(
    nodes: Nodes,
    design: Predictor,
    roster: Roster,
    settings: Settings,
    reduce: Callable[[Matrix], Matrix],
) -> tuple[Integers, Matrix, Report]:
    """The roster's test rows, `reduce` of their stacked features, and a report. Labels stay at the center."""
    nodes = Among(nodes, tuple(design.features.mixing))
    alignment = align(nodes, roster.ids)
    rows = inference_rows(roster, alignment.common.positions(), design.used)
    quantisers, selection = design.sample.quantisers(settings.bits), alignment.select(nodes, Spans.of(rows))
    stream = MeanStream(nodes, design.features, quantisers, selection, np.ones(len(rows), dtype=np.int64))
    reduced = np.vstack([reduce(means) for means in stream])
    report: Report = {
        "alignment": alignment.report(),
        "decisions": len(rows),
        "bits_per_decision": bits_per_decision(design.features.dims, quantisers),
        "notes": stream.notes(),
    }
    if settings.without:
        report["absent"] = list(settings.without)
        report["dims"] = {name: own.width for name, own in quantisers.items()} | dict.fromkeys(
            settings.without, 0
        )
        report["notes"].append(
            f"These predictions were made without {listing(settings.without)}, by a rule for the rest."
        )
    if settings.bits is None or (
        not design.sample.codebooks and max(design.sample.bits.values()) <= settings.bits
    ):
        report |= design.stated
    return rows, reduced, report
