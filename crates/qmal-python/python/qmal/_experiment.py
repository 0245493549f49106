"""The rows and the models of an experiment, as the library takes them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _convert, _native, _table
from ._estimator import Classifier
from ._foreign import Foreign

if TYPE_CHECKING:
    from ._native import Given, Run

# The keywords of `read` that `evaluate` and `compare` share.
OPTIONS = [
    "groups",
    "ids",
    "split",
    "by",
    "positive",
    "unlabelled",
    "drop",
    "keep",
    "keep_leaks",
    "categorical",
]


class Rows(NamedTuple):
    """qmal's own models see the first `width` features. `given` readies a model for these rows."""

    data: _native.Data
    width: int
    is_test: list[bool] | None
    given: Callable[[Any, dict[str, Any]], Given]


def read(
    models: list[Any],
    own: Classifier,
    adds_own_model: bool,
    run: Run,
    X: Any,
    y: Any,
    times: Any,
    *,
    groups: Any = None,
    ids: Any = None,
    split: Any = None,
    by: Any = None,
    positive: Any = None,
    unlabelled: Any = None,
    drop: Any = (),
    keep: Any = (),
    keep_leaks: bool = False,
    categorical: Any = (),
) -> Rows:
    """Reads the rows for these `models`. What no keyword says of them, `own`'s parameters do."""
    roles = [y, times, groups, ids, split]
    named = [role for role in roles if isinstance(role, str)]
    y, times, groups, ids, split = (_per_row(X, role) for role in roles)
    keep = [*_convert.listed(keep), *_convert.listed(own.keep)]
    if by is None:
        others = [*_convert.listed(drop), *_convert.listed(categorical)]
        by = _table.usual_families(X, [*named, *keep, *others])
    by_name, by = by if isinstance(by, str) else None, _per_row(X, by)
    if by_name not in [None, *keep, *_convert.listed(categorical)] and _table.holds_codes(by):
        named.append(str(by_name))
    if by is not None:
        by = str(_convert.column_name(by) or "family"), _convert.cells_as_text(by)
    needs = _table.Needs(
        by_own_model=adds_own_model or any(isinstance(each, Classifier) for each in models),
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
        by=by,
        ids=ids,
        id_columns=table.id_columns,
    )

    def given(model: Any, fit_params: dict[str, Any]) -> Given:
        if isinstance(model, Classifier):
            return model._settings()
        classes, order = np.unique(labels.behind(numbered), return_inverse=True)
        foreign = Foreign(model, fit_params, table.restore, classes, order)
        return foreign.name, foreign

    if table.bookkeeping:
        data.audit(table.bookkeeping, run)
    return Rows(data, table.width, None if split is None else _is_test(split), given)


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
