"""Arrays, sparse matrices and data frames as the native module takes them, and back."""

from __future__ import annotations

import numbers
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from . import _native

if TYPE_CHECKING:
    from ._native import Column, Hardware, Numbered, Rows, Run

# The library names a cell that is not finite, so scikit-learn need not read them all first.
ARRAY_CHECKS = {
    "accept_sparse": "csr",
    "dtype": [np.float64, np.float32],
    "ensure_all_finite": False,
}


class _Unset:
    """Stands for an argument that was left out, where None has a meaning of its own."""

    def __repr__(self) -> str:
        return "<the model's own>"


UNSET = _Unset()
CPU: Hardware = ("cpu", None)


def run(
    random_state: Any,
    n_jobs: int | None,
    memory: Any = None,
    checkpoint: Any = None,
    hardware: Hardware = CPU,
) -> Run:
    """How a call runs. A seed that is a number is the command line's `--seed`."""
    if not isinstance(random_state, numbers.Integral):
        random_state = check_random_state(random_state).randint(2**31)
    if not 0 <= int(random_state) < 2**64:
        raise ValueError(f"random_state is {random_state}, but must be from 0 to 2**64 - 1")
    threads = None if n_jobs is None or n_jobs < 0 else n_jobs
    budget = None if memory is None else str(memory)
    return int(random_state), threads, budget, checkpoint and os.fspath(checkpoint), hardware


def rows(X: Any) -> Rows:
    """`X` has passed `ARRAY_CHECKS`."""
    if not sparse.issparse(X):
        return np.asarray(X)
    if not X.has_canonical_format:
        X = X.astype(np.float64)
        X.sum_duplicates()
    values = X.data.astype(np.float64, copy=False)
    return values, X.indices.astype(np.uint32), X.indptr.astype(np.uintp), X.shape[1]


def with_infinities_missing(native: Rows) -> Rows:
    if isinstance(native, tuple):
        return np.asarray(with_infinities_missing(native[0])), *native[1:]
    # Unlike a test of each cell, the extremes take no memory.
    extremes = [extreme.reduce(native, axis=None, initial=0) for extreme in (np.fmin, np.fmax)]
    return np.where(np.isinf(native), np.nan, native) if np.isinf(extremes).any() else native


def checked_rows(X: Any) -> Rows:
    return rows(check_array(X, **ARRAY_CHECKS))


def like(original: Any, native: Rows) -> Any:
    """Rows from the library, in the kind of container that the user gave."""
    if isinstance(native, tuple):
        values, columns, offsets, width = native
        kind = sparse.csr_matrix if sparse.isspmatrix(original) else sparse.csr_array
        index = np.int32 if max(width, len(values)) < 2**31 else np.int64
        parts = values, columns.astype(index), offsets.astype(index)
        return kind(parts, shape=(len(offsets) - 1, width))
    if hasattr(original, "iloc"):
        return type(original)(native, columns=original.columns)
    return native


def columns(X: Any) -> list[Column] | None:
    return [(str(name), None) for name in X.columns] if hasattr(X, "columns") else None


def _is_missing(values: Any) -> NDArray[np.bool_]:
    if hasattr(values, "isna"):
        return np.asarray(values.isna()).ravel()
    values = np.asarray(values).ravel()
    # Only NaN differs from itself.
    is_nan: NDArray[np.bool_] = np.not_equal(values, values)
    return is_nan | [each is None for each in values] if values.dtype == object else is_nan


def column_name(y: Any) -> Any:
    """The name of a series, or of a frame's only column."""
    return y.columns[0] if hasattr(y, "columns") else getattr(y, "name", None)


def listed(names: Any) -> list[Any]:
    """One name, or any collection of them, as a list."""
    return [names] if isinstance(names, str | int) else list(() if names is None else names)


