"""From APKs and PE files to features and verdicts. A file is parsed, and never run."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.utils.validation import check_is_fitted

from . import _convert, _native
from ._estimator import Classifier

if TYPE_CHECKING:
    from ._native import Extracted, Run

File: TypeAlias = str | os.PathLike[str]
Files: TypeAlias = File | Iterable[File]
# A batch of paths, each with the reason why it is no file to read, if so.
Batch: TypeAlias = list[tuple[Path, str | None]]
# Like `map`, which a cluster may stand in for.
Mapper: TypeAlias = Callable[[Callable[[Batch], Any], Iterator[Batch]], Iterator[Any]]

FILES_PER_BATCH = 256


@dataclass(frozen=True)
class Extraction:
    """The features of the readable files, in the order of their paths.

    Attributes
    ----------
    X : an array, or a sparse matrix for Drebin and for MaMaDroid's packages
    columns : the names of its columns
    files : `path`, `sha256`, `label`, and the label file's dates and families; None is unknown
    skipped : each other file's reason, by path
    """

    X: Any
    columns: list[str]
    files: dict[str, list[Any]]
    skipped: dict[str, str]

    def frame(self) -> Any:
        """`X` as a pandas frame. A model that is fitted on it has the names for `predict_files`."""
        import pandas as pd

        if isinstance(self.X, np.ndarray):
            return pd.DataFrame(self.X, columns=self.columns)
        # pandas 3 takes the cells that are left out for missing ones.
        columns = pd.DataFrame.sparse.from_spmatrix(self.X, columns=self.columns).items()
        sparse = partial(pd.arrays.SparseArray, fill_value=0.0)
        return pd.DataFrame(
            {
                name: sparse(cells.array.sp_values, sparse_index=cells.array.sp_index)
                for name, cells in columns
            }
        )


class Written(NamedTuple):
    """The rows of an extracted table, those with a label, and what gave no row."""

    rows: int
    labelled: int
    skipped: dict[str, str]
    labels_without_a_file: list[str]


class FileVerdict(NamedTuple):
    """A line of `qmal predict`. A file without a label has a reason."""

    path: str
    label: Any
    score: float | None
    probability: float | None
    novelty: float | None
    reason: str


@dataclass(frozen=True)
class Job:
    """What `extract` and its kin are asked for."""

    source: Files
    features: str | None = None
    labels: File | None = None
    permission_map: File | None = None
    label: str | None = None
    time: str | None = None
    encoding: str | None = None

    def start(
        self, run: Run, mapper: Mapper, size: int, skipped: dict[str, str]
    ) -> tuple[_native.Extraction, Iterator[list[tuple[Path, str, list[tuple[str, float]]]]]]:
        """The readable files come in batches, while the others gather in `skipped`."""
        paths, columns = paths_of(self.source), (self.label, self.time, self.encoding)
        folder = _native.Extraction(
            paths, self.features, self.permission_map, self.labels, columns, run
        )

        def readable(batch: list[Extracted]) -> Any:
            skipped.update({str(file[0]): file[3] for file in batch if file[3]})
            return [file[:3] for file in batch if not file[3]]

        task = partial(_extract_batch, folder.features, self.permission_map, run)
        return folder, map(readable, mapper(task, batches(paths, size)))

    def write(self, out: File, run: Run, mapper: Mapper, size: int) -> Written:
        skipped: dict[str, str] = {}
        folder, rows = self.start(run, mapper, size, skipped)
        count, labelled, unmatched = folder.write(out, lambda: next(rows, None), run)
        return Written(count, labelled, skipped, unmatched)


def extract(source: Files, *, n_jobs: int | None = None, **options: Any) -> Extraction:
    """The table of `qmal extract` in memory, for a file, a folder or several.

    The `options` are the command's: `features` ("drebin", "drebin-calls", "mamadroid",
    "mamadroid-packages", "pe" or "ember"), `permission_map`, `labels`, and that file's `label`,
    `time` and `encoding`.
    """
    skipped: dict[str, str] = {}
    run = _convert.run(0, n_jobs)
    folder, rows = Job(source, **options).start(run, map, FILES_PER_BATCH, skipped)
    files: dict[str, list[Any]] = {name: [] for name in ["path", "sha256", *folder.label_columns]}

    def named_values() -> Iterator[dict[str, float]]:
        for path, sha256, features in (file for batch in rows for file in batch):
            known = folder.label_cells(sha256) or [""] * len(folder.label_columns)
            for cells, cell in zip(files.values(), [str(path), sha256, *known], strict=True):
                cells.append(cell or None)
            yield dict(features)
        if not files["path"]:
            raise ValueError(f"no file gives the features {folder.features!r}: {skipped}"[:500])

    # A set with fixed columns names them all in each row, in their order.
    vectorizer = DictVectorizer(sort=folder.columns is None)
    X = vectorizer.fit_transform(named_values())
    X = X if folder.columns is None else X.toarray()
    return Extraction(X, vectorizer.feature_names_, files, skipped)


def extract_to(source: Files, out: File, *, n_jobs: int | None = None, **options: Any) -> Written:
    """Writes what `qmal extract` writes, with the `options` of `extract`, in bounded memory."""
    return Job(source, **options).write(out, _convert.run(0, n_jobs), map, FILES_PER_BATCH)


def extract_bytes(
    file: bytes, features: str | None = None, permission_map: File | None = None
) -> dict[str, float]:
    """One file's features by name: by default Drebin's for an APK, and "pe" for a PE file."""
    if not isinstance(file, bytes | bytearray):
        raise TypeError(f"expected a file's bytes, not {type(file).__name__}; extract takes paths")
    ((_, _, values, reason),) = _native.extract_files(
        file, features, permission_map, _convert.run(0, 1)
    )
    if reason:
        raise ValueError(reason)
    return dict(values)


def extractable(columns: Iterable[Any], permission_map: File | None = None) -> list[Any]:
    """Those of a table's columns that a file can fill, for a model that `predict_files` can use."""
    names = list(columns)
    run = _convert.run(0, 1)
    lacking = set(_native.lacking_columns(list(map(str, names)), permission_map, run))
    return [name for at, name in enumerate(names) if at not in lacking]


