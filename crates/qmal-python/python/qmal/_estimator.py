"""What all of qmal's classifiers share."""

from __future__ import annotations

import copy
import json
import warnings
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from . import _convert, _native, _settings, _table
from ._learning import ChangedVerdict, Explanation, Reason, Update

if TYPE_CHECKING:
    from ._native import Floats, OwnModel, Rows, Run


class _Verdicts(NamedTuple):
    """What the native model says, with the classes in its order. The reasons are by row."""

    numbers: NDArray[np.int64]
    scores: Floats
    probabilities: Floats | None
    novelty: Floats
    unusable: dict[int, str]
    rejected: dict[int, str]


@dataclass(frozen=True, repr=False)
class MonitorReport:
    """The `slots` and the `note` of `qmal monitor --json`. It prints as that command's table."""

    slots: list[dict[str, Any]]
    note: str
    _table: str

    def __repr__(self) -> str:
        return self._table


@_settings.with_settings(lambda setting: setting.models == _native.models())
class Classifier(ClassifierMixin, BaseEstimator):
    """What all of qmal's classifiers share. A fit imputes, selects, scales, resamples and tunes.

    Parameters
    ----------
    positive : which of two classes is malware; by default a usual name for it
    keep, keep_leaks : columns that give the label away and get no warning, or all of those
    allow_trivial : whether a model that is no better than one answer may be saved
    reject : the predictions to set aside: "confidence:SCORE", "share:SHARE", "quartile" or
        "conformal:LEVEL". `predict` then gives -1 for them, or None if -1 is a class. Changing
        this or `unknown` takes a new fit.
    malware_share : the share of malware that `probabilities` assume, or None for that of `y`.
        It may be changed after the fit.
    unknown : the rate of false alarms at which rows that look like no class get -1, or None
    no_calibration : whether to skip the fits on parts of the rows, which give the probabilities
    accept_changes : whether to predict rows whose columns hold other values than in training
    random_state : the seed, which fixes the result on any number of threads
    n_jobs : the number of threads, or None for one on each core
    memory : the memory budget, such as "4GiB", or None for half of what is available
    checkpoint : a file that keeps finished pieces of quantum kernels and VQC training, or None
    backend : where quantum kernels are computed, "cpu" or "gpu". It may be changed after the fit.
    adapter : a part of the name of the GPU to use, or None for the best one

    Attributes
    ----------
    classes_ : the sorted labels
    diagnostics_ : the settings that were used, and what the fit found
    backend_ : the `adapter` of the fit and the values that it computed, or None on the CPU
    """

    positive: Any = None
    keep: Any = None
    keep_leaks: bool = False
    allow_trivial: bool = False
    reject: str | None = None
    malware_share: float | None = None
    unknown: float | None = None
    no_calibration: bool = False
    accept_changes: bool = False
    random_state: Any = 0
    n_jobs: int | None = None
    memory: int | str | None = None
    checkpoint: str | PathLike[str] | None = None
    backend: str = "cpu"
    adapter: str | None = None

    _model_name: ClassVar[str]
    _semi_supervised: ClassVar[bool] = False
    # Why the model is no better than one answer, if it is not.
    _triviality = None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        times: Any = None,
        groups: Any = None,
        ids: Any = None,
    ) -> Self:
        """Trains on an array, a sparse matrix or a data frame, in which NaN is a missing cell.

        `times`, `groups` and `ids` shape the splits of tuning and of the threshold. It warns of a
        column that gives the label away, and of a model that is no better than one answer.
        """
        data, classes = self._data(X, y, sample_weight, times=times, groups=groups, ids=ids)
        model, triviality, usage = _native.fit(
            self._settings(), data, self._service(), self.allow_trivial, self._run()
        )
        return self._adopt(model, classes, triviality, json.loads(usage))

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class. It raises if a row has nothing that the model can judge.

        With `reject` or `unknown` it is `predict_or_abstain`.
        """
        if self.reject or self.unknown:
            return self.predict_or_abstain(X)
        numbers, scores, _, _, reasons, _ = self._verdicts(X)
        if reasons:
            raise ValueError(f"{_first_of(reasons)}; predict_or_abstain answers the other rows")
        return self._classes_of(numbers, scores)

    def predict_or_abstain(self, X: Any) -> NDArray[Any]:
        """Each row's class, or -1 where the model cannot tell; None there, if -1 is a class."""
        return self._labels(self._verdicts(X))

    def predict_proba(self, X: Any) -> Floats:
        """A score for each of `classes_`. They sum to 1; `probabilities` calibrates them.

        A row that has nothing that the model can judge gets NaN, with a warning.
        """
        verdicts = self._verdicts(X)
        return self._by_class(verdicts.scores, verdicts.unusable)

    def probabilities(self, X: Any) -> Floats:
        """The probability of each of `classes_`, calibrated on rows that the fit did not see.

        The likeliest class need not be the predicted one, which follows the scores.
        """
        verdicts = self._verdicts(X)
        if verdicts.probabilities is None:
            raise ValueError(
                "the model has no probabilities; fit it again with calibration, on enough rows of "
                "two classes"
            )
        return self._by_class(verdicts.probabilities, verdicts.unusable)

    def verdicts(self, X: Any) -> dict[str, NDArray[Any]]:
        """The columns `label`, `score`, `probability`, `novelty` and `reason` of `qmal predict`.

        Labels are those of `predict_or_abstain`. A figure that a row lacks is NaN.
        """
        verdicts = self._verdicts(X)
        numbers, scores, probabilities, novelty, unusable, rejected = verdicts
        rows, has_label = np.arange(len(numbers)), numbers >= 0
        score = np.where(has_label, scores[rows, numbers], scores.max(axis=1))
        score[list(unusable)] = np.nan
        probability = np.nan if probabilities is None else probabilities[rows, numbers]
        reason = np.where(has_label, "", _native.ABSTAINS).astype(object)
        for row, text in (unusable | rejected).items():
            reason[row] = text
        return {
            "label": self._labels(verdicts),
            "score": score,
            "probability": np.where(has_label, probability, np.nan),
            "novelty": novelty,
            "reason": reason,
        }

    def monitor(self, X: Any, times: Any = None, *, slot: str = "month") -> MonitorReport:
        """For each slot of time an estimated F1, an alarm, and the features that moved.

        It needs no labels, and the estimate is optimistic under drift. `times` has one for each
        row, or names a column of the frame `X`. Without it all rows are one slot, unless the
        frame has dates, which is an error.
        """
        times = X[times] if isinstance(times, str) else times
        rows, run = self._rows(X), self._run_with(0)
        if times is None:
            _table.check_no_dates(X, {name for _, name, _ in self._model.used_columns})
        times = None if times is None else _convert.distinct_texts(times)
        findings, table = self._in_the_field().monitor(rows, times, slot, run)
        return MonitorReport(**json.loads(findings), _table=table)

    def decision_function(self, X: Any) -> Floats:
        """The logarithm of each score. For two classes it is the log-odds of `classes_[1]`, shifted
        by any threshold, so that it is above 0 where that class is predicted."""
        verdicts = self._verdicts(X)
        logarithms: Floats = _logarithm(self._by_class(verdicts.scores, verdicts.unusable))
        if len(self.classes_) != 2:
            return logarithms
        threshold = self.diagnostics_.get("threshold", 0.5)
        logarithms[:, self._positions] -= _logarithm(np.array([1 - threshold, threshold]))
        size = np.maximum(abs(logarithms[:, 1] - logarithms[:, 0]), np.finfo(float).tiny)
        return np.where(self._classes_of(*verdicts[:2]) == self.classes_[1], size, -size)

    def explain(self, X: Any, top: int | None = 5) -> list[Explanation | None]:
        """For each row, the `top` columns that speak for its class; with None, all for and against.

        A row that the model cannot judge gets None, while a rejected one is explained. Where the
        contributions are sampled, `random_state` fixes them.
        """
        rows, top = self._rows(X, whole=True), None if top is None else _convert.count("top", top)
        found = _native.explain(self._model, rows, top, self.accept_changes, self._run())
        labels = self.classes_[self._positions].tolist()
        return [
            why and Explanation(labels[why[0]], [Reason(*each) for each in why[1]], *why[2:])
            for why in found
        ]

    def suggest(self, X: Any, count: int = 50) -> NDArray[np.intp]:
        """The positions of up to `count` rows to label next: the best first, and no two equal."""
        rows, count = self._rows(X, whole=True), _convert.count("count", count)
        picked = _native.suggest(self._model, rows, count, self.accept_changes, self._run())
        return np.array(picked, np.intp)

    def update(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        pool: Any = None,
        label_weight: float | None = None,
        no_pseudo_labels: bool = False,
        forget: bool = False,
        times: Any = None,
        groups: Any = None,
        ids: Any = None,
    ) -> Update:
        """A new model with this one's settings and seed, and the verdicts that changed.

        `X` and `y` hold all the labelled rows: the old ones, unless it may `forget` some, and the
        new ones, which count `label_weight` times (10 by default). `pool` has the rows that
        `suggest` chose from. Boosted trees also learn those that they are sure of. Its verdicts
        are compared or, without it, those of `X`. This model stays as it is.
        """
        rows, labels = self._rows(X, whole=True), _convert.Labels.of(y, self._semi_supervised)
        data = _convert.data(
            rows,
            (_convert.names(labels.classes), labels.numbers),
            columns=_native.all_columns(self._model),
            weights=sample_weight,
            keep=self.keep,
            keep_leaks=self.keep_leaks,
            times=times,
            groups=groups,
            ids=ids,
        )
        if leaks := data.leaks(self._run()):
            warnings.warn(leaks, stacklevel=2)
        model, (counts, changed), usage = _native.update(
            self._in_the_field(),
            data,
            None if pool is None else self._rows(pool, whole=True),
            (label_weight, no_pseudo_labels, forget, self.allow_trivial),
            self.accept_changes,
            self._run(),
        )
        classes = self.classes_ if len(self.classes_) == 2 else labels.classes
        known = np.concatenate([self.classes_, classes])
        own: dict[str | None, Any] = dict(zip(_convert.names(known), known.tolist(), strict=True))
        changes = [ChangedVerdict(row, own.get(old), own.get(new)) for row, old, new in changed]
        updated = copy.copy(self)._adopt(model, classes, usage=json.loads(usage))
        return Update(updated, changes, *counts)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model file, which `qmal.load` and `qmal predict` open."""
        check_is_fitted(self)
        if self._triviality and not self.allow_trivial:
            raise ValueError(self._triviality)
        self._in_the_field().save(path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _settings(self) -> OwnModel:
        return getattr(self, "model", self._model_name), _settings.changed(self)

    def _service(self) -> _native.Service:
        return self.reject, self.malware_share, self.unknown, self.no_calibration

    def _run(self) -> Run:
        return self._run_with(self.random_state)

    def _run_with(
        self,
        random_state: Any,
        n_jobs: int | None = None,
        memory: int | str | None = None,
        backend: str | None = None,
        adapter: str | None = None,
    ) -> Run:
        """The same, with those of these that are given in place of its own."""
        seed = self.random_state if random_state is _convert.UNSET else random_state
        own_adapter = self.adapter if backend in (None, self.backend) else None
        hardware = backend or self.backend, adapter or own_adapter
        return _convert.run(
            seed, n_jobs or self.n_jobs, memory or self.memory, self.checkpoint, hardware
        )

    def _data(
        self, X: Any, y: Any, sample_weight: Any, **facts: Any
    ) -> tuple[_native.Data, NDArray[Any]]:
        columns, name = _convert.columns(X), _convert.column_name(y)
        X, y = validate_data(self, X, y, **_convert.ARRAY_CHECKS)
        labels = _convert.Labels.of(y, self._semi_supervised, name)
        if sample_weight is not None:
            sample_weight = _check_sample_weight(sample_weight, X, dtype=np.float64)
        data = _convert.data(
            _convert.rows(X),
            labels.all_as_classes(self.positive, "target_fpr" in self._settings()[1]),
            columns=columns,
            weights=None if sample_weight is None else _check_sample_weight(sample_weight, X),
            keep=self.keep,
            keep_leaks=self.keep_leaks,
            **facts,
        )
        if leaks := data.leaks(self._run()):
            warnings.warn(leaks, stacklevel=3)
        return data, labels.classes

    def _adopt(
        self,
        model: _native.Model,
        classes: NDArray[Any],
        triviality: str | None = None,
        usage: dict[str, Any] | None = None,
    ) -> Self:
        classes = _convert.with_malware(classes, model.classes)
        self._model, self._positions = model, _convert.positions(model.classes, classes)
        self.classes_, self.diagnostics_ = classes, json.loads(model.diagnostics)
        self._triviality, self.backend_ = triviality, usage
        if triviality:
            warnings.warn(triviality, stacklevel=3)
        if model.rejection_warning:
            warnings.warn(model.rejection_warning, stacklevel=3)
        return self

    def _in_the_field(self) -> _native.Model:
        """The model, with the `malware_share` that is set now. The rules need a fit to change."""
        if not self._model.has_rules((self.reject, None, self.unknown, False)):
            reject, _, unknown, _ = self._model.service
            raise ValueError(
                f"the model was fitted with {reject=} and {unknown=}, but now has "
                f"reject={self.reject!r} and unknown={self.unknown!r}; fit it again, "
                f"or set them back"
            )
        if self._model.service[1] != self.malware_share:
            self._model = self._model.with_malware_share(self.malware_share)
        return self._model

    def _rows(self, X: Any, whole: bool = False) -> Rows:
        """New rows, with the model's columns. `whole` also takes a frame's unused ones."""
        check_is_fitted(self)
        if hasattr(self, "feature_names_in_") and hasattr(X, "iloc") and not hasattr(X, "sparse"):
            columns = self._model.used_columns
            if whole:
                columns = _table.with_unused(columns, _native.all_columns(self._model), X)
            X = _table.columns_by_name(X, columns, self.n_features_in_)
        else:
            X = validate_data(self, X, reset=False, **_convert.ARRAY_CHECKS)
        return _convert.with_infinities_missing(_convert.rows(X))

    def _verdicts(self, X: Any) -> _Verdicts:
        rows, run = self._rows(X), self._run_with(0)
        return _Verdicts(*self._in_the_field().predict(rows, self.accept_changes, run))

    def _labels(self, verdicts: _Verdicts) -> NDArray[Any]:
        said = self._classes_of(verdicts.numbers, verdicts.scores)
        mark = None if "-1" in self._model.classes else -1
        said = said if said.dtype.kind in "if" and mark else said.astype(object)
        said[verdicts.numbers < 0] = mark
        return said

    def _by_class(self, scores: Floats, reasons: dict[int, str]) -> Floats:
        """In the order of `classes_`, with NaN in the rows that have a reason."""
        ordered: Floats = scores[:, np.argsort(self._positions)]
        if reasons:
            warnings.warn(_first_of(reasons), stacklevel=3)
            ordered[list(reasons)] = np.nan
        return ordered

    def _classes_of(self, numbers: NDArray[np.int64], scores: Floats) -> NDArray[Any]:
        """A row without an answer gets its best class."""
        unanswered = numbers < 0
        positions = self._positions[numbers]
        positions[unanswered] = np.argmax(
            scores[unanswered][:, np.argsort(self._positions)], axis=1
        )
        return np.asarray(self.classes_[positions])


def _first_of(reasons: dict[int, str]) -> str:
    row, others = min(reasons), len(reasons) - 1
    return f"row {row} gets no verdict: {reasons[row]}" + (
        f" (and {others} more)" if others else ""
    )


def _logarithm(scores: Floats) -> Floats:
    """A score of 0 counts as the smallest that can be told from it beside 1."""
    return np.log(np.maximum(scores, np.finfo(float).eps))
