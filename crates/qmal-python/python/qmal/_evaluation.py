"""Time-aware evaluation of any model."""

from __future__ import annotations

import html
import json
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _convert, _native
from ._classifiers import Classifier
from ._foreign import Foreign

if TYPE_CHECKING:
    from ._native import Given


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found. It prints as tables, and shows as the report in a notebook.

    Its keys are those of `qmal evaluate --json`, as in `result["aut"]["f1"]`.
    """

    _json: str = field(repr=False)
    _text: str = field(repr=False)
    _page: str = field(repr=False)
    _cell: str = field(repr=False)

    @cached_property
    def figures(self) -> dict[str, Any]:
        """Everything, as plain values."""
        return dict(json.loads(self._json))

    def __getitem__(self, key: str) -> Any:
        return self.figures[key]

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        # A frame keeps the page's style out of the notebook.
        page, style = html.escape(self._page), "width: 100%; height: 800px; border: 0"
        return f'<iframe sandbox srcdoc="{page}" style="{style}"></iframe>'

    def save_report(self, path: str | PathLike[str]) -> None:
        """Writes the report: one self-contained page."""
        _native.write_text(path, self._page)


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    times: Any = None,
    *,
    baseline: Any = "usual",
    groups: Any = None,
    positive: Any = None,
    fit_params: dict[str, Any] | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    _cell: tuple[int, str] = (0, ""),
    **protocol: Any,
) -> Evaluation:
    """Trains and tests a model by TESSERACT's timeline if rows have `times`, else by hold-outs.

    Parameters
    ----------
    model : one of qmal's classifiers, any object with `fit` and `predict`, or a function that
        makes one. Each fit gets a fresh copy, so pass it untrained. `predict` may give labels or,
        as Keras does, probabilities. The model is given `sample_weight` if rows have weights.
    times : dates, date-times, months, years or Unix seconds, as values or as text
    baseline : another such model, None, or "usual" for the one that qmal's own classifier has
    groups : a key for each row; random splits keep equal keys on one side
    positive : which of two classes is malware, if their names do not say
    fit_params : more keywords for the model's `fit`
    **protocol : the command line's options, with `_` for `-`: `protocol`, `samples`, `test_size`,
        `repeats`, `folds`, `labelled_share`, `test_ratio`, `thin`, `train_months`, `train_window`,
        `slot`, `start`, `window`, `label_budget`, `labelling`, `label_delay`, `label_weight`,
        `reject`, `train_ratio` and `kfold_reference`
    """
    is_own = isinstance(model, Classifier)
    labels = _convert.Labels.of(y, is_own and model._semi_supervised)
    data = labels.data(
        _convert.checked_rows(X),
        model.positive if is_own and positive is None else positive,
        columns=_convert.column_names(X),
        times=None if times is None else _spelled(times),
        groups=None if groups is None else _distinct(groups)[1],
    )

    def given(model: Any, fit_params: dict[str, Any]) -> Given:
        if isinstance(model, Classifier):
            return model._settings()
        foreign = Foreign(model, fit_params, X, labels.classes)
        return foreign.name, foreign

    as_usual = isinstance(baseline, str) and baseline == "usual"
    if isinstance(baseline, str) and not as_usual:
        shared = model._settings() if is_own else {}
        other: Given | None = {**shared, "model": baseline}
    else:
        other = None if as_usual or baseline is None else given(baseline, {})
    ours, run = given(model, fit_params or {}), _convert.run(random_state, n_jobs)
    return Evaluation(*_native.evaluate(ours, other, as_usual, data, protocol, _cell, run))


def _distinct(values: Any) -> tuple[NDArray[Any], NDArray[np.uintp]]:
    distinct, positions = np.unique(np.asarray(values), return_inverse=True)
    return distinct, positions.astype(np.uintp)


def _spelled(times: Any) -> tuple[list[str], NDArray[np.uintp]]:
    """Each distinct time as text, which keeps its precision, and each row's position among them."""
    times = np.asarray(times)
    distinct, positions = _distinct(times.astype(str) if times.dtype == object else times)
    return distinct.astype(str).tolist(), positions
