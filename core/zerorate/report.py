"""What a phase hands back: the public JSON keys, and for inference one line for each decision."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

Report = dict[str, Any]


@dataclass(frozen=True)
class Inference:
    report: Report
    predictions: pl.DataFrame


Sink = Callable[[pl.DataFrame], None]  # takes predictions a chunk at a time, so that they need not be held


def merged(first: Report, second: Report) -> Report:
    """The keys of both, with `second` winning, and the notes of both."""
    notes = dict.fromkeys([*first.get("notes", []), *second.get("notes", [])])
    return first | second | {"notes": list(notes)}
