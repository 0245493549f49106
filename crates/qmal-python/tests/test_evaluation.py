import pickle

import numpy as np
import pandas as pd
import pytest
import qmal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_curve
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC


def test_a_scikit_learn_model_gets_the_scores_of_a_loop_by_hand(apps):
    X, y, months = apps
    result = qmal.evaluate(LogisticRegression(), X, y, months, baseline="tree")
    past = months < np.datetime64("2021-01")
    model = LogisticRegression().fit(X[past], y[past])
    by_month = [
        f1_score(y[months == month], model.predict(X[months == month]), pos_label="malicious")
        for month in np.unique(months[~past])
    ]
    assert [slot["f1"] for slot in result["slots"]] == pytest.approx(by_month)
    assert result["aut"]["f1"] == pytest.approx(np.trapezoid(by_month) / 11)
    assert result["baseline"]["model"] == "tree"


def test_times_in_any_form_and_sparse_rows_give_one_result(apps):
    X, y, months = apps
    days = months.astype("datetime64[D]") + 14
    forms = [months, months.astype(str), days, pd.Series(days), list(days.astype(object))]
    forms += [days.astype("datetime64[s]").astype(int), pd.Series(days).dt.to_period("M")]
    rows = sparse.csr_array(X.to_numpy())
    results = [qmal.evaluate(LinearSVC(), rows, y, times, label_budget=5) for times in forms]
    assert len({result["aut"]["f1"] for result in results}) == 1
    assert results[0]["labelled_rows"] == 60 and results[0]["roc_auc"] > 0.95


def test_a_keras_model_is_trained_afresh_for_each_fit(apps):
    import keras

    X, y, months = apps
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((5,)), keras.layers.Dense(1, activation="sigmoid")])
    model.compile(keras.optimizers.Adam(0.1), "binary_crossentropy")
    before = model.get_weights()[0].copy()
    labels, fit_params = (y == "malicious").astype(int), {"epochs": 8, "verbose": 0}
    result = qmal.evaluate(
        model, X, labels, months, slot="6 months", window="growing", fit_params=fit_params
    )
    assert result["aut"]["f1"] > 0.85
    assert np.array_equal(model.get_weights()[0], before)


def test_a_frame_reaches_the_model_with_its_types(apps):
    X, y, _ = apps
    frame = pd.DataFrame(
        {
            "flag": X.a.astype(bool),
            "count": X.b.astype("int16"),
            "gaps": X.c.astype("Int64").mask(X.index % 9 == 0),
            "huge": 2**62 + X.d.astype("int64"),
            "packer": pd.Series(np.where(X.e > 0, "upx", "none")).mask(X.index % 7 == 0),
            "kind": pd.Categorical(np.where(X.a > 0, "dll", "exe"), ["exe", "dll", "sys"]),
            "place": np.arange(600, dtype="float32") / 3,
        }
    )

    class Checks:
        def fit(self, rows, labels):
            originals = frame.iloc[np.round(rows.place * 3).astype(int)].reset_index(drop=True)
            pd.testing.assert_frame_equal(rows, originals)

        def predict(self, rows):
            return np.where(rows.flag, "malicious", "safe")

    result = qmal.evaluate(Checks(), frame, y, repeats=1, baseline="tree")
    assert "packer=upx" in result["baseline"]["runs"][0]["diagnostics"]["features"]


def test_models_without_sample_weight_run_under_a_label_budget(apps):
    X, y, months = apps
    X = X.assign(a=X.a.map({0: "no", 1: "yes"}))
    encode = make_column_transformer((OneHotEncoder(), ["a"]), remainder=StandardScaler())
    voting = VotingClassifier([("knn", KNeighborsClassifier())])
    assert (
        qmal.evaluate(voting, X.drop(columns="a"), y, months, label_budget=5)["labelled_rows"] == 60
    )
    for model in LogisticRegression(), KNeighborsClassifier():
        result = qmal.evaluate(make_pipeline(encode, model), X, y, months, label_budget=5)
        assert result["labelled_rows"] == 60 and result["aut"]["f1"] > 0.8

    sizes = []

    class Counts(KNeighborsClassifier):
        def fit(self, X, y):
            sizes.append(len(y))
            return super().fit(X, y)

    qmal.evaluate(Counts(), X.drop(columns="a"), y, months, label_budget=5, repeats=1)
    assert sizes[:3] == [300, 350, 400]


