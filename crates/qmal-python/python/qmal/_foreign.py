"""Any Python model with `fit` and `predict`, as the evaluation loop calls it."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, clone
from sklearn.utils import _safe_indexing

from . import _native

if TYPE_CHECKING:
    from ._native import Answers, Floats, Rows


@dataclass(frozen=True)
class Foreign:
    """Called with training rows, it fits a fresh model and returns what predicts with it."""

    model: Any
    fit_params: dict[str, Any]
    restore: Callable[[Rows], Any]
    """Gives the library's rows the container and the types of the user's `X`."""
    classes: NDArray[Any]
    order: NDArray[np.intp]
    """Where each of the library's classes is among the user's sorted `classes`."""

    @property
    def name(self) -> str:
        return name_of(self.model)

    def __call__(self, data: _native.Data, seed: int) -> Callable[[Rows], Answers]:
        rows, numbers, weights = data.parts()
        model, X, y = self._fresh(seed), self.restore(rows), self.classes[self.order][numbers]
        if np.all(weights == 1):
            model.fit(X, y, **self.fit_params)
        elif _takes_weights(model):
            model.fit(X, y, sample_weight=weights, **self.fit_params)
        else:
            copies = _copies(weights)
            model.fit(_safe_indexing(X, copies), y[copies], **self.fit_params)

        def predict(rows: Rows) -> Answers:
            said, scores = self._answers(model, self.restore(rows))
            if not np.isfinite(scores).all():
                raise ValueError(f"{self.name} gave a score that is not finite")
            return np.argsort(self.order)[said].astype(np.int64), scores[:, self.order]

        return predict

    def _fresh(self, seed: int) -> Any:
        """An untrained copy, in which every `random_state` follows the evaluation's seed."""
        if isinstance(self.model, type) or not hasattr(self.model, "fit"):
            model = self.model()
        else:
            has_parameters = hasattr(self.model, "get_params")
            model = clone(self.model) if has_parameters else copy.deepcopy(self.model)
        if isinstance(model, BaseEstimator):
            states = [name for name in model.get_params() if name.endswith("random_state")]
            seeds = np.random.default_rng(seed).integers(2**31, size=len(states))
            model.set_params(**dict(zip(sorted(states), seeds.tolist(), strict=True)))
        return model

    def _answers(self, model: Any, X: Any) -> tuple[NDArray[np.intp], Floats]:
        """Positions among the user's classes, and a score for each of those."""
        quiet = (
            {"verbose": self.fit_params["verbose"]}
            if hasattr(model, "compile") and "verbose" in self.fit_params
            else {}
        )
        said = np.asarray(model.predict(X, **quiet))
        if said.ndim == 2 and said.dtype.kind == "f":
            scores = self._spread(said, self.classes)
            return np.argmax(scores, axis=1), scores
        positions = self._positions(said.ravel())
        own = getattr(model, "classes_", self.classes)
        if hasattr(model, "predict_proba"):
            return positions, self._spread(np.asarray(model.predict_proba(X)), own)
        if hasattr(model, "decision_function"):
            margins = np.asarray(model.decision_function(X)).reshape(len(positions), -1)
            if margins.shape[1] == 1:
                margins = np.hstack([np.zeros_like(margins), margins])
            return positions, self._spread(softmax(margins, axis=1), own)
        return positions, np.eye(len(self.classes))[positions]

    def _spread(self, scores: Any, own: Any) -> Floats:
        """Scores of the model's `own` classes as those of all. One column is the second's."""
        scores = np.asarray(scores, np.float64).reshape(len(scores), -1)
        if np.any((scores < 0) | (scores > 1)):
            raise ValueError(f"{self.name} must give scores from 0 to 1, not logits")
        if scores.shape[1] == 1 and len(own) == 2:
            scores = np.hstack([1 - scores, scores])
        if scores.shape[1] != len(own):
            raise ValueError(f"{self.name} gave {scores.shape[1]} scores for {len(own)} classes")
        spread = np.zeros((len(scores), len(self.classes)))
        spread[:, self._positions(np.asarray(own))] = scores
        return spread

    def _positions(self, labels: NDArray[Any]) -> NDArray[np.intp]:
        unknown = labels[~np.isin(labels, self.classes)]
        if len(unknown):
            raise ValueError(f"{self.name} predicted {unknown[0]!r}, which is no class of y")
        return np.searchsorted(self.classes, labels)


def _takes_weights(model: Any) -> bool:
    parameters = inspect.signature(model.fit).parameters.values()
    is_named = any(each.name == "sample_weight" for each in parameters)
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
    if not isinstance(model, BaseEstimator):
        return is_named or takes_any
    # A search passes its keywords on. A pipeline wants them named by step.
    parts = model.get_params().values()
    inner = [each for each in parts if isinstance(each, BaseEstimator) and hasattr(each, "fit")]
    is_search = takes_any and hasattr(model, "refit")
    return (is_named or is_search) and all(map(_takes_weights, inner))


def _copies(weights: Floats) -> NDArray[np.intp]:
    """Each row as often as its weight says; what a fraction leaves over goes to the next row."""
    counts = np.diff(np.round(np.cumsum(weights)), prepend=0).astype(np.intp)
    return np.repeat(np.arange(len(weights)), counts)


def name_of(model: Any) -> str:
    """That of a function or a class, or else of the model's class."""
    return str(getattr(model, "__name__", type(model).__name__))
