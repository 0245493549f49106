"""A user's table as the library evaluates it, and as a Python model gets its rows back."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _convert, _native

if TYPE_CHECKING:
    from ._native import Column, Floats, Rows

# Beside a Python model that reads text, qmal's own get a column of this many values as indicators.
MOST_LEVELS = 64


@dataclass(frozen=True)
class Table:
    """The first `width` features are for qmal's own models.

    Any others hold the codes of the columns that are not plain numbers. They let the audit judge
    those columns too, and let `restore` give a Python model the user's own values and types.
    """

    rows: Rows
    columns: list[Column] | None
    width: int
    restore: Callable[[Rows], Any]
    id_columns: list[tuple[str, list[str]]] = field(default_factory=list)
    bookkeeping: list[tuple[str, list[float]]] = field(default_factory=list)
    """Columns such as `fold` and `vt_count`, which are audited but are no features."""


def read(X: Any, drop: Collection[Any], categorical: Collection[Any], needs: Needs) -> Table:
    if hasattr(X, "iloc") and not hasattr(X, "sparse"):
        return _read_frame(X, drop, categorical, needs)
    if drop or categorical:
        raise ValueError("drop= and categorical= name columns, so X must be a pandas frame")
    rows, dtype = _convert.checked_rows(X), getattr(X, "dtype", np.float64)
    width = rows[3] if isinstance(rows, tuple) else rows.shape[1]

    def restore(rows: Rows) -> Any:
        return _convert.like(X, rows).astype(dtype, copy=False)

    return Table(rows, _convert.columns(X), width, restore)


@dataclass(frozen=True)
class Needs:
    """Who reads the table, and what is known of its rows."""

    by_own_model: bool
    by_python_model: bool
    has_times: bool
    keep: Collection[Any]


def _read_frame(X: Any, drop: Collection[Any], categorical: Collection[Any], needs: Needs) -> Table:
    import pandas as pd

    for name in [*drop, *categorical]:
        if name not in X.columns:
            raise ValueError(f"X has no column {name!r}")
    X = X.drop(columns=list(drop))
    own: list[tuple[Column, Floats]] = []
    coded: list[tuple[Column, Floats]] = []
    # For each column that stays, its name, where its feature is, and its type or distinct values.
    sources: list[tuple[Any, bool, int, Any]] = []
    id_columns, bookkeeping, left_out = _ids_in_the_index(X.index, needs), [], []
    for name, cells in X.items():
        numbers = None if name in categorical else _numbers(cells)
        if name not in categorical and name not in needs.keep:
            if _is_identifier(str(name), cells, numbers):
                id_columns.append((str(name), _convert.cells_as_text(cells)))
                left_out += [name] * needs.by_python_model
                continue
            if numbers is not None and _native.is_bookkeeping(str(name)):
                bookkeeping.append((str(name), numbers.tolist()))
                left_out.append(name)
                continue
            if not needs.has_times and _are_times(str(name), cells, numbers):
                raise ValueError(
                    f"the column {name!r} holds dates, which a random split would mix; "
                    f"pass times={name!r} for a timeline, or drop=[{name!r}]"
                )
        if numbers is not None:
            own.append(((str(name), None), numbers))
            if _holds_exactly(cells, numbers):
                sources.append((name, False, len(own) - 1, cells.dtype))
                continue
        codes, values = pd.factorize(cells, sort=True)
        if numbers is None and needs.by_own_model:
            is_categorical = name in categorical or cells.dtype == "category"
            if not is_categorical and not (needs.by_python_model and len(values) <= MOST_LEVELS):
                raise ValueError(
                    f"the column {name!r} holds text, such as {_a_word(cells)!r}; "
                    f"name it in categorical= or in drop="
                )
            own += [((str(name), str(each)), (codes == at) * 1.0) for at, each in enumerate(values)]
        if needs.by_python_model:
            sources.append((name, True, len(coded), pd.Series(values).astype(cells.dtype).array))
            coded.append(((str(name), None), np.where(codes < 0, np.nan, codes)))
    if left_out:
        warnings.warn(
            f"{left_out} are ids or bookkeeping, and no features unless keep= names them",
            stacklevel=4,
        )
    if not own and not coded:
        raise ValueError("X has no column of features")

    def restore(rows: Rows) -> Any:
        matrix = np.asarray(rows)

        def column(is_coded: bool, at: int, kind: Any) -> Any:
            if not is_coded:
                return pd.Series(matrix[:, at]).astype(kind)
            codes = np.nan_to_num(matrix[:, len(own) + at], nan=-1).astype(np.intp)
            return pd.Series(kind.take(codes, allow_fill=True), dtype=kind.dtype)

        frame = pd.DataFrame({at: column(*source[1:]) for at, source in enumerate(sources)})
        return frame.set_axis([source[0] for source in sources], axis=1)

    columns, features = zip(*own, *coded, strict=True)
    return Table(np.array(features).T, list(columns), len(own), restore, id_columns, bookkeeping)


def _ids_in_the_index(index: Any, needs: Needs) -> list[tuple[str, list[str]]]:
    found = []
    for level, name in enumerate(index.names):
        cells = index.get_level_values(level).to_series().reset_index(drop=True)
        numbers = _numbers(cells)
        if _is_identifier(str(name), cells, numbers):
            found.append((str(name), _convert.cells_as_text(cells)))
        elif not needs.has_times and _are_times(str(name), cells, numbers):
            raise ValueError(
                "the index of X holds dates, which a random split would mix; "
                "pass them as times= for a timeline, or drop the index"
            )
    return found


def check_no_dates(X: Any, features: Collection[str]) -> None:
    """Refuses a frame with dates in its index or outside `features`, which call for `times`."""
    if not hasattr(X, "iloc") or hasattr(X, "sparse"):
        return
    for name, cells in X.items():
        if str(name) not in features and _are_times(str(name), cells, _numbers(cells)):
            raise ValueError(
                f"the column {name!r} holds dates; pass times={name!r} for slots of time, "
                f"or drop the column for one slot"
            )
    if X.index.dtype.kind == "M" or X.index.dtype.name.startswith("period"):
        raise ValueError(
            "the index of X holds dates; pass times=X.index for slots of time, "
            "or drop the index for one slot"
        )


def columns_by_name(X: Any, used: list[tuple[int, str, str | None]], width: int) -> Floats:
    """A model's features from a frame, in any order and letter case. Those it never uses are 0."""
    exact = {str(name): at for at, name in enumerate(X.columns)}
    places = {name.strip().casefold(): at for name, at in exact.items()} | exact
    wanted = {name for _, name, _ in used}

    def place(name: str) -> int | None:
        at = places.get(name, places.get(name.strip().casefold()))
        # `REBOOT` must not stand in for `reboot` when the model reads both.
        return at if name in exact or at is None or str(X.columns[at]) not in wanted else None

    rows, numeric = np.zeros((len(X), width)), {}
    for feature, name, level in used:
        if (at := place(name if level is None else f"{name}={level}")) is not None:
            numeric[feature] = at
        elif level is not None and (at := place(name)) is not None:
            texts = _convert.cells_as_text(X.iloc[:, at])
            rows[:, feature] = [text.strip().casefold() == level.casefold() for text in texts]
        else:
            raise ValueError(f"X has no column {name!r}, which the model uses")
    if list(numeric.values()) == list(range(X.shape[1])) and len(numeric) == width:
        return np.asarray(X.to_numpy(np.float64, na_value=np.nan))
    rows[:, list(numeric)] = X.iloc[:, list(numeric.values())].to_numpy(np.float64, na_value=np.nan)
    return rows


