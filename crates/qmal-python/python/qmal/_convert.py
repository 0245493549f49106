"""Arrays, sparse matrices and data frames as the native module takes them, and back."""

from __future__ import annotations

import numbers
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from . import _native

if TYPE_CHECKING:
    from ._native import Rows, Run

# The library names a cell that is not finite, so scikit-learn need not read them all first.
ARRAY_CHECKS = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": False}


def run(random_state: Any, n_jobs: int | None) -> Run:
    """The seed and the threads. A seed that is a number is the command line's `--seed`."""
    if not isinstance(random_state, numbers.Integral):
        random_state = check_random_state(random_state).randint(2**31)
    if not 0 <= int(random_state) < 2**64:
        raise ValueError(f"random_state is {random_state}, but must be from 0 to 2**64 - 1")
    return int(random_state), None if n_jobs is None or n_jobs < 0 else n_jobs


def rows(X: Any) -> Rows:
    """`X` has passed `ARRAY_CHECKS`."""
    if not sparse.issparse(X):
        return np.asarray(X)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X.data, X.indices.astype(np.uint32), X.indptr.astype(np.uintp), X.shape[1]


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


def column_names(X: Any) -> list[str] | None:
    return [str(name) for name in X.columns] if hasattr(X, "columns") else None


@dataclass(frozen=True)
class Labels:
    """The user's sorted classes, and each row's position among them or -1."""

    classes: NDArray[Any]
    numbers: NDArray[np.int64]

    @classmethod
    def of(cls, y: Any, minus_one_is_unlabelled: bool = False) -> Labels:
        y = column_or_1d(y, warn=True)
        known = np.ones(len(y), bool)
        if minus_one_is_unlabelled:
            known = y != ("-1" if y.dtype.kind in "SU" else -1)
        check_classification_targets(y[known])
        classes, positions = np.unique(y[known], return_inverse=True)
        numbers = np.full(len(y), -1, np.int64)
        numbers[known] = positions
        return cls(classes, numbers)

    def data(self, native: Rows, positive: Any = None, **more: Any) -> _native.Data:
        named = None if positive is None else names(np.asarray([positive]))[0]
        return _native.Data(native, self.numbers, names(self.classes), positive=named, **more)


def names(classes: NDArray[Any]) -> list[str]:
    """What a model file calls each class."""
    return [str(int(each) if isinstance(each, float) else each) for each in classes.tolist()]


def positions(native: list[str], classes: NDArray[Any]) -> NDArray[np.intp]:
    """Where each of the library's classes, of which malware is the second, is among the user's."""
    position_of = {name: position for position, name in enumerate(names(classes))}
    return np.array([position_of[name] for name in native], np.intp)
