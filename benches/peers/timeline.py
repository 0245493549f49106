"""Times `qmal evaluate` against pandas and LinearSVC on APIGraph, from the gzip file to the AUT.

Both train on 2012, and refit after each of 72 months with its 50 least certain rows, weighted 10x.

QMAL_DATA=... python benches/peers/timeline.py
"""

import json
import os
import resource
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn.metrics import f1_score
from sklearn.svm import LinearSVC
from timing import program

LABELS, WEIGHT = 50, 10.0


def peer(path: Path) -> float:
    """The AUT of F1."""
    names = [name for name in pd.read_csv(path, nrows=0) if name not in ("period", "family")]
    table = pd.read_csv(path, dtype=dict.fromkeys(names, "int8") | {"period": str, "family": str})
    labels, periods = table["label"].to_numpy(), table["period"].to_numpy()
    rows = csr_matrix(table[names].drop(columns="label").to_numpy()).astype(np.float64)

    training = np.flatnonzero(periods == "2012")
    weights, scores = np.ones(len(training)), []
    for month in sorted(set(periods) - {"2012"}):
        model = LinearSVC(C=1).fit(rows[training], labels[training], sample_weight=weights)
        slot = np.flatnonzero(periods == month)
        margins = model.decision_function(rows[slot])
        scores.append(f1_score(labels[slot], margins > 0))
        training = np.append(training, slot[np.argsort(np.abs(margins))[:LABELS]])
        weights = np.append(weights, np.full(LABELS, WEIGHT))
    return float(np.trapezoid(scores)) / (len(scores) - 1)


if __name__ == "__main__":
    path = Path(os.environ["QMAL_DATA"], "apigraph_2012_2018.csv.gz")
    options = f"--model linear-svm --c 1 --label-budget {LABELS} --json --quiet".split()
    command = [program("qmal", "qmal-cli"), "evaluate", str(path), *options]

    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        aut = json.load(process.stdout)["aut"]["f1"]
        peak = os.wait4(process.pid, 0)[2].ru_maxrss
    ours = time.perf_counter() - start
    print(f"qmal                 {ours:6.2f} s {peak / 1024:6.0f} MiB   AUT {aut:.3f}")

    start = time.perf_counter()
    aut = peer(path)
    theirs, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"pandas and LinearSVC {theirs:6.2f} s {peak / 1024:6.0f} MiB   AUT {aut:.3f}")
    print(f"{theirs / ours:.1f}x")
