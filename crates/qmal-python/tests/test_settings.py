"""The keywords are the library's settings, and mean what the command line's flags do."""

import json
import re

import numpy as np
import pytest
import qmal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

CASES = [
    (
        qmal.QSVC(select="chi2:4", reps=1, landmarks=40, C=2.0),
        {"baseline": "tree", "start": "2020-02", "repeats": 2},
        "--select chi2:4 --reps 1 --landmarks 40 --c 2 --baseline tree --start 2020-02 --repeats 2",
    ),
    (
        qmal.Classical(model="boosted", trees=9, depth=3, rate=0.4, class_weight={"malicious": 3}),
        {"label_budget": 5, "slot": "quarter"},
        "--model boosted --trees 9 --depth 3 --rate 0.4 --class-weight malicious:3 "
        "--label-budget 5 --slot quarter",
    ),
    (
        "rbf-svm",
        {"landmarks": 30, "protocol": "kfold", "folds": 3},
        "--model rbf-svm --landmarks 30 --protocol kfold --folds 3",
    ),
    (
        qmal.RFoT(original=True, n_tensors=10, rank=(2, 4)),
        {"labelled_share": 0.3, "trees": 5},
        "--model rfot --original --tensors 10 --rank 2-4 --labelled-share 0.3 --trees 5",
    ),
]


@pytest.mark.parametrize(("model", "keywords", "flags"), CASES)
def test_python_and_the_command_line_give_one_result(model, keywords, flags, apps, command):
    X, y, months = apps
    X.assign(label=y, month=months.astype(str)).to_csv(command.folder / "apps.csv", index=False)
    printed = json.loads(command("evaluate", "apps.csv", "--json", "--seed", "3", *flags.split()))
    del printed["table"]
    assert qmal.evaluate(model, X, y, months, random_state=3, **keywords).figures == printed


def test_every_flag_of_a_model_is_a_parameter(command):
    sections = re.split(r"\n(?=\S.*:\n)", command("train", "-h"))
    of_models = [text for text in sections if not text.startswith(("Table", "Running", "Options"))]
    flags = set(re.findall(r"^ +--([\w-]+)", "".join(of_models), re.MULTILINE))
    other_words = {"c": "C", "map": "feature_map", "iterations": "max_iter", "tensors": "n_tensors"}
    other_words |= {"batch": "batch_size", "clock": "clock_qubits", "mitigate": "mitigate_readout"}
    keywords = {other_words.get(flag, flag.replace("-", "_")) for flag in flags}
    assert len(keywords) > 40 and keywords <= qmal.Classical().get_params().keys()


def test_a_search_reaches_the_trees_and_the_kernel(apps):
    X, y, _ = apps
    stump = qmal.Classical(model="boosted", trees=1)
    assert GridSearchCV(stump, {"depth": [1, 3]}, cv=3).fit(X, y).best_params_ == {"depth": 3}
    machine, grid = SVC(kernel=qmal.FidelityKernel(1.0)), {"kernel__scale": [1e-5, 0.2]}
    search = GridSearchCV(machine, grid, cv=3).fit(X.to_numpy(), y)
    assert search.best_params_ == {"kernel__scale": 0.2}


def test_a_setting_that_no_model_has_gets_a_warning(apps):
    X, y, _ = apps
    with pytest.warns(UserWarning, match="forest has no use for .*layers"):
        qmal.Classical(model="forest", layers=2).fit(X, y)
    with pytest.warns(UserWarning, match="no use for .*select"):
        qmal.evaluate(SVC(), X, y, select="chi2:2", repeats=1)


def test_a_loaded_model_has_its_settings_and_tuned_values(apps, tmp_path):
    X, y, _ = apps
    model = qmal.QSVC(select="chi2:3", reps=1, random_state=5).fit(X, y)
    model.save(tmp_path / "model.qmal")
    loaded = qmal.load(tmp_path / "model.qmal")
    assert (loaded.select, loaded.reps, loaded.random_state) == ("chi2:3", 1, 5)
    assert (loaded.C, loaded.scale) == (model.diagnostics_["c"], model.diagnostics_["scale"])
    np.testing.assert_allclose(clone(loaded).fit(X, y).predict_proba(X), model.predict_proba(X))
