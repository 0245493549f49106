"""What stops the command line stops Python too."""

import numpy as np
import pandas as pd
import pytest
import qmal
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier


@pytest.fixture
def leaky(apps):
    X, y, _ = apps
    codes = np.where(y == "safe", 2, np.random.default_rng(1).choice([0, 1, 3, 4], len(y)))
    return X.assign(category=codes), y


@pytest.mark.parametrize("model", ["tree", LogisticRegression()])
def test_a_leak_stops_an_evaluation_until_it_is_kept(model, leaky):
    X, y = leaky
    with pytest.raises(ValueError, match=r"category.*keep"):
        qmal.evaluate(model, X, y)
    with pytest.raises(ValueError, match="x5"):
        qmal.evaluate(model, X.to_numpy(), y)
    for kept in ({"keep": "category"}, {"keep": [5]}, {"keep_leaks": True}):
        assert qmal.evaluate(model, X, y, repeats=1, **kept)["columns"] == 6
    assert qmal.evaluate(model, X, y, repeats=1, drop="category")["columns"] == 5


def test_a_fit_warns_of_a_leak(leaky, recwarn):
    qmal.Classical(model="tree", keep=["category"]).fit(*leaky)
    assert not recwarn
    with pytest.warns(UserWarning, match="category"):
        qmal.Classical(model="tree").fit(*leaky)


def test_rows_of_one_hash_stay_on_one_side():
    rng = np.random.default_rng(0)
    sample = np.repeat(np.arange(40), 10)
    X = pd.DataFrame(rng.normal(size=(40, 4))[sample] + rng.normal(0, 0.1, (400, 4)))
    hashes, y = np.array([rng.bytes(32).hex() for _ in range(40)])[sample], sample % 2

    def accuracy(X, **more):
        return qmal.evaluate(KNeighborsClassifier(), X, y, **more)["metrics"]["accuracy"]

    assert accuracy(X) > 0.95
    assert accuracy(X, ids=hashes) == accuracy(X.assign(sha256=hashes)) < 0.7
    assert accuracy(X.set_index(hashes)) == accuracy(X, ids=hashes)


def test_the_malware_class_is_never_guessed_where_it_matters(apps):
    X, y, _ = apps
    lists = np.where(y == "safe", "whitelist", "blacklist")
    with pytest.raises(ValueError, match="`positive`"):
        qmal.Classical(model="logistic", target_fpr=0.05).fit(X, lists)
    with pytest.raises(ValueError, match="`positive`"):
        qmal.evaluate("tree", X, lists)
    model = qmal.Classical(model="logistic", target_fpr=0.05, positive="blacklist").fit(X, lists)
    assert np.mean(model.predict(X[y == "safe"]) == "blacklist") < 0.1

    goodware = (y == "safe").astype(int).rename("is_goodware")
    assert qmal.evaluate("tree", X, goodware, repeats=1)["classes"] == ["1", "0"]


def test_minus_one_beside_two_classes_must_be_explained(apps):
    X, y, _ = apps
    labels = np.where(np.arange(600) % 5 == 0, -1, y == "malicious")
    with pytest.raises(ValueError, match="unlabelled"):
        qmal.evaluate(LogisticRegression(), X, labels)
    for unlabelled, classes in [(-1, ["0", "1"]), ("none", ["-1", "0", "1"])]:
        result = qmal.evaluate(LogisticRegression(), X, labels, unlabelled=unlabelled, repeats=1)
        assert result["classes"] == classes


def test_a_column_of_dates_is_not_split_at_random(apps):
    X, y, months = apps
    dated = X.assign(first_seen=months.astype(str), label=y)
    with pytest.raises(ValueError, match="times='first_seen'"):
        qmal.evaluate("tree", dated, "label")
    assert len(qmal.evaluate("tree", dated, "label", "first_seen")["slots"]) == 12


def test_a_model_of_one_answer_is_not_saved_unasked(apps, tmp_path):
    X, y, _ = apps
    with pytest.warns(UserWarning, match="allow_trivial"):
        model = qmal.QSVC(feature_map="X", reps=1).fit(X, y)
    with pytest.raises(ValueError, match="allow_trivial"):
        model.save(tmp_path / "model.qmal")
    model.set_params(allow_trivial=True).save(tmp_path / "model.qmal")


def test_rows_are_checked_against_what_training_saw(apps):
    X, y, _ = apps
    model, new = qmal.Classical(model="logistic").fit(X, y), X[:50].copy()
    new.iloc[1] = np.nan
    with pytest.raises(ValueError, match="row 1 gets no verdict"):
        model.predict(new)
    assert list(model.predict_or_abstain(new) == -1) == [row == 1 for row in range(50)]
    with pytest.warns(UserWarning, match="row 1"):
        assert np.isnan(model.predict_proba(new)).sum() == 2
    with pytest.raises(ValueError, match="`a`"):
        model.predict(X.assign(a=np.nan))


def test_a_frame_is_read_as_the_same_file_would_be(apps):
    X, y, months = apps

    def f1(X, y, **more):
        return qmal.evaluate("tree", X, y, repeats=1, **more)["metrics"]["f1"]

    untidy = y.where(y.index % 7 > 0, y.str.title() + " ")
    assert f1(X, untidy) == f1(X, y) == f1(X, (y == "safe").astype(int).to_frame("is_goodware"))
    assert f1(X.mask(X.index.to_numpy()[:, None] == np.zeros(5), np.inf), y) > 0.8
    with pytest.warns(UserWarning, match="vt_count"):
        assert f1(X.assign(vt_count=(y != "safe") + X.e * 2 + X.d), y) == f1(X, y)
    with pytest.raises(ValueError, match="given away by `vt_count`"):
        f1(X.assign(vt_count=(y != "safe") * 9), y)
    for stray, cause in [("malicous", "class of its own"), ("Total", "row of totals")]:
        with pytest.raises(ValueError, match=cause):
            f1(X, y.where(y.index > 0, stray))
    seconds = months.astype("datetime64[s]").astype(int)
    for dated in X.assign(timestamp=seconds), X.set_index(pd.DatetimeIndex(months.astype(str))):
        with pytest.raises(ValueError, match="holds dates"):
            f1(dated, y)
    families = pd.Series(np.arange(600) % 30).astype(str).where(y != "safe")
    assert f1(X, y, groups=families) > 0.8


def test_a_model_finds_its_columns_in_a_frame_by_name(apps):
    X, y, _ = apps
    model = qmal.Classical(model="tree").fit(X.assign(period=2012), y)
    new = X.rename(columns=str.upper).iloc[:, ::-1].assign(period="2013-01")
    assert np.array_equal(model.predict(new), model.predict(X.assign(period=2012)))
    with pytest.raises(ValueError, match="no column 'b'"):
        model.predict(X.drop(columns="b"))
