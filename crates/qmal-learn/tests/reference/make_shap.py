"""Writes shap.json: small trees that qmal grew, and the shap package's values for those very trees.

python make_shap.py PATH_TO_QMAL
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import shap

CASES = [
    ("tree", 2, 1, ["--min-leaf=2"]),
    ("forest", 3, 2, ["--trees=3", "--min-leaf=4"]),
    ("boosted", 2, 1, ["--trees=4"]),
    ("boosted", 3, 0, ["--trees=2"]),
]


def grow(kind: str, classes: int, options: list[str]) -> Any:
    """The stored form of a model of a table in which columns act together."""
    rng = np.random.default_rng(classes)
    rows = rng.integers(8, size=(120, 5))
    labels = (rows[:, 0] // 3 + (rows[:, 1] > rows[:, 2]) + (rng.random(120) < 0.1)) % classes
    with tempfile.TemporaryDirectory() as folder:
        table, model = Path(folder, "table.csv"), Path(folder, "model.qmal")
        np.savetxt(table, np.c_[rows, labels], "%d", ",", header="a,b,c,d,e,label", comments="")
        command = ["train", table, "--model", kind, "--out", model, "--allow-trivial", *options]
        subprocess.run([sys.argv[1], *command], check=True, capture_output=True)
        return json.loads(model.read_text())["pipeline"]["model"][kind]


def for_shap(tree: dict[str, Any], output: int, scale: float) -> dict[str, Any]:
    """One output of a stored tree, as the arrays that shap takes."""
    splits = np.array([feature is not None for feature in tree["features"]])
    left = np.where(splits, 2 * np.cumsum(splits) - 1, -1)
    thresholds, covers, values = np.zeros((3, len(splits)))
    thresholds[splits], covers[~splits] = tree["thresholds"], tree["leaf_covers"]
    owners = np.repeat(np.flatnonzero(~splits), tree["leaf_sizes"])
    np.add.at(values, owners, np.where(np.equal(tree["outputs"], output), tree["values"], 0))
    for node in np.flatnonzero(splits)[::-1]:
        covers[node] = covers[left[node] : left[node] + 2].sum()
    return {
        "children_left": left,
        "children_right": np.where(splits, left + 1, -1),
        "children_default": left,
        "features": np.array([-1 if each is None else each for each in tree["features"]]),
        "thresholds": thresholds,
        "values": scale * values[:, None],
        "node_sample_weight": covers,
    }


def explain(kind: str, model: Any, output: int, rows: Any) -> Any:
    """For each row, every column's value and then the base."""
    ensemble = model.get("ensemble", model)
    output = min(output, len(ensemble["intercepts"]) - 1)
    scale = 1 if kind == "boosted" else 1 / len(ensemble["trees"])
    trees = [for_shap(tree, output, scale) for tree in ensemble["trees"]]
    explainer = shap.TreeExplainer({"trees": trees, "base_offset": ensemble["intercepts"][output]})
    values = explainer.shap_values(rows)
    return np.c_[values, np.full(len(rows), explainer.expected_value)].round(13).tolist()


if __name__ == "__main__":
    rows = np.random.default_rng(0).integers(-1, 9, size=(10, 5)).astype(float)
    cases = []
    for kind, classes, output, options in CASES:
        model = grow(kind, classes, options)
        values = explain(kind, model, output, rows)
        cases.append({"kind": kind, "class": output, "model": model, "values": values})
    source = f"shap {shap.__version__}, TreeExplainer with tree_path_dependent"
    file = {"source": source, "rows": rows.tolist(), "cases": cases}
    Path(__file__).with_name("shap.json").write_text(json.dumps(file, separators=(",", ":")) + "\n")