def with_unused(
    used: list[tuple[int, str, str | None]], columns: list[Column], X: Any
) -> list[tuple[int, str, str | None]]:
    """Also the model's other `columns` that a frame has, unless it has words for a number."""
    kinds, needed = {str(name): dtype.kind for name, dtype in X.dtypes.items()}, set(used)
    return [
        (at, name, level)
        for at, (name, level) in enumerate(columns)
        if (at, name, level) in needed
        or kinds.get(name if level is None else f"{name}={level}", "O") in "biuf"
        or (level is not None and name in kinds)
    ]


def _numbers(cells: Any) -> Floats | None:
    """The cells as numbers, if that is what they are."""
    if cells.dtype.kind in "mM" or cells.dtype == "category":
        return None
    try:
        numbers: Floats = cells.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError):
        return None
    return numbers


def usual_families(X: Any, taken: Collection[Any]) -> str | None:
    """A frame's column of text that is called `family`, unless it is `taken` for something else."""
    columns = X.columns if hasattr(X, "iloc") and X.ndim == 2 else ()
    names = [name for name in columns if str(name).lower() == "family"]
    return next((name for name in names if name not in taken and _numbers(X[name]) is None), None)


def holds_codes(cells: Any) -> bool:
    """Whether a column holds words, or whole numbers other than 0 and 1."""
    numbers = _numbers(cells)
    return numbers is None or bool(np.any((numbers % 1 == 0) & ~np.isin(numbers, [0, 1])))


def _is_identifier(name: str, cells: Any, numbers: Floats | None) -> bool:
    if numbers is None:
        return _native.is_identifier(name, _convert.cells_as_text(cells))
    return cells.dtype.kind in "iu" and _native.is_identifier(name, []) and cells.max() > 1


def _are_times(name: str, cells: Any, numbers: Floats | None) -> bool:
    if numbers is not None:
        return _native.are_numeric_dates(name, numbers)
    return _native.are_times(_convert.cells_as_text(cells.dropna()[:1000]))


def _holds_exactly(cells: Any, numbers: NDArray[Any]) -> bool:
    """Whether the numbers convert back to the same cells."""
    kind = cells.dtype.kind
    return kind in "bf" or (kind in "iu" and not np.any(abs(numbers) >= 2**53))


def _a_word(cells: Any) -> Any:
    import pandas as pd

    present = cells.dropna()
    words = present[pd.to_numeric(present.astype(str), errors="coerce").isna()]
    return next(iter(words), "")
