"""Inference on single rows, which classification and regression share."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from zerorate.arrays import Integers, Matrix, chunks
from zerorate.errors import listing
from zerorate.federation.alignment import align
from zerorate.federation.features import Features
from zerorate.federation.means import MeanStream, bits_per_decision
from zerorate.federation.nodes import Among, Nodes
from zerorate.federation.sample import Sample
from zerorate.federation.split import UsedRows, inference_rows
from zerorate.linalg import one_thread
from zerorate.report import Report
from zerorate.studies.settings import Settings
from zerorate.tables.roster import Roster
from zerorate.tables.spans import Spans

_VALUES_AT_A_TIME = 1 << 20


class Predictor(Protocol):
    @property
    def features(self) -> Features: ...
    @property
    def sample(self) -> Sample: ...
    @property
    def used(self) -> UsedRows | None: ...
    @property
    def stated(self) -> Report: ...


@one_thread()
def gather_rows(
    nodes: Nodes,
    design: Predictor,
    roster: Roster,
    settings: Settings,
    take: Callable[[Integers, Matrix], None],
) -> Report:
    """Hand the roster's test rows and their stacked features to `take`, a chunk at a time."""
    nodes = Among(nodes, tuple(design.features.mixing))
    alignment = align(nodes, roster.ids)
    rows = Spans.of(inference_rows(roster, alignment.common.positions(), design.used))
    quantisers, selection = design.sample.quantisers(settings.bits), alignment.select(nodes, rows)
    stream, start = (
        MeanStream(nodes, design.features, quantisers, selection, np.broadcast_to(1, len(rows))),
        0,
    )
    for means in stream:
        for chunk in chunks(len(means), _VALUES_AT_A_TIME // means.shape[1]):
            take(rows.part(start + chunk.start, start + chunk.stop).positions(), means[chunk])
        start += len(means)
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
    return report
