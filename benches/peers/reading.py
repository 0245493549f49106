"""Times qmal's table reader against pandas, PyArrow and Polars.

QMAL_DATA=... python benches/peers/reading.py [CASE...]

The peers are told each column's type and stop at their own data frame. qmal's time includes finding
the types, the check for leaks, the hash and the finished feature matrix.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
from timing import best_seconds, stopwatch

NOT_FEATURES = {"label", "class", "family", "period", "sha256", "split"}


def published(name: str) -> Path:
    """One of the public data sets."""
    return Path(os.environ["QMAL_DATA"]) / name


def continuous(folder: Path, rows: int, columns: int = 50, **spelling: Any) -> Path:
    """A plain file of normal columns, at full precision unless Polars is given a `spelling`."""
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(rows, columns)))
    path = folder / "continuous.csv"
    frame.with_columns(label=rng.integers(2, size=rows)).write_csv(path, **spelling)
    return path


# How to get the file, and whether its features are all 0 or 1.
CASES: dict[str, tuple[Callable[[Path], Path], bool]] = {
    "apigraph": (lambda _: published("apigraph_2012_2018.csv.gz"), True),
    "clamp": (lambda _: published("clamp_raw.csv.gz"), False),
    "continuous": (lambda folder: continuous(folder, 100_000), False),
    "tenfold": (lambda folder: continuous(folder, 1_000_000), False),
    "rounded": (lambda folder: continuous(folder, 100_000, float_precision=6), False),
    "exponents": (lambda folder: continuous(folder, 100_000, float_scientific=True), False),
    "wide": (lambda folder: continuous(folder, 5_000, 1_000), False),
    "narrow": (lambda folder: continuous(folder, 800_000, 6), False),
}


def compare(case: str, path: Path, binary: bool) -> None:
    """Prints each side's time, once the features are known to have the same sum."""
    ours = stopwatch("reading", path)
    features = [name for name in pd.read_csv(path, nrows=0) if name not in NOT_FEATURES]
    dtype = "int8" if binary else "float64"
    types = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(features, dtype))
    schema = dict.fromkeys(features, pl.Int8 if binary else pl.Float64)
    texts = dict.fromkeys(NOT_FEATURES, pl.String)
    types.column_types |= dict.fromkeys(NOT_FEATURES, pa.string())

    table = pyarrow.csv.read_csv(path, convert_options=types)
    total = sum(np.nansum(table[name].to_numpy()) for name in features)
    assert table.num_rows == ours["rows"] and np.isclose(total, ours["sum"], rtol=1e-9)
    del table

    peers: dict[str, Callable[[], object]] = {
        "pandas": lambda: pd.read_csv(path, dtype=dict.fromkeys(features, dtype)),
        "PyArrow": lambda: pyarrow.csv.read_csv(path, convert_options=types),
        "Polars": lambda: pl.read_csv(path, schema_overrides=schema | texts),
    }
    print(f"{case}, {ours['rows']} x {len(features)}: qmal {ours['seconds']:.4f} s")
    for name, read in peers.items():
        seconds = best_seconds(read, 3 if ours["seconds"] < 0.2 else 1)
        print(f"  {name:8}{seconds:9.4f} s {seconds / ours['seconds']:6.2f}x")


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        make, binary = CASES[case]
        with tempfile.TemporaryDirectory() as folder:
            compare(case, make(Path(folder)), binary)
