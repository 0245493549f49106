"""Times qmal's boosted trees against XGBoost and its forest against scikit-learn's, at defaults.

QMAL_DATA=... python benches/peers/trees.py [CASE...]
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.ensemble import RandomForestClassifier
from tables import Table, continuous, drebin, split
from timing import best_seconds, stopwatch
from xgboost import XGBClassifier

PEERS: dict[str, tuple[str, Callable[[], Any]]] = {
    "boosted": ("XGBoost", partial(XGBClassifier, tree_method="hist", n_jobs=-1)),
    "forest": ("scikit-learn", partial(RandomForestClassifier, n_jobs=-1, random_state=0)),
}


def sparse_flags(rows: int = 10_000, columns: int = 1_200) -> Table:
    """Synthetic 0/1 rows of about 30 flags, from 40 families of which 8 are the positive class."""
    rng = np.random.default_rng(0)
    families = rng.integers(40, size=rows * 3 // 2)
    rates = rng.lognormal(size=(40, columns)) * 3.5 / np.arange(3, columns + 3)
    flags = rng.random((len(families), columns)) < rates[families]
    return split(f"sparse, {columns} flags", flags, families < 8, rows)


def heavy_tailed() -> Table:
    """The continuous table as sizes and counts: many ties at 0, and a very long tail."""
    table = continuous()
    train_x, test_x = (np.floor(np.exp(2 * rows)) for rows in (table.train_x, table.test_x))
    return Table("heavy-tailed, 20 columns", train_x, test_x, table.train_y, table.test_y)


# The table, and whether qmal gets it in sparse form and the peer in the faster of both forms.
CASES: dict[str, tuple[Callable[[], Table], bool]] = {
    "drebin": (drebin, True),
    "continuous": (continuous, False),
    "small": (partial(continuous, 500), False),
    "large": (partial(continuous, 100_000), False),
    "classes": (partial(continuous, classes=12), False),
    "heavy-tailed": (heavy_tailed, False),
    "sparse": (sparse_flags, True),
}


def time_peer(peer: Any, table: Table, stored: Callable[[Any], Any]) -> dict[str, float]:
    """The peer's figures, on rows that are already in its own 32-bit floats."""
    train_x, test_x = (stored(rows.astype(np.float32)) for rows in (table.train_x, table.test_x))
    fit = partial(peer.fit, train_x, table.train_y)
    seconds = best_seconds(fit, 1)
    if seconds < 1:
        seconds = min(seconds, best_seconds(fit, 2))
    return {
        "seconds": seconds,
        "predict_seconds": best_seconds(partial(peer.predict_proba, test_x)),
        "accuracy": peer.score(test_x, table.test_y),
    }


def compare(table: Table, sparse: bool) -> None:
    """Prints both sides' times and held-out accuracies."""
    print(f"{table.name}, {len(table.train_y)} rows")
    for model, (name, peer) in PEERS.items():
        with table.saved() as folder:
            ours = stopwatch("trees", model, folder, "--predictions=3", *["--sparse"] * sparse)
        runs = [time_peer(peer(), table, form) for form in [np.asarray, *[csr_matrix] * sparse]]
        for job, key in [("fit", "seconds"), ("predict", "predict_seconds")]:
            theirs, mine = min(run[key] for run in runs), ours[key]
            times = f"{name:12} {theirs:7.4f} s   qmal {mine:7.4f} s"
            print(f"  {model:8}{job:9}{times}   {theirs / mine:5.1f}x")
        accuracies = f"{name:12} {runs[0]['accuracy']:7.4f}     qmal {ours['accuracy']:7.4f}"
        print(f"  {model:8}accuracy {accuracies}", flush=True)


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        make, sparse = CASES[case]
        compare(make(), sparse)
