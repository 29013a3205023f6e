"""What one method reached at one setting, and the mean of that over seeds."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import stdtrit

from zerorate.report import Report

Options = dict[str, Any]


@dataclass(frozen=True)
class Point:
    settings: Options  # points of one method and settings are averaged over seeds
    score: float
    design_bytes: float
    bits_per_decision: float
    decision_bytes: float  # encoded messages of inference, for each decision
    stated: float | None = None  # the score by theory, or on held-out training rows
    observed: float | None = None  # where the score is computed: the same in trials
    exponent: float | None = None
    design_seconds: float | None = None  # of all parties, one after another
    design_rounds: float | None = None
    chosen: str = ""  # what tuning picked, which may differ by seed
    details: Report = field(default_factory=dict)  # for the report, of zerorate's first point alone


# Each piece of a method's work, by the options that name it, so that a finished piece is not run again.
Pieces = Iterator[tuple[Options, Callable[[], Iterable[Point]]]]

_AVERAGED = (
    "design_bytes",
    "bits_per_decision",
    "decision_bytes",
    "stated",
    "observed",
    "exponent",
    "design_seconds",
    "design_rounds",
)


def averaged(points: Iterable[tuple[str, Point]], bounds: tuple[float, float]) -> list[Report]:
    """With Student's 95% interval over the seeds, kept within the `bounds` of a score."""
    groups: dict[tuple[str, str], list[Point]] = defaultdict(list)
    for method, point in points:
        groups[method, json.dumps(point.settings, sort_keys=True)].append(point)
    lines = []
    for (method, _), own in groups.items():
        scores, low, high = np.array([point.score for point in own]), None, None
        if len(own) > 1:
            reach = stdtrit(len(own) - 1, 0.975) * scores.std(ddof=1) / np.sqrt(len(own))
            low, high = np.clip(scores.mean() + np.array([-reach, reach]), *bounds).tolist()
        line = {"method": method, "score": float(scores.mean()), "score_low": low, "score_high": high}
        for key in _AVERAGED:
            values = [value for point in own if (value := getattr(point, key)) is not None]
            line[key] = float(np.mean(values)) if values else None
        chosen = "; ".join(dict.fromkeys(point.chosen for point in own if point.chosen))
        lines.append(line | {"seeds": len(own)} | own[0].settings | {"chosen": chosen or None})
    return lines
