"""Times the Python package against the same Rust calls, and two Dask workers against one.

QMAL_DATA=... python benches/peers/python_package.py [calls] [cluster]
"""

import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import qmal
import qmal.dask
import tables
from distributed import Client, LocalCluster
from timing import best_seconds, stopwatch


def calls() -> None:
    table = pd.read_csv(Path(os.environ["QMAL_DATA"], "drebin215.csv.gz"), na_values="?")
    y, X = (table.pop("class") == "S").to_numpy(float), np.ascontiguousarray(table, float)
    with tempfile.TemporaryDirectory() as folder:
        rows, labels = Path(folder, "rows.npy"), Path(folder, "labels.npy")
        np.save(rows, X)
        np.save(labels, y)
        for name, select in [
            ("qsvm", "xgboost:20"),
            ("hhl-svm", "xgboost:20"),
            ("rfot", "all"),
            ("linear-svm", "all"),
        ]:
            rust = stopwatch("pipeline", rows, labels, name, select)
            model = qmal.Classical(model=name, select=select, no_calibration=True)
            fit = best_seconds(partial(model.fit, X, y), 5)
            predict = best_seconds(partial(model.predict, X), 9)
            print(
                f"{name:10}  fit {rust['seconds']:.3f} s in Rust, {fit:.3f} s in Python   "
                f"predict {rust['predict'] * 1e3:.1f} ms in Rust, {predict * 1e3:.1f} ms in Python"
            )


def cluster() -> None:
    rows = np.random.default_rng(0).random((6000, 14))
    kernel = qmal.FidelityKernel(0.1, entanglement="full")
    table = tables.continuous(200_000)
    X, known = table.train_x, np.where(np.arange(200_000) % 20 == 0, table.train_y, -1)
    forest = qmal.RFoT(n_tensors=2000, no_calibration=True)
    jobs: dict[str, Callable[[Client], object]] = {
        "Gram matrix": lambda client: qmal.dask.gram(client, kernel, rows, tile=1000),
        "forest": lambda client: qmal.dask.fit_rfot(client, forest, X, known),
    }
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for workers in (1, 2):
        options = {"n_workers": workers, "threads_per_worker": 1, "dashboard_address": None}
        with LocalCluster(**options) as local, Client(local) as client:
            client.run(lambda: __import__("qmal.dask").__name__)
            for name, job in jobs.items():
                times[name].append(best_seconds(partial(job, client), 2))
    for name, (one, two) in times.items():
        print(f"{name:12} one worker {one:.1f} s   two {two:.1f} s   {one / two:.2f}x")


if __name__ == "__main__":
    for case in sys.argv[1:] or ["calls", "cluster"]:
        {"calls": calls, "cluster": cluster}[case]()
