"""Times each of qmal's resamplers against imbalanced-learn's, at their shared defaults.

QMAL_DATA=... python benches/peers/resampling.py [--tables drebin continuous] [--methods smote ...]
"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from imblearn import combine, over_sampling, under_sampling
from scipy.sparse import csr_matrix
from sklearn.datasets import make_classification
from tables import Table, drebin
from timing import best_seconds, stopwatch

PEERS: dict[str, Callable[[], Any]] = {
    "smote": over_sampling.SMOTE,
    "adasyn": over_sampling.ADASYN,
    "centroids": under_sampling.ClusterCentroids,
    "enn": partial(under_sampling.EditedNearestNeighbours, n_jobs=-1),
    "tomek": partial(under_sampling.TomekLinks, n_jobs=-1),
    "smote-enn": partial(combine.SMOTEENN, n_jobs=-1),
    "smote-tomek": partial(combine.SMOTETomek, n_jobs=-1),
    "over": over_sampling.RandomOverSampler,
    "under": under_sampling.RandomUnderSampler,
}


def whole_drebin() -> Table:
    """All 15,036 rows."""
    table = drebin()
    rows, labels = (
        np.vstack([table.train_x, table.test_x]),
        np.hstack([table.train_y, table.test_y]),
    )
    return Table(table.name, rows, rows[:0], labels, labels[:0])


def imbalanced(columns: int) -> Table:
    """50,000 synthetic rows in Gaussian clusters, a tenth of them in the smaller class."""
    rows, labels = make_classification(
        50_000, columns, n_informative=columns // 2, weights=[0.9], random_state=0
    )
    return Table(f"continuous, {columns} columns", rows, rows[:0], labels, labels[:0])


# The table, and whether qmal gets it in sparse form, as its reader would store it.
TABLES: dict[str, tuple[Callable[[], Table], bool]] = {
    "drebin": (whole_drebin, True),
    "continuous": (partial(imbalanced, 20), False),
}


def time_peer(method: str, rows: Any, labels: Any) -> tuple[float, list[int], int]:
    """The best of as many runs as fit a second, up to ten; the class counts; and the runs."""
    results: list[Any] = []

    def run() -> None:
        results.append(PEERS[method]().fit_resample(rows, labels)[1])

    seconds = best_seconds(run, 1)
    if seconds < 1:
        seconds = min(seconds, best_seconds(run, min(9, int(1 / seconds))))
    return seconds, np.bincount(results[0]).tolist(), len(results)


def compare(table: Table, sparse: bool, methods: list[str]) -> None:
    """Prints both sides' times and class counts."""
    print(f"{table.name}, {len(table.train_y)} rows")
    with table.saved() as folder:
        for method in methods:
            # The peer's searches are several times slower on sparse rows, but its copies are not.
            forms = [np.asarray, *[csr_matrix] * (sparse and method in ("over", "under"))]
            seconds, counts, runs = min(
                time_peer(method, form(table.train_x), table.train_y) for form in forms
            )
            options = [f"--repeats={runs}", *["--sparse"] * sparse]
            ours = stopwatch("resampling", method, folder, *options)
            times = f"imbalanced-learn {seconds:8.4f} s   qmal {ours['seconds']:8.4f} s"
            ratio = seconds / ours["seconds"]
            print(f"  {method:12}{times}   {ratio:6.1f}x   {counts} {ours['counts']}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--methods", nargs="+", choices=PEERS, default=list(PEERS))
    arguments = parser.parse_args()
    for name in arguments.tables:
        make, sparse = TABLES[name]
        compare(make(), sparse, arguments.methods)
