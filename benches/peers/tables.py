"""The data sets of the classifier comparisons, and their way to qmal as .npy files."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split


@dataclass(frozen=True)
class Table:
    """Training and test rows, with class numbers from 0."""

    name: str
    train_x: NDArray[np.float64]
    test_x: NDArray[np.float64]
    train_y: NDArray[np.int64]
    test_y: NDArray[np.int64]

    @contextmanager
    def saved(self) -> Iterator[str]:
        """A temporary folder that the stopwatch can read."""
        with tempfile.TemporaryDirectory() as folder:
            for part in ("train_x", "test_x", "train_y", "test_y"):
                np.save(Path(folder, part), getattr(self, part))
            yield folder


def split(name: str, features: NDArray[Any], labels: NDArray[Any], rows: int) -> Table:
    """Takes a seeded, stratified sample of `rows` rows for training, and the rest for testing."""
    typed = features.astype(np.float64), labels.astype(np.int64)
    return Table(name, *train_test_split(*typed, train_size=rows, stratify=labels, random_state=0))


def drebin(rows: int = 10_000) -> Table:
    """Drebin-215 from the folder named by QMAL_DATA. Its five unknown cells become 0."""
    path = Path(os.environ["QMAL_DATA"], "drebin215.csv.gz")
    cells = np.loadtxt(path, dtype="U1", delimiter=",", skiprows=1)
    return split("Drebin-215", cells[:, :-1] == "1", cells[:, -1] == "S", rows)


def continuous(rows: int = 10_000, columns: int = 20, classes: int = 2) -> Table:
    """Synthetic Gaussian clusters, with half as many test rows as training rows."""
    features, labels = make_classification(
        rows * 3 // 2, columns, n_informative=columns // 2, n_classes=classes, random_state=0
    )
    return split(f"continuous, {columns} columns, {classes} classes", features, labels, rows)
