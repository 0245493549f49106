"""Times qmal's readers of LIBSVM, Drebin's JSON, SciPy's matrices and EMBER against Python's.

QMAL_DATA=... python benches/peers/formats.py [CASE...]

The sparse tables are synthetic, with a million possible columns. EMBER's ten records are repeated.
"""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.feature_extraction import DictVectorizer
from timing import best_seconds, stopwatch

ROWS, COLUMNS, CELLS_IN_A_ROW = 100_000, 1_000_000, 50
EMBER_COPIES = 2_000
LABELS = np.arange(ROWS) % 2

# The file, and how Python reads it and counts its rows.
Case = tuple[Path, Callable[[], int]]


def flags() -> Any:
    """Rows of 0/1 features, whose columns follow Zipf's law."""
    columns = COLUMNS ** np.random.default_rng(0).random(ROWS * CELLS_IN_A_ROW)
    places = np.arange(ROWS, dtype=np.int32).repeat(CELLS_IN_A_ROW), columns.astype(np.int32)
    return sparse.csr_matrix((np.ones(len(columns)), places), (ROWS, COLUMNS)).sign()


def libsvm(folder: Path) -> Case:
    path = folder / "apps.svm"
    dump_svmlight_file(flags(), LABELS, str(path))
    return path, lambda: len(load_svmlight_file(path)[1])


def drebin(folder: Path) -> Case:
    path, rows = folder / "apps-X.json", flags().tolil().rows
    path.write_text(json.dumps([{f"api_calls::name{at}": 1 for at in row} for row in rows]))
    (folder / "apps-y.json").write_text(json.dumps(LABELS.tolist()))
    return path, lambda: DictVectorizer().fit_transform(json.loads(path.read_text())).shape[0]


def scipy(folder: Path) -> Case:
    path = folder / "apps-X.npz"
    sparse.save_npz(path, flags())
    np.save(folder / "apps-y.npy", LABELS)
    return path, lambda: sparse.load_npz(path).shape[0]


def ember(folder: Path) -> Case:
    path, ten = folder / "ember.jsonl", Path(os.environ["QMAL_DATA"], "ember2017_head10.jsonl")
    path.write_text(ten.read_text() * EMBER_COPIES)
    return path, lambda: len([json.loads(line)["general"] for line in path.open()])


def compare(path: Path, read: Callable[[], int]) -> None:
    ours, rows = stopwatch("reading", path, "--repeats", 2), []
    seconds = best_seconds(lambda: rows.append(read()), 2 if ours["seconds"] < 0.5 else 1)
    assert rows[0] == ours["rows"]
    print(
        f"{path.name:12} {path.stat().st_size / 1e6:4.0f} MB  qmal {ours['seconds']:.3f} s  "
        f"Python {seconds:.3f} s  {seconds / ours['seconds']:.1f}x"
    )


if __name__ == "__main__":
    cases = {case.__name__: case for case in (libsvm, drebin, scipy, ember)}
    for name in sys.argv[1:] or cases:
        with tempfile.TemporaryDirectory() as folder:
            compare(*cases[name](Path(folder)))
