"""Trials on drawn rows: how many rows to draw, and how the decisions compare with the truth."""

import math
from collections.abc import Callable

import numpy as np
import polars as pl

from zerorate.arrays import Vector
from zerorate.classification.design import Classifier
from zerorate.errors import InputError, listing
from zerorate.estimation.catalogue import build_family
from zerorate.estimation.design import Estimator
from zerorate.models.catalogue import build_model
from zerorate.regression.design import Regressor
from zerorate.report import Inference, Report
from zerorate.studies.schema import EstimationStudy, Study
from zerorate.studies.settings import Settings
from zerorate.testing.design import Tester
from zerorate.testing.intervals import binomial_interval
from zerorate.testing.plan import Plan
from zerorate_server.store import Design

DEFAULT_TRIALS = 2000
DEFAULT_ROWS = 2000  # for one estimate


def run_trials(
    study: Study, made: Design, settings: Settings, infer_on: Callable[[tuple[int, ...], Settings], Inference]
) -> Inference:
    """`infer_on` draws a stream of each given length, under each hypothesis in turn, and runs inference."""
    settings.require_fit_for(made.task)
    if isinstance(made, Estimator):
        family = build_family(study, settings.seed)
        assert isinstance(study, EstimationStudy)
        rows = settings.rows or DEFAULT_ROWS
        settings = settings.model_copy(update={"rows": rows})
        inference = infer_on((rows * (settings.trials or 1),), settings)
        return score_estimated(inference, family.point(study.model.theta), family.roles.weights)
    if isinstance(made, Regressor):
        raise InputError("The design is for regression, and this study has no rows of its own.")
    model = build_model(study, settings.seed)
    names = made.classes if isinstance(made, Classifier) else made.hypotheses
    if names != model.hypotheses:
        raise InputError(
            f"The design is for {listing(names)}, and the study draws {listing(model.hypotheses)}."
        )
    if isinstance(made, Classifier):
        streams = classification_streams(model.priors, settings)
        return score_classified(infer_on(streams, settings), made, streams)
    streams = testing_streams(made.plan_for(settings), len(names), settings)
    return score_tested(infer_on(streams, settings), made, settings)


def classification_streams(priors: Vector, settings: Settings) -> tuple[int, ...]:
    """One row for each trial, with its class drawn from the priors."""
    return tuple(
        np.random.default_rng(settings.seed).multinomial(settings.trials or DEFAULT_TRIALS, priors).tolist()
    )


def score_classified(inference: Inference, classifier: Classifier, streams: tuple[int, ...]) -> Inference:
    labels = pl.Series(classifier.classes).gather(np.repeat(np.arange(len(streams)), streams))
    accuracy = float((inference.predictions["prediction"] == labels).sum()) / len(labels)
    return Inference(
        inference.report | {"accuracy": accuracy, "scored": len(labels)},
        inference.predictions.with_columns(label=labels),
    )


def testing_streams(plan: Plan, count: int, settings: Settings) -> tuple[int, ...]:
    """One stream for each hypothesis. A rule that stops by itself starts again where it stopped."""
    trials = settings.trials or DEFAULT_TRIALS
    if "expected_rows" not in plan.report:
        return (trials * plan.rows,) * count
    # Enough to finish every trial, but for a chance that is far smaller than any error of interest.
    rows = np.array(plan.report["expected_rows"]) * (1.25 * trials + 8 * math.sqrt(trials) + 10)
    if plan.rule.kind == "cusum":
        rows[0] = rows.max()
    return tuple(math.ceil(length / plan.rows) * plan.rows for length in rows)


def score_tested(inference: Inference, tester: Tester, settings: Settings) -> Inference:
    """Keep the first `trials` decisions of each stream, so that no choice depends on how long one took."""
    report, names = dict(inference.report), pl.Series(tester.hypotheses)
    decisions = inference.predictions.with_columns(label=names.gather(inference.predictions["stream"]))
    watching = (pl.col("stream") == 0) & (report["rule"] == "cusum")
    first = pl.int_range(pl.len()).over("stream") < (settings.trials or DEFAULT_TRIALS)
    kept = decisions.filter(watching | (first & ~pl.col("short")))
    streams = [kept.filter(pl.col("stream") == index) for index in range(len(names))]
    report |= (
        _alarms(streams, tester.hypotheses[0], report["rows"])
        if report["rule"] == "cusum"
        else _errors(streams)
    )
    report |= {"decisions": kept.height, "short": 0, "notes": []}
    return Inference(report, kept.drop("stream"))


def _errors(streams: list[pl.DataFrame]) -> Report:
    errors = [float(np.mean((own["prediction"] != own["label"]).to_numpy())) for own in streams]
    return {
        "errors": errors,
        "error_intervals": [
            binomial_interval(error, own.height) for error, own in zip(errors, streams, strict=True)
        ],
        "scored": [own.height for own in streams],
        "mean_rows": float(pl.concat(streams)["count"].to_numpy().mean()),
        "mean_rows_by_hypothesis": [float(own["count"].to_numpy().mean()) for own in streams],
    }


def _alarms(streams: list[pl.DataFrame], null: str, block: int) -> Report:
    """Each watch of an alternative starts at W = 0, which is the worst case for its delay."""
    quiet, changed = streams[0], pl.concat(streams[1:])
    alarms, blocks = int((quiet["prediction"] != null).sum()), int(quiet["count"].sum()) // block
    caught = changed.filter(pl.col("prediction") != null)
    return {
        "false_alarms": alarms,
        "false_alarm_rate": alarms / blocks,
        "false_alarm_interval": binomial_interval(alarms / blocks, blocks),
        "changes": changed.height,
        "changes_detected": caught.height,
        "changes_identified": int((caught["prediction"] == caught["label"]).sum()),
        "mean_delay": float(caught["count"].to_numpy().mean()) if caught.height else None,
    }


def score_estimated(inference: Inference, theta: Vector, weights: Vector) -> Inference:
    """n times the weighted squared error, and the share of intervals that hold the truth."""
    table, rows = inference.predictions, inference.report["rows"]
    found, errors, low, high = (
        table[key].to_numpy().reshape(-1, len(theta))
        for key in ("prediction", "standard_error", "low", "high")
    )
    report = inference.report | {"true_theta": theta.tolist()}
    if len(found) > 1:
        losses, covered = rows * (found - theta) ** 2 @ weights, (low <= theta) & (theta <= high)
        report |= {
            "observed_risk": float(losses.mean()),
            "observed_risk_standard_error": float(losses.std(ddof=1) / math.sqrt(len(losses))),
            "stated_risk": float(np.mean(rows * errors**2 @ weights)),
            "coverage": float(covered.mean()),
            "coverages": covered.mean(axis=0).tolist(),
        }
    return Inference(report, table.with_columns(truth=np.tile(theta, len(found))))
