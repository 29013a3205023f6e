"""Boosted trees, one model for each column, so that each stops when its own held-out loss stalls."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from zerorate.arrays import Matrix
from zerorate.learners.problem import Problem

_MOST_TREES = 200
_PATIENCE = 6
_LEAST_GAIN = 1e-3  # as a share of the loss with no trees


@dataclass(frozen=True)
class Trees:
    models: tuple[str, ...]  # in LightGBM's text form
    kind: Literal["trees"] = "trees"

    @cached_property
    def _boosters(self) -> list[Any]:
        import lightgbm

        return [lightgbm.Booster(model_str=text) for text in self.models]

    def predict(self, inputs: Matrix) -> Matrix:
        return np.column_stack([own.predict(inputs, raw_score=True, num_threads=1) for own in self._boosters])


def fit_trees(problem: Problem) -> tuple[Trees, Matrix]:
    import lightgbm

    (rows, width), classifying = problem.inputs.shape, problem.targets.labels is not None
    settings = {
        "objective": "binary" if classifying else "l2",
        "learning_rate": 0.18,
        "num_leaves": 10,
        "lambda_l2": 5.0,
        "min_data_in_leaf": int(np.clip(rows // 20, 2, 20)),
        "feature_fraction": float(np.clip(2 / np.sqrt(width), 0.08, 1)),
        "max_bin": int(np.clip(min(rows / 50, 2500 / width), 15, 255)),
        "feature_pre_filter": False,
        "seed": problem.seed % 2**31,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    data, splits = lightgbm.Dataset(problem.inputs, params=settings).construct(), problem.splits()
    models, out_of_fold = [], np.zeros(problem.targets.columns.shape)
    for index, column in enumerate(problem.targets.columns.T):
        data.set_label(column)
        stall = lightgbm.early_stopping(_PATIENCE, verbose=False, min_delta=_LEAST_GAIN * float(column.var()))
        found: Any = lightgbm.cv(
            settings, data, _MOST_TREES, folds=splits, callbacks=[stall], return_cvbooster=True
        )
        count = found["cvbooster"].best_iteration if found["cvbooster"].best_iteration > 0 else _MOST_TREES
        for booster, (_, own) in zip(found["cvbooster"].boosters, splits, strict=True):
            scores = booster.predict(problem.inputs[own], num_iteration=count, raw_score=True, num_threads=1)
            out_of_fold[own, index] = np.clip(scores, -15, 15) if classifying else scores
        models.append(
            lightgbm.train(settings, data, count).model_to_string().partition("\nfeature_importances:")[0]
        )
    return Trees(tuple(models)), out_of_fold
