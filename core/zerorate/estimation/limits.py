"""The risks of a family at one θ, with no federation."""

import math
import time
from collections.abc import Mapping

import numpy as np

from zerorate.arrays import Vector
from zerorate.estimation.design import require_sent
from zerorate.estimation.family import Family
from zerorate.estimation.features import choose_features
from zerorate.estimation.risk import inverse, risk_of
from zerorate.linalg import one_thread
from zerorate.report import Report
from zerorate.studies.schema import Budget
from zerorate.studies.settings import Settings

_STREAMS = 4  # of draws, whose spread gives the Monte Carlo error of a risk


@one_thread()
def limits(family: Family, theta: Vector, budgets: Mapping[str, Budget], settings: Settings) -> Report:
    roles, started = family.roles, time.perf_counter()
    family.check(theta)
    dims = {name: budget.dims for name, budget in budgets.items()}
    chosen = choose_features(family, theta, dims, settings.features, settings.seed)
    require_sent(family, theta, chosen)
    local, seconds = chosen.local(family, theta), time.perf_counter() - started
    # With no budget, the features of the joint additive fit say all that any means could.
    unlimited = choose_features(family, theta, {}, None, settings.seed)
    report: Report = {
        "parameters": list(roles.parameters),
        "dims": {name: chosen.mixing[name].shape[1] for name in roles.senders},
        "risk": risk_of(local, roles.weights),
        "types_risk": risk_of(unlimited.local(family, theta), roles.weights),
        "pooled_risk": risk_of(local, roles.weights, local.information),
        "solve_seconds": seconds,
        "notes": list(chosen.notes),
    }
    if roles.center is not None:
        report["center_risk"] = risk_of(chosen.of_node(roles.center).local(family, theta), roles.weights)
        if math.isinf(report["center_risk"]):
            report["notes"].append("The center alone cannot see every parameter, so its risk is infinite.")
    if local.draws < math.inf:
        others = [
            risk_of(chosen.local(family, theta, stream), roles.weights) for stream in range(2, 1 + _STREAMS)
        ]
        report["risk_standard_error"] = float(np.std([report["risk"], *others], ddof=1))
    if settings.rows is not None:
        variances = np.diag(inverse(local.columns.explained())) / settings.rows
        report |= {"rows": settings.rows, "standard_errors": np.sqrt(variances).tolist()}
    return report
