import numpy as np
import pandas as pd
import pytest
import qmal
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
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
    with pytest.raises(ValueError, match="test_size needs protocol holdout"):
        qmal.evaluate(LinearSVC(), *apps, test_size=0.5)
    with pytest.raises(ValueError, match="budget=5.*no such setting"):
        qmal.evaluate(LinearSVC(), *apps, budget=5)
