"""Times qmal's TreeSHAP against XGBoost's pred_contribs, on the very trees that XGBoost grew.

QMAL_DATA=... python benches/peers/tree_shap.py [CASE...]
"""

import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xgboost
from tables import Table, continuous, drebin
from timing import best_seconds, stopwatch

ROWS = 1000
CASES: dict[str, tuple[Callable[[], Table], int]] = {
    "shallow": (continuous, 3),
    "continuous": (continuous, 6),
    "drebin": (drebin, 6),
    "deep": (drebin, 16),
}


def stored_tree(tree: dict[str, Any]) -> dict[str, Any]:
    """One of XGBoost's trees as qmal stores it, in breadth-first order."""
    left, right, order = tree["left_children"], tree["right_children"], [0]
    for node in order:
        order += [left[node], right[node]] if left[node] >= 0 else []
    splits, leaves = ([n for n in order if (left[n] < 0) == is_leaf] for is_leaf in (False, True))
    numbers = np.array(tree["split_conditions"], np.float32).astype(float)
    return {
        "features": [tree["split_indices"][node] if left[node] >= 0 else None for node in order],
        # XGBoost sends a value that equals the threshold to the right.
        "thresholds": np.nextafter(numbers[splits], -np.inf).tolist(),
        "leaf_sizes": [1] * len(leaves),
        "outputs": [0] * len(leaves),
        "values": numbers[leaves].tolist(),
        "leaf_covers": [tree["sum_hessian"][node] for node in leaves],
    }


def compare(table: Table, depth: int) -> None:
    """Prints both sides' times for 100 trees, and the largest difference between their values."""
    settings = {"objective": "binary:logistic", "max_depth": depth}
    booster = xgboost.train(settings, xgboost.DMatrix(table.train_x, table.train_y), 100)
    rows = table.test_x[:ROWS].astype(np.float32)
    explain = partial(booster.predict, xgboost.DMatrix(rows), pred_contribs=True)
    expected, theirs = explain()[:, :-1], best_seconds(explain, 2)

    grown = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    trees, zeros = [stored_tree(tree) for tree in grown], [0] * rows.shape[1]
    ensemble = {"intercepts": [0], "trees": trees, "gains": zeros}
    model = {"ensemble": ensemble, "splits": zeros, "covers": zeros}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.json").write_text(json.dumps(model | {"max_depth": depth, "refits": 0}))
        np.save(Path(folder, "rows"), rows.astype(float))
        ours, found = stopwatch("shap", folder), np.zeros(rows.shape)
        found[:, ours["columns"]] = np.load(Path(folder, "values.npy"))
    leaves, mine = sum(len(tree["values"]) for tree in trees), ours["seconds"]
    print(f"{table.name}, depth {depth}, {leaves} leaves, {len(rows)} rows")
    times = f"XGBoost {theirs:7.4f} s   qmal {mine:7.4f} s   {theirs / mine:5.1f}x"
    print(f"  {times}   largest difference {abs(found - expected).max():.0e}", flush=True)


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        make, depth = CASES[case]
        compare(make(), depth)
