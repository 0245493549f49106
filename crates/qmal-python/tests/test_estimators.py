import os
import pickle
import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest
import qmal
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.pipeline import make_pipeline as with_samplers
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

CLASSIFIERS = [qmal.QSVC(), qmal.VQC(), qmal.HHLSVC(), qmal.RFoT(), qmal.Classical()]


def exemptions(estimator):
    reasons = {}
    if is_classifier(estimator):
        for kind in ("dense", "sparse"):
            reasons[f"check_sample_weight_equivalence_on_{kind}_data"] = (
                "Tuning folds, subsets and the spread that sets a scale count rows and not "
                "weight, so a row of weight 2 is close to two copies, but not equal to them."
            )
    if isinstance(estimator, qmal.RFoT):
        reasons["check_classifiers_classes"] = "-1 marks an unlabelled row, and is no class."
    return reasons


@pytest.mark.parametrize("estimator", [*CLASSIFIERS, qmal.Selector(), qmal.Resampler()], ids=repr)
def test_scikit_learns_checks_pass(estimator):
    check_estimator(estimator, expected_failed_checks=exemptions(estimator), on_skip=None)


@pytest.mark.parametrize("estimator", CLASSIFIERS, ids=repr)
def test_every_container_and_every_copy_predicts_alike(estimator, apps, tmp_path):
    X, y, _ = apps
    model = pickle.loads(pickle.dumps(estimator)).fit(X, y)
    scores = model.predict_proba(X)
    assert model.score(X, y) > 0.9
    assert list(model.feature_names_in_) == list("abcde")
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), scores)

    model.save(tmp_path / "model.qmal")
    assert np.array_equal(qmal.load(tmp_path / "model.qmal").predict_proba(X), scores)
    for table in (X.to_numpy(), sparse.csr_array(X.to_numpy())):
        assert (
            np.mean(model.fit(table, y).predict(table) == model.classes_[scores.argmax(1)]) > 0.98
        )


def test_the_command_line_and_python_share_model_files(apps, tmp_path, command):
    X, y, _ = apps
    X.assign(label=y).to_csv(tmp_path / "apps.csv", index=False)

    model = qmal.QSVC(select="xgboost:3", random_state=4).fit(X, y)
    model.save(tmp_path / "python.qmal")
    labels = [line.split(",")[1] for line in command("predict", "python.qmal", "apps.csv").split()]
    assert labels[1:] == list(model.predict(X))

    command("train", "apps.csv", "--select", "xgboost:3", "--seed", "4", "--out", "rust.qmal")
    trained_there = qmal.load(tmp_path / "rust.qmal").predict_proba(X)
    np.testing.assert_allclose(trained_there, model.predict_proba(X), atol=1e-9)


def test_estimators_work_in_pipelines_and_searches(apps):
    X, y, _ = apps
    pipeline = make_pipeline(qmal.Selector(k=3), qmal.QSVC(C=2.0)).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"qsvc__scale": [1e-4, 0.2]}, cv=3).fit(X, y)
    assert search.best_params_ == {"qsvc__scale": 0.2}
    assert search.best_estimator_[1].diagnostics_["features"] == ["a", "b", "c"]

    steps = with_samplers(qmal.Resampler("smote"), SVC(kernel=qmal.FidelityKernel(0.2)))
    assert steps.fit(X.to_numpy(), y).score(X.to_numpy(), y) > 0.9


def test_a_resampler_keeps_the_container_and_the_names(apps):
    X, y, _ = apps
    rows, labels = qmal.Resampler("smote").fit_resample(X, y)
    assert list(rows.columns) == list("abcde") and labels.name == "verdict"
    assert set(labels.value_counts()) == {(y == "safe").sum()}
    rows, _ = qmal.Resampler("under").fit_resample(sparse.csr_array(X.to_numpy()), y)
    assert sparse.issparse(rows) and rows.shape == (2 * (y == "malicious").sum(), 5)


