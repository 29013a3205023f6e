"""scikit-learn estimators. They run the federation's own design loop, with every node in this process."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from zerorate import api
from zerorate.arrays import Array
from zerorate.errors import InputError, suggestion


def _is_views(X: Any) -> bool:
    """One kind of sparse matrix is a dict too."""
    return isinstance(X, Mapping) and not issparse(X)


class _Federated(BaseEstimator):  # type: ignore[misc]
    """`X` is a dict of views by name; or one numeric matrix, whose columns `views` names by node.

    With no `views`, one node holds all the columns. Other parameters are the command's flags.
    """

    def __init__(
        self,
        views: Mapping[str, Any] | None = None,
        *,
        learner: Any = "auto",
        dims: Any = None,
        bits: Any = None,
        total_bits: int | None = None,
        design_bytes: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.views = views
        self.learner = learner
        self.dims = dims
        self.bits = bits
        self.total_bits = total_bits
        self.design_bytes = design_bytes
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _settings(self) -> dict[str, Any]:
        settings = self.get_params(deep=False)
        return {"seed": settings.pop("random_state")} | {
            key: value for key, value in settings.items() if key != "views"
        }

    def _training(self, X: Any, y: Any, fewest: int) -> tuple[dict[str, Any], Array]:
        if _is_views(X):
            return dict(X), column_or_1d(y, warn=True)
        matrix, labels = validate_data(
            self, X, y, ensure_all_finite="allow-nan", ensure_min_samples=fewest, dtype=np.float64
        )
        return self._split(matrix), labels

    def _split(self, matrix: Array) -> dict[str, Any]:
        names = list(getattr(self, "feature_names_in_", []))

        def position(column: Any) -> Any:
            if isinstance(column, str) and column not in names:
                raise InputError(f"X has no column {column!r}; {suggestion(column, names)}")
            return names.index(column) if isinstance(column, str) else column

        views = self.views or {"all": slice(None)}
        return {
            name: matrix[:, own if isinstance(own, slice) else list(map(position, own))]
            for name, own in views.items()
        }

    def _predictions(self, X: Any) -> Any:
        check_is_fitted(self)
        if not _is_views(X):
            X = self._split(
                validate_data(self, X, reset=False, ensure_all_finite="allow-nan", dtype=np.float64)
            )
        return self.design_.predict(X).predictions


class FederatedClassifier(ClassifierMixin, _Federated):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        views, labels = self._training(X, y, fewest=2)
        check_classification_targets(labels)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("The labels have one class, and a design needs two or more.")
        self.design_ = api.design_classifier(views, numbers, group=groups, **self._settings())
        return self

    def predict_proba(self, X: Any) -> Array:
        return self._predictions(X).select(f"probability_{k}" for k in range(len(self.classes_))).to_numpy()

    def predict(self, X: Any) -> Array:
        choices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[choices]


class FederatedRegressor(RegressorMixin, _Federated):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        views, labels = self._training(X, y, fewest=4)
        self.design_ = api.design_regressor(
            views, labels.astype(np.float64), group=groups, **self._settings()
        )
        return self

    def predict(self, X: Any) -> Array:
        return self._predictions(X)["prediction"].to_numpy().copy()
