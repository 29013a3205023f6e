"""A plan: the batch size, quantisers and rule of a test, with the errors that it is stated to make."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from zerorate.arrays import Matrix
from zerorate.quantise import Quantiser
from zerorate.report import Report
from zerorate.studies.settings import Settings
from zerorate.testing.margins import Margins
from zerorate.testing.rules import Cusum, Rule, Sequential

DEFAULT_ERROR = 0.01
DEFAULT_FALSE_ALARM = 0.001  # of CUSUM, for each block


@dataclass(frozen=True)
class Plan:
    rows: int  # in a batch, or in each block of a rule that watches a stream
    rule: Annotated[Rule, Field(discriminator="kind")]
    quantisers: dict[str, Quantiser]
    report: Report


def target_errors(settings: Settings, count: int) -> list[float]:
    """The error allowed under each hypothesis."""
    error = settings.error or settings.false_alarm or DEFAULT_ERROR
    return [settings.false_alarm or error] + [error] * (count - 1)


def target_false_alarm(settings: Settings) -> float:
    return settings.false_alarm or settings.error or DEFAULT_FALSE_ALARM


def watching_rule(margins: Margins, scales: Matrix, settings: Settings) -> Sequential | Cusum:
    """exp(scales[i, j] · the margin of i over j) must have mean at most 1 under j.

    The thresholds share each allowed error equally among the ways to make it.
    """
    evidence, rivals = Margins(margins.weights * scales, margins.offsets * scales), margins.count - 1
    if settings.rule == "cusum":
        return Cusum(evidence, math.log(rivals / target_false_alarm(settings)))
    return Sequential(evidence, np.log(rivals / np.array(target_errors(settings, margins.count))))