@dataclass(frozen=True)
class Labels:
    """The user's sorted classes, each row's position among them or -1, and the column's name."""

    classes: NDArray[Any]
    numbers: NDArray[np.int64]
    column: str | None

    @classmethod
    def of(cls, y: Any, minus_one_is_unlabelled: bool = False, column: Any = None) -> Labels:
        column = column_name(y) if column is None else column
        missing = _is_missing(y)
        y, known = column_or_1d(y, warn=True), ~missing
        if minus_one_is_unlabelled:
            known[known] = y[known] != ("-1" if y.dtype.kind in "SU" else -1)
        labelled = y[known]
        if labelled.dtype == object:
            labelled = np.array(labelled.tolist()) if not isinstance(labelled[0], str) else labelled
        check_classification_targets(labelled)
        classes, positions = np.unique(labelled, return_inverse=True)
        numbers = np.full(len(y), -1, np.int64)
        numbers[known] = positions
        return cls(classes, numbers, None if column is None else str(column))

    def as_a_table_has_them(self, positive: Any, unlabelled: Any = None) -> Numbered:
        """Read as the command line reads a column. It raises where that would stop."""
        options = [
            None if each is None else names(np.asarray([each]))[0]
            for each in (positive, unlabelled)
        ]
        return _native.read_labels((names(self.classes), self.numbers), self.column, *options)

    def behind(self, numbered: Numbered) -> NDArray[Any]:
        """The user's own label for each of the library's classes."""
        found, first = np.unique(numbered[1], return_index=True)
        return np.asarray(self.classes[self.numbers[first[found >= 0]]])

    def all_as_classes(self, positive: Any = None, needs_malware: bool = False) -> Numbered:
        """Read as scikit-learn does. Of two classes malware comes second, if it can be told."""
        if len(self.classes) == 2 or positive is not None:
            try:
                numbered = self.as_a_table_has_them(positive, "none")
                if len(numbered[0]) == len(self.classes):
                    return names(self.behind(numbered)), numbered[1]
            except ValueError:
                if needs_malware or positive is not None:
                    raise
        return names(self.classes), self.numbers


def data(
    native: Rows,
    labels: Numbered,
    *,
    keep: Any = (),
    times: Any = None,
    groups: Any = None,
    ids: Any = None,
    id_columns: Iterable[tuple[str, list[str]]] = (),
    **more: Any,
) -> _native.Data:
    """The library's data set. A number in `keep` is a column's position."""
    names = more.get("columns")

    def name(column: Any) -> str:
        if not isinstance(column, numbers.Integral):
            return str(column)
        return names[column][0] if names else f"x{column}"

    return _native.Data(
        with_infinities_missing(native),
        labels,
        keep=list(map(name, listed(keep))),
        times=None if times is None else distinct_texts(times),
        groups=None if groups is None else _groups(groups),
        ids=[*id_columns, *([] if ids is None else [("ids", cells_as_text(ids))])],
        **more,
    )


def cells_as_text(values: Any) -> list[str]:
    """Each value as text, and a missing one as empty text."""
    cells = zip(np.asarray(values, object).ravel().tolist(), _is_missing(values), strict=True)
    return ["" if is_missing else str(cell) for cell, is_missing in cells]


def _groups(values: Any) -> NDArray[np.uintp]:
    """A number for each row's group. A row without one is alone in its own."""
    texts = np.array(cells_as_text(values))
    alone = len(texts) + np.arange(len(texts), dtype=np.uintp)
    return np.where(texts == "", alone, distinct_texts(texts)[1])


def distinct_texts(values: Any) -> tuple[list[str], NDArray[np.uintp]]:
    """Each distinct value as text, which keeps a time's precision, and each row's position."""
    values = np.asarray(values)
    distinct, positions = np.unique(
        values.astype(str) if values.dtype == object else values, return_inverse=True
    )
    return distinct.astype(str).tolist(), positions.astype(np.uintp)


def names(classes: NDArray[Any]) -> list[str]:
    """What a model file calls each class."""
    return [str(int(each) if isinstance(each, float) else each) for each in classes.tolist()]


def with_malware(classes: NDArray[Any], native: list[str]) -> NDArray[Any]:
    """The user's classes, and malware too if a one-class model was given only goodware."""
    if len(classes) == len(native):
        return classes
    with_one = np.append(classes, np.ones_like(classes))
    return with_one if names(with_one) == native else np.unique(native)


def positions(native: list[str], classes: NDArray[Any]) -> NDArray[np.intp]:
    """Where each of the library's classes, of which malware is the second, is among the user's."""
    position_of = {name: position for position, name in enumerate(names(classes))}
    return np.array([position_of[name] for name in native], np.intp)


def count(name: str, value: int) -> int:
    """A number of things to list, as the library takes it."""
    if value < 1:
        raise ValueError(f"{name} must be above 0, but is {value}")
    return min(value, np.iinfo(np.int32).max)
