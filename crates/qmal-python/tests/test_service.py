"""Probabilities, rejection and the monitor."""

import numpy as np
import pandas as pd
import pytest
import qmal


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    is_malware = rng.random(rows) < 0.3
    X = rng.normal(size=(rows, 3)) + 1.2 * is_malware[:, None]
    return X, np.where(is_malware, "bad", "good")


def logistic(**parameters):
    return qmal.Classical(model="logistic", C=1, positive="bad", **parameters)


def test_probabilities_follow_the_classes_and_the_share_of_malware(tmp_path):
    model, (X, y) = logistic(class_weight="balanced").fit(*table(3000)), table(3000, 1)
    assert model.probabilities(X)[:, 0].mean() == pytest.approx((y == "bad").mean(), abs=0.02)
    scores = model.predict_proba(X)
    rare = model.set_params(malware_share=0.01).probabilities(X)
    assert rare[:, 0].mean() < 0.1 and (model.predict_proba(X) == scores).all()
    model.save(tmp_path / "model")
    assert (qmal.load(tmp_path / "model").probabilities(X) == rare).all()
    with pytest.raises(ValueError, match="no probabilities"):
        logistic(no_calibration=True).fit(X, y).probabilities(X)


def test_a_rejected_row_keeps_its_score_and_has_a_reason(tmp_path):
    X, y = table(500)
    logistic(reject="confidence:0.8").fit(X, y).save(tmp_path / "model")
    model = qmal.load(tmp_path / "model")
    verdicts, is_low = model.verdicts(X), model.predict_proba(X).max(axis=1) < 0.8
    assert is_low.any() and ((model.predict(X) == -1) == is_low).all()
    assert (np.isnan(verdicts["probability"]) == is_low).all()
    assert ((verdicts["reason"] != "") == is_low).all() and not np.isnan(verdicts["score"]).any()


def test_the_monitor_finds_the_month_in_which_a_feature_moved():
    model, (X, _) = logistic().fit(*table(1000)), table(1000, 1)
    X[500:, 1] -= 3
    report = model.monitor(X, ["2024-01"] * 500 + ["2024-02"] * 500)
    assert [(slot["start"], slot["drifted"]) for slot in report.slots] == [
        ("2024-01-01", False),
        ("2024-02-01", True),
    ]
    assert report.slots[1]["moved"][0]["feature"] == "x1" and "optimistic" in repr(report)


def test_rules_that_change_after_the_fit_are_refused():
    X, y = table(200)
    model = logistic(reject="confidence:0.80").fit(X, y)
    said = model.predict(X)
    for change in ({"reject": None}, {"reject": "confidence:0.8", "unknown": 0.1}):
        with pytest.raises(ValueError, match="fit it again"):
            model.set_params(**change).predict(X)
    assert (model.set_params(unknown=None).predict(X) == said).all()
    with pytest.warns(UserWarning, match="never reject the label `bad`"):
        logistic(reject="conformal:0.01").fit(X, y)


def test_dates_counts_and_ids_that_are_amiss_are_named():
    X, y = table(200)
    X, ids = pd.DataFrame(X, columns=["a", "b", "c"]), np.arange(200) // 2
    model = logistic().fit(X, y, ids=[f"app{number}" for number in ids])
    dated = X.assign(seen=pd.date_range("2024-01-01", periods=200))
    with pytest.raises(ValueError, match="times='seen'"):
        model.monitor(dated)
    assert len(model.monitor(X).slots) == 1
    with pytest.raises(ValueError, match="count must be above 0"):
        model.suggest(X, -1)
    with pytest.raises(ValueError, match="the parameter `ids`"):
        model.update(X, y)
