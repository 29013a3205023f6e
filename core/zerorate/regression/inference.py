"""The inference phase of regression: one number for each row."""

import numpy as np
import polars as pl

from zerorate.federation.nodes import Nodes
from zerorate.federation.single_rows import gather_rows
from zerorate.regression.design import Regressor
from zerorate.report import Inference
from zerorate.studies.settings import Settings
from zerorate.tables.roster import Roster


def predict_numbers(nodes: Nodes, regressor: Regressor, roster: Roster, settings: Settings) -> Inference:
    regressor = regressor.without(settings.without) if settings.without else regressor
    rows, scores, report = gather_rows(nodes, regressor, roster, settings, regressor.head.scores)
    predictions = pl.DataFrame({"id": roster.ids.at(rows), "prediction": scores[:, 0]})
    truth = np.full(len(rows), np.nan) if roster.values is None else roster.values[rows]
    if (scored := ~np.isnan(truth)).any():
        errors, spread = (scores[:, 0] - truth)[scored], float(truth[scored].var())
        square = float(np.mean(errors**2))
        report |= {"rmse": square**0.5, "mae": float(np.abs(errors).mean()), "scored": int(scored.sum())}
        report["r2"] = 1 - square / spread if spread else None
        predictions = predictions.with_columns(label=pl.Series(truth).fill_nan(None))
    return Inference(report, predictions)
