"""Feature selection and resampling."""

from __future__ import annotations

import json
import numbers
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _convert, _native


class Selector(SelectorMixin, BaseEstimator):
    """Keeps the `k` best columns, in their own order.

    Parameters
    ----------
    method : "xgboost", "tree", "chi2", "mutual-info", "variance" or "mrmr"

    Attributes
    ----------
    ranking_ : the positions of the kept columns, the best first
    """

    def __init__(
        self, method: str = "xgboost", k: int = 20, random_state: Any = 0, n_jobs: int | None = None
    ) -> None:
        self.method, self.k, self.random_state, self.n_jobs = method, k, random_state, n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, **_convert.ARRAY_CHECKS)
        data = _convert.data(_convert.rows(X), _convert.Labels.of(y).all_as_classes())
        run = _convert.run(self.random_state, self.n_jobs)
        self.ranking_ = np.array(_native.select(f"{self.method}:{self.k}", data, run), np.intp)
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.ranking_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags


class Resampler(BaseEstimator):
    """Adds or removes training rows. It is a step for imbalanced-learn's `Pipeline`.

    Parameters
    ----------
    method : what the command line's `--resample` takes: "smote", "adasyn", "centroids", "enn",
        "tomek", "smote-enn", "smote-tomek", "over" or "under", perhaps as in "smote:0.5,k=3+under"
    sampling_strategy : "auto", or the ratio of a single method, as in imbalanced-learn

    Attributes
    ----------
    stages_ : each stage's name, its rows in each of `stage_classes_`, and its notes
    """

    sampling_strategy: Any = "auto"
    # imbalanced-learn's ensembles ask for this, and then set `sampling_strategy`.
    _sampling_type = "ensemble"

    def __init__(
        self,
        method: str = "smote",
        random_state: Any = 0,
        n_jobs: int | None = None,
        sampling_strategy: Any = "auto",
    ) -> None:
        self.method, self.random_state, self.n_jobs = method, random_state, n_jobs
        self.sampling_strategy = sampling_strategy

    def fit(self, X: Any, y: Any) -> Self:
        """Resamples, and keeps only `stages_`."""
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The new rows and labels, in the kinds of container that were given."""
        rows, classes = validate_data(self, X, y, **_convert.ARRAY_CHECKS)
        labels = _convert.Labels.of(classes)
        run = _convert.run(self.random_state, self.n_jobs)
        given = _convert.data(_convert.rows(rows), labels.all_as_classes())
        data, stages = _native.resample(self._method(), given, run)
        self.stages_ = json.loads(stages)
        self.stage_classes_ = labels.classes[_convert.positions(data.classes, labels.classes)]
        resampled, numbers, _ = data.parts()
        said = self.stage_classes_[numbers]
        is_series = hasattr(y, "iloc") and hasattr(y, "name")
        return _convert.like(X, resampled), type(y)(said, name=y.name) if is_series else said

    def _method(self) -> str:
        ratio = self.sampling_strategy
        if ratio == "auto":
            return self.method
        if not isinstance(ratio, numbers.Real) or "+" in self.method:
            raise ValueError(
                f"sampling_strategy={ratio!r} is not valid: expected 'auto', or a ratio for a "
                "single method"
            )
        return f"{self.method}{',' if ':' in self.method else ':'}ratio={ratio}"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        return tags