def predict_files(
    model: Classifier, source: Files | bytes, permission_map: File | None = None
) -> list[FileVerdict]:
    """A verdict for each APK or PE file in `source`, or for the one that has these bytes.

    The model's column names say what to extract. It raises if columns that matter cannot be
    extracted, unless the model has `accept_changes`. `pandas.DataFrame` takes the result.
    """
    check_is_fitted(model)
    given = source if isinstance(source, bytes | bytearray) else paths_of(source)
    run = model._run_with(0)
    said = _native.predict_files(
        model._in_the_field(), given, permission_map, model.accept_changes, run
    )
    classes = model.classes_[model._positions].tolist()
    return [
        FileVerdict(path, None if number is None else classes[number], *figures, reason)
        for path, number, figures, reason in said
    ]


def paths_of(source: Files) -> list[File]:
    return [source] if isinstance(source, str | os.PathLike) else list(source)


def batches(paths: list[File], size: int) -> Iterator[Batch]:
    if size < 1:
        raise ValueError(f"files_per_task is {size}, but must be at least 1")
    return iter(partial(_native.Walk(paths).take, size), [])


def in_order(batch: Batch, of_files: Callable[[list[File]], list[Any]], of_fault: Any) -> list[Any]:
    """A result for each path of a batch. Links must not reach `of_files`, which follows them."""
    files: list[File] = [path for path, fault in batch if not fault]
    results = iter(of_files(files) if files else [])
    return [of_fault(path, fault) if fault else next(results) for path, fault in batch]


def _extract_batch(features: str, permission_map: File | None, run: Run, batch: Batch) -> Any:
    return in_order(
        batch,
        lambda files: _native.extract_files(files, features, permission_map, run),
        lambda path, fault: (path, None, [], fault),
    )
