"""Many models in one table, and rows of new classes."""

import json

import numpy as np
import pandas as pd
import pytest
import qmal
from sklearn.linear_model import LogisticRegression


def test_each_cell_has_the_figures_of_its_own_evaluation(apps, tmp_path):
    models = ["tree", LogisticRegression()]
    found = qmal.compare(models, *apps, label_budgets=[0, 10], slot="quarter", baseline="knn")
    assert list(found.table["model"]) == ["tree", "LogisticRegression", "knn"] * 2
    assert list(found.table["label_budget"]) == [0] * 3 + [10] * 3
    assert len(found.differences) == 2 + 2 + 3
    for model, name in zip(models, ["tree", "LogisticRegression"], strict=True):
        alone = qmal.evaluate(model, *apps, slot="quarter", label_budget=10)
        assert found.cells[f"{name} with 10 labels"]["slots"] == alone["slots"]
    assert found.predictions["model"].nunique() == 6
    assert "\\toprule" in found.to_latex()
    found.save(tmp_path / "paper")
    assert (tmp_path / "paper" / "decay-10.svg").read_text().startswith("<svg")
    assert json.loads((tmp_path / "paper" / "results.json").read_text()) == found.figures
    assert "Paired differences" in (tmp_path / "paper" / "report.html").read_text("utf-8")
    with pytest.raises(ValueError, match="listed twice"):
        qmal.compare(["tree", "tree"], *apps)


def test_a_text_column_called_family_is_taken_as_on_the_command_line():
    y = np.arange(80) % 2
    frame = pd.DataFrame({"size": np.random.default_rng(0).normal(y), "label": y})
    frame["family"] = np.where(y, "joker", None)
    options = {"repeats": 1, "no_probes": True}
    by = qmal.compare(["tree"], frame, "label", **options)["results"][0]
    dropped = qmal.compare(["tree"], frame, "label", drop="family", **options)["results"][0]
    assert by["by"]["column"] == "family"
    assert dropped["by"] is None
    assert by["metrics"] == dropped["metrics"]


def test_a_row_like_no_class_is_unknown():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 3
    X = rng.normal(size=(300, 6)) + 6 * np.eye(6)[y]
    model = qmal.Classical(model="logistic", unknown=0.05).fit(X, y)
    verdicts = model.verdicts(np.array([X[0], [0, 0, 0, 0, 0, 40]]))
    assert list(verdicts["label"]) == [0, -1]
    assert verdicts["novelty"][0] < verdicts["novelty"][1]
    assert verdicts["reason"][1].startswith("unknown")
