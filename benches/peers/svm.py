"""Times qmal's RBF SVM against scikit-learn's SVC, at the same gamma, C and tolerance.

QMAL_DATA=... python benches/peers/svm.py [CASE...]
"""

import sys
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.svm import SVC
from tables import Table, continuous, drebin, split
from timing import best_seconds, stopwatch


def sparse_counts(rows: int = 4_000, columns: int = 5_000, words: int = 40) -> Table:
    """Synthetic word counts: frequencies fall off as 1 / rank, and differ a little by class."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=rows * 3 // 2)
    rates = rng.lognormal(sigma=0.4, size=(2, columns)) / np.arange(10, columns + 10)
    counts = rng.multinomial(words, (rates / rates.sum(axis=1, keepdims=True))[labels])
    return split(f"sparse, {columns} columns", counts, labels, rows)


# The table, C, and whether both sides get the rows in sparse form.
CASES: dict[str, tuple[Callable[[], Table], float, bool]] = {
    "drebin": (drebin, 1, False),
    "continuous": (continuous, 1, False),
    "large-c": (continuous, 1000, False),
    "small": (lambda: continuous(500), 1, False),
    "classes": (lambda: continuous(classes=20), 1, False),
    "sparse": (sparse_counts, 1, True),
}


def compare(table: Table, c: float, sparse: bool) -> None:
    """Prints both sides' times, and the accuracies and support vectors that show equal work."""
    gamma = 1 / table.train_x.var(axis=0).sum()
    with table.saved() as folder:
        ours = stopwatch("svm", folder, f"--gamma={gamma}", f"--c={c}", *["--sparse"] * sparse)

    stored = csr_matrix if sparse else np.asarray
    train_x, test_x = stored(table.train_x), stored(table.test_x)
    peer = SVC(C=c, gamma=gamma, cache_size=4000)
    fit_seconds = best_seconds(lambda: peer.fit(train_x, table.train_y))
    accuracies: list[float] = []
    predict_seconds = best_seconds(lambda: accuracies.append(peer.score(test_x, table.test_y)), 1)

    print(f"{table.name}, {len(table.train_y)} rows, C = {c}")
    for job, theirs, mine in [
        ("fit", fit_seconds, ours["seconds"]),
        ("predict", predict_seconds, ours["predict_seconds"]),
    ]:
        print(f"  {job:8} SVC {theirs:8.4f} s   qmal {mine:8.4f} s   {theirs / mine:6.1f}x")
    print(f"  accuracy SVC {accuracies[0]:8.4f}     qmal {ours['accuracy']:8.4f}")
    print(f"  support  SVC {len(peer.support_):8}     qmal {ours['model']['support_vectors']:8}")


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        make, c, sparse = CASES[case]
        compare(make(), c, sparse)
