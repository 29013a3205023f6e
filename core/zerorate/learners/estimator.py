"""Any scikit-learn estimator as a learner. It is stored by skops, never pickled."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from zerorate.arrays import Array, Integers, Matrix
from zerorate.errors import InputError
from zerorate.learners.problem import Problem


@dataclass(frozen=True)
class Estimator:
    stored: Array  # bytes
    outputs: int
    kind: Literal["estimator"] = "estimator"

    @cached_property
    def _model(self) -> Any:
        from skops.io import get_untrusted_types, loads

        # The node wrote these bytes itself, from its operator's own estimator.
        return loads(self.stored.tobytes(), trusted=get_untrusted_types(data=self.stored.tobytes()))

    def predict(self, inputs: Matrix) -> Matrix:
        return _scores(self._model, inputs, self.outputs)


def fit_estimator(template: Any, problem: Problem) -> tuple[Estimator, Matrix]:
    """A classifier learns the labels. A regressor learns numbers, or each class's indicator."""
    from sklearn.base import clone, is_classifier
    from sklearn.multioutput import MultiOutputRegressor
    from skops.io import dumps

    targets, outputs = problem.targets, problem.targets.columns.shape[1]
    if is_classifier(template) and targets.labels is None:
        raise InputError(
            f"{type(template).__name__} is a classifier, and the labels are numbers; use a regressor."
        )
    unseeded = [
        key for key, value in template.get_params().items() if key.endswith("random_state") and value is None
    ]
    template = clone(template).set_params(**dict.fromkeys(unseeded, problem.seed % 2**32))

    def fit(rows: Integers) -> Any:
        if is_classifier(template):
            return clone(template).fit(problem.inputs[rows], targets.where(rows).labels)
        return MultiOutputRegressor(template).fit(problem.inputs[rows], targets.columns[rows])

    model, out_of_fold = problem.cross_fit(fit, lambda model, inputs: _scores(model, inputs, outputs))
    return Estimator(np.frombuffer(dumps(model), dtype=np.uint8), outputs), out_of_fold


def _scores(model: Any, inputs: Matrix, outputs: int) -> Matrix:
    if not hasattr(model, "classes_"):
        return model.predict(inputs)
    if hasattr(model, "predict_proba"):
        found = np.log(model.predict_proba(inputs) + 0.01)
    elif hasattr(model, "decision_function"):
        found = model.decision_function(inputs)
        found = np.column_stack([-found, found]) if found.ndim == 1 else found
    else:
        found = (model.predict(inputs)[:, None] == model.classes_).astype(np.float64)
    scores = np.tile(found.min(axis=1, keepdims=True), max(outputs, 2))  # for classes that a fold lacked
    scores[:, model.classes_] = found
    return scores if outputs > 1 else np.diff(scores)