@pytest.mark.parametrize("method", ["under", "smote:k=3"])
def test_a_resampler_works_in_balanced_bagging(method, apps):
    X, y, _ = apps
    bagging = BalancedBaggingClassifier(sampler=qmal.Resampler(method), sampling_strategy=0.8)
    assert bagging.set_params(random_state=0).fit(X, y).score(X, y) > 0.9
    benign, malware = sorted(bagging.estimators_[0]["sampler"].stages_[-1]["counts"], reverse=True)
    assert malware / benign == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize("target_fpr", [None, 0.02])
def test_the_decision_function_agrees_with_labels_and_scores(target_fpr, apps):
    X, y, _ = apps
    model = qmal.Classical(model="logistic", target_fpr=target_fpr).fit(X, y)
    decisions = model.decision_function(X)
    assert np.array_equal(model.classes_[(decisions > 0) * 1], model.predict(X))
    assert np.all(np.diff(model.predict_proba(X)[np.argsort(decisions), 1]) >= 0)


def test_the_forest_learns_from_few_labels_and_can_abstain(apps):
    X, y, _ = apps
    truth = (y == "malicious").to_numpy().astype(int)
    X = pd.DataFrame(X.to_numpy() + np.random.default_rng(1).normal(0, 0.1, X.shape))
    known = np.where(np.arange(600) < 80, truth, -1)
    said = qmal.RFoT(target_coverage=0.7).fit(X, known).predict(X)[80:]
    answered = said != -1
    assert 0.6 < answered.mean() < 0.8 and np.mean(said[answered] == truth[80:][answered]) > 0.93
    assert set(qmal.RFoT().fit(X, known).predict(X)) == {0, 1}


def test_a_bad_setting_or_width_is_named(apps):
    X, y, _ = apps
    with pytest.raises(ValueError, match="entanglement='ful'"):
        qmal.QSVC(entanglement="ful").fit(X, y)
    with pytest.raises(ValueError, match="reps=-1"):
        qmal.QSVC(reps=-1).fit(X, y)
    with pytest.raises(ValueError, match="60 features are too many.*select="):
        qmal.QSVC(entanglement="full").fit(np.random.default_rng(0).random((600, 60)), y)


@pytest.fixture
def ctrl_c():
    """A process that a shell starts in the background ignores SIGINT."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_other_threads_run_meanwhile_and_ctrl_c_stops_a_fit(ctrl_c):
    rng = np.random.default_rng(0)
    X, y = rng.random((2000, 20)), rng.integers(2, size=2000)
    # The timer can fire only while the GIL is free, and the fit alone would take minutes.
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        qmal.VQC(max_iter=20_000, optimiser="adam").fit(X, y)
    assert time.monotonic() - start < 30


def test_a_long_fit_logs_its_time_left(caplog):
    class Heard(Exception):
        pass

    def stop(record):
        raise Heard(record.getMessage())

    rng = np.random.default_rng(0)
    X, y = rng.random((2000, 20)), rng.integers(2, size=2000)
    caplog.set_level("INFO", logger="qmal")
    caplog.handler.addFilter(stop)
    try:
        with pytest.raises(Heard, match=r"^training \d+%, about \d+ \w+ left"):
            qmal.VQC(max_iter=20_000, optimiser="adam").fit(X, y)
    finally:
        caplog.handler.removeFilter(stop)


def test_shots_follow_the_seed_of_the_fit_and_an_unused_setting_is_named(apps, tmp_path):
    X, y, _ = apps
    seeds = np.random.RandomState(0)  # Like None, it gives another seed each time that it is asked.
    model = qmal.QSVC(shots=20, scale=0.2, C=1.0, random_state=seeds).fit(X, y)
    model.save(tmp_path / "model.qmal")
    scores = model.predict_proba(X)
    assert np.array_equal(qmal.load(tmp_path / "model.qmal").predict_proba(X), scores)
    with pytest.warns(UserWarning, match="no use for .*device"):
        qmal.HHLSVC(device="manila", max_rows=31).fit(X, y)


def test_an_unfitted_forest_of_tensors_suggests_a_row_of_each_kind():
    X = np.repeat(np.eye(3), [30, 20, 10], axis=0)
    assert qmal.RFoT().suggest(X, 5).tolist() == [0, 30, 50]
