"""What a phase hands back: the public JSON keys, and for inference one line for each decision."""

from dataclasses import dataclass
from typing import Any

import polars as pl

Report = dict[str, Any]


@dataclass(frozen=True)
class Inference:
    report: Report
    predictions: pl.DataFrame


def merged(first: Report, second: Report) -> Report:
    """The keys of both, with `second` winning, and the notes of both."""
    notes = dict.fromkeys([*first.get("notes", []), *second.get("notes", [])])
    return first | second | {"notes": list(notes)}
