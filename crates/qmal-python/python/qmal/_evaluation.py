"""Time-aware evaluation of any model."""

from __future__ import annotations

import html
import json
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _convert, _native, _settings, _table
from ._classifiers import Classical
from ._estimator import Classifier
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
    ids: Any = None,
    split: Any = None,
    positive: Any = None,
    unlabelled: Any = None,
    drop: Any = (),
    keep: Any = (),
    keep_leaks: bool = False,
    categorical: Any = (),
    fit_params: dict[str, Any] | None = None,
    random_state: Any = _convert.UNSET,
    n_jobs: int | None = None,
    memory: int | str | None = None,
    _cell: tuple[int, str] = (0, ""),
    **settings: Any,
) -> Evaluation:
    """Trains and tests a model by TESSERACT's timeline if rows have `times`, else by hold-outs.

    It raises a `ValueError` if a column gives the label away.

    Parameters
    ----------
    model : one of qmal's classifiers or its name, any object with `fit` and `predict`, or a
        function that makes one. Each fit gets a fresh copy, so pass it untrained. `predict` may
        give labels or, as Keras does, probabilities. A frame reaches the model with its types.
    y, times, groups, ids, split : a value for each row, or the name of a column of `X`
    times : dates, date-times, months, years or Unix seconds, as values or as text
    baseline : another such model, None, or "usual" for the one that qmal's own classifier has
    groups : random splits keep rows with equal keys on one side
    ids : rows with one id are one sample; by default, a frame's column of hashes
    split : your own split, as "train" and "test", or as flags that are true for testing
    positive : which of two classes is malware, if their names do not say
    unlabelled : the label of rows that have none, such as -1; "none" if every label is a class
    drop, categorical : a frame's columns to leave out, and to turn into indicators
    keep, keep_leaks : columns that stay although they give the label away, or all of those
    fit_params : more keywords for the model's `fit`
    random_state, n_jobs, memory : as in qmal's classifiers, and by default the model's own
    **settings : the command line's other options, with `_` for `-`, such as `label_budget=50`.
        Those of a model, such as `select`, apply to qmal's own model and to a named baseline.
    """
    model = Classical(model=model) if isinstance(model, str) else model
    own = model if isinstance(model, Classifier) else Classical()
    if baseline is None or isinstance(baseline, str):
        settings["baseline"], baseline = baseline or "none", None

    roles = [y, times, groups, ids, split]
    named = [role for role in roles if isinstance(role, str)]
    y, times, groups, ids, split = (_per_row(X, role) for role in roles)
    keep = [*_convert.listed(keep), *_convert.listed(own.keep)]
    models = [model] if baseline is None else [model, baseline]
    needs = _table.Needs(
        by_own_model=any(isinstance(each, Classifier) for each in models)
        or settings.get("baseline", "usual") not in ("usual", "none"),
        by_python_model=not all(isinstance(each, Classifier) for each in models),
        has_times=times is not None,
        keep=keep,
    )
    table = _table.read(X, {*named, *_convert.listed(drop)}, _convert.listed(categorical), needs)
    labels = _convert.Labels.of(y, own._semi_supervised and unlabelled is None)
    positive = own.positive if positive is None else positive
    numbered = labels.as_a_table_has_them(positive, unlabelled)
    data = _convert.data(
        table.rows,
        numbered,
        columns=table.columns,
        keep=keep,
        keep_leaks=keep_leaks or own.keep_leaks,
        times=times,
        groups=groups,
        ids=ids,
        id_columns=table.id_columns,
    )

    def given(model: Any, fit_params: dict[str, Any]) -> Given:
        if isinstance(model, Classifier):
            return model._settings()
        classes, order = np.unique(labels.behind(numbered), return_inverse=True)
        foreign = Foreign(model, fit_params, table.restore, classes, order)
        return foreign.name, foreign

    if fit_params and isinstance(model, Classifier):
        raise ValueError("fit_params= is for a Python model; qmal's own have parameters")
    run = _convert.run(
        own.random_state if random_state is _convert.UNSET else random_state,
        n_jobs or own.n_jobs,
        memory or own.memory,
        own.checkpoint,
    )
    if table.bookkeeping:
        data.audit(table.bookkeeping, run)
    if isinstance(baseline, Classifier) and baseline.random_state not in (0, run[0]):
        warnings.warn(
            "the baseline follows the evaluation's random_state, not its own", stacklevel=2
        )
    return Evaluation(
        *_native.evaluate(
            given(model, fit_params or {}),
            None if baseline is None else given(baseline, {}),
            data,
            table.width,
            None if split is None else _is_test(split),
            _settings.as_text(settings),
            _cell,
            run,
        )
    )


def _per_row(X: Any, values: Any) -> Any:
    if not isinstance(values, str):
        return values
    if values not in getattr(X, "columns", ()):
        raise ValueError(f"X has no column {values!r}")
    return X[values]


def _is_test(split: Any) -> list[bool]:
    sides = np.asarray(split)
    if sides.dtype == bool:
        return list(sides.tolist())
    sides = np.char.lower(sides.astype(str))
    if not np.isin(sides, ["train", "test"]).all():
        raise ValueError("split= must hold 'train' and 'test', or be True for the test rows")
    return list((sides == "test").tolist())