def test_the_seed_fixes_a_scikit_learn_models_randomness(apps):
    def area(seed):
        forest = RandomForestClassifier(3, max_depth=2)
        return qmal.evaluate(forest, *apps, random_state=seed)["aut"]["f1"]

    assert area(1) == area(1) != area(2)


def test_an_exception_comes_back_whole(apps):
    class Unlucky(Exception):
        pass

    error = Unlucky("no luck", 13)

    class Broken:
        def fit(self, X, y):
            assert list(X.columns) == list("abcde")

        def predict(self, X):
            raise error

    with pytest.raises(Unlucky) as caught:
        qmal.evaluate(Broken(), *apps)
    assert caught.value is error and caught.traceback[-1].name == "predict"


def test_qmals_own_model_stands_beside_its_baseline_and_shows_a_report(apps, tmp_path):
    X, y, _ = apps
    result = qmal.evaluate(qmal.QSVC(C=2.0), X.rename(columns={"a": "<b>"}), y, repeats=2)
    assert result["baseline"]["model"] == "rbf-svm" and "Without entanglement" in str(result)
    assert result._repr_html_().startswith("<iframe") and "&lt;svg" in result._repr_html_()
    result.save_report(tmp_path / "report.html")
    assert "&lt;b&gt;" in (tmp_path / "report.html").read_text()


def test_a_setting_that_would_be_ignored_is_refused(apps):
    with pytest.raises(ValueError, match="`test_size` needs protocol='holdout'"):
        qmal.evaluate(LinearSVC(), *apps, test_size=0.5)
    with pytest.raises(ValueError, match="no such setting as `budget`"):
        qmal.evaluate(LinearSVC(), *apps, budget=5)


def test_the_predictions_are_a_frame_that_scores_to_the_same_figures(apps):
    X, y, months = apps
    X = X.assign(family=np.where(y == "malicious", np.where(X.a > 0, "fusob", "airpush"), None))
    result = qmal.evaluate(LogisticRegression(), X, y, months, by="family", reject="share:0.1")
    lines = pickle.loads(pickle.dumps(result)).predictions
    assert list(lines.truth) == list(y[lines.row]) and lines.rejected.sum() > 0
    fusob = lines[lines.family == "fusob"]
    caught = (fusob.label == "malicious") & (fusob.rejected == 0)
    assert result.by.set_index("value").recall["fusob"] == pytest.approx(caught.mean())
    assert result.by_slot.rows.sum() == result.slots.rows.sum() == len(lines)

    scored = qmal.score(lines)
    for key in "metrics", "intervals", "aut", "aut_intervals", "roc_auc", "slots", "by":
        assert scored[key] == result[key]


def test_another_programs_predictions_get_scikit_learns_figures():
    random = np.random.default_rng(0)
    y = random.random(3000) < 0.3
    margin = np.round(2.0 * y - 1 + random.normal(size=3000), 2)
    result = qmal.score({"y": y, "said": (margin > 0) * 1, "margin": margin}, "y", "said", "margin")
    fpr, recall, _ = roc_curve(y, margin, drop_intermediate=False)
    assert result["metrics"]["f1"] == pytest.approx(f1_score(y, margin > 0))
    assert result["recall_at_1pct_fpr"] == recall[fpr <= 0.01].max()
    assert result["recall_at_0.1pct_fpr"] == recall[fpr <= 0.001].max()
    with pytest.raises(ValueError, match="the frame has no column `guess`"):
        qmal.score({"y": y, "said": y}, "y", "guess")
