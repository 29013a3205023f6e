"""What theory allows for a model, with no federation."""

import time
from collections.abc import Mapping
from dataclasses import asdict

from zerorate.classification.h_score import ClassMoments, maximise_h_score
from zerorate.linalg import one_thread
from zerorate.models.model import Model
from zerorate.models.table import TableModel
from zerorate.report import Report, merged
from zerorate.studies.schema import Budget
from zerorate.studies.settings import Settings, bits_of
from zerorate.testing.exponents import exponent_of_nodes, exponents_of, miss_exponent, summed_ratios_exponent
from zerorate.testing.geometry import local_geometry
from zerorate.testing.known import KnownLaws
from zerorate.testing.pairs import design_features

_RENAMED = {"stated_errors": "errors", "stated_error_intervals": "error_intervals"}


@one_thread()
def limits(model: Model, budgets: Mapping[str, Budget], settings: Settings) -> Report:
    started = time.perf_counter()
    features = design_features(model, budgets, settings)
    report: Report = {"hypotheses": list(model.hypotheses), "solve_seconds": time.perf_counter() - started}
    report["dims"] = {name: matrix.shape[1] for name, matrix in features.mixing.items()}
    report |= exponents_of(model, features) | h_scores(model, budgets, settings.seed)
    if isinstance(model, TableModel):
        report["features"] = {name: matrix.tolist() for name, matrix in features.mixing.items()}
    if len(model.nodes) > 1 and model.quick_without_a_node:
        others = {name: [other for other in model.nodes if other != name] for name in model.nodes}
        report["exponents_without"] = {name: exponent_of_nodes(model, rest) for name, rest in others.items()}
    if len(model.hypotheses) == 2:
        report["local"] = {
            key: part for key, part in asdict(local_geometry(model)).items() if key != "features"
        }
        if model.held_out_laws is model.laws:
            report |= {
                "miss_exponent": miss_exponent(model),
                "summed_ratios_exponent": summed_ratios_exponent(model),
            }
    if settings.rows or settings.error or settings.false_alarm or settings.rule in ("sequential", "cusum"):
        plan = KnownLaws.of(model, features).plan(settings, bits_of(budgets))
        stated = {_RENAMED.get(key, key): value for key, value in plan.report.items()}
        report = merged(report, {"rule": plan.rule.kind, "rows": plan.rows} | stated)
    return report


@one_thread()
def h_scores(model: Model, budgets: Mapping[str, Budget], seed: int) -> Report:
    """The H-score within the budget, with none, pooled, and of each node alone."""
    moments = ClassMoments.of_laws(model.laws, model.priors)
    correlations, dims = (
        moments.maximal_correlations(),
        {name: budget.dims for name, budget in budgets.items()},
    )
    unlimited = float(correlations @ correlations) / 2
    binding = any(count is not None and count < len(model.hypotheses) - 1 for count in dims.values())
    return {
        "h_score": maximise_h_score(moments, model.blocks, dims, seed).h_score if binding else unlimited,
        "unlimited_h_score": unlimited,
        "pooled_h_score": model.pooled_h_score() if isinstance(model, TableModel) else None,
        "single_node_h_scores": {name: moments.h_score(block) for name, block in model.blocks.items()},
        "maximal_correlations": correlations.tolist(),
    }
