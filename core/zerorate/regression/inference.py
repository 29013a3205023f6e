"""The inference phase of regression: one number for each row."""

import numpy as np
import polars as pl

from zerorate.arrays import Integers, Matrix
from zerorate.federation.nodes import Nodes
from zerorate.federation.single_rows import gather_rows
from zerorate.regression.design import Regressor
from zerorate.report import Inference, Sink
from zerorate.studies.settings import Settings
from zerorate.tables.roster import Roster


def predict_numbers(
    nodes: Nodes, regressor: Regressor, roster: Roster, settings: Settings, sink: Sink | None = None
) -> Inference:
    regressor = regressor.without(settings.without) if settings.without else regressor
    frames, scored = list[pl.DataFrame](), list[Matrix]()

    def take(rows: Integers, means: Matrix) -> None:
        predicted = regressor.head.scores(means)[:, 0]
        frame = pl.DataFrame({"id": roster.ids.at(rows), "prediction": predicted})
        if roster.values is not None:
            frame = frame.with_columns(label=pl.Series(roster.values[rows]).fill_nan(None))
            scored.append(frame.select("prediction", "label").drop_nulls().to_numpy())
        (sink or frames.append)(frame)

    report = gather_rows(nodes, regressor, roster, settings, take)
    if sum(map(len, scored)):
        predicted, truth = np.vstack(scored).T
        square, spread = float(np.mean((predicted - truth) ** 2)), float(truth.var())
        report |= {"rmse": square**0.5, "mae": float(np.abs(predicted - truth).mean()), "scored": len(truth)}
        report["r2"] = 1 - square / spread if spread else None
    return Inference(report, pl.concat(frames) if frames else pl.DataFrame())
