"""Pickles of release 0.1.0, which `pickles/make.py` wrote, still open and answer the same."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

FOLDER = Path(__file__).parent / "pickles"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
X, y = np.array(ANSWERS["X"]), np.array(ANSWERS["y"])

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def opened(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


@pytest.mark.parametrize("name", ANSWERS["classifiers"])
def test_a_fitted_classifier_predicts_what_it_did(name):
    expected, old = ANSWERS["classifiers"][name], opened(name)
    names = getattr(old, "feature_names_in_", None)
    rows = X[:6] if names is None else pd.DataFrame(X[:6], columns=names)
    for model in old, pickle.loads(pickle.dumps(old)):
        assert model.predict(rows).tolist() == expected["labels"]
        np.testing.assert_allclose(model.predict_proba(rows), expected["scores"], atol=1e-9)
        assert model.diagnostics_ == expected["diagnostics"]
        assert expected["parameters"].items() <= model.get_params().items()


@pytest.mark.parametrize("name", [*ANSWERS["classifiers"], "unfitted"])
def test_a_classifier_can_be_printed_cloned_and_fitted_again(name):
    model = opened(name)
    assert repr(model).startswith(type(model).__name__)
    assert clone(model).fit(X, y).predict_proba(X).shape == (30, 2)


def test_a_selector_a_resampler_and_a_kernel_work_as_they_did():
    assert opened("selector").transform(X[:2]).tolist() == ANSWERS["selected"]
    assert opened("resampler").fit_resample(X[3:], y[3:])[1].tolist() == ANSWERS["resampled"]
    np.testing.assert_allclose(opened("kernel")(X[:3]), ANSWERS["gram"], atol=1e-12)
