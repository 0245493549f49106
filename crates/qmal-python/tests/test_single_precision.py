"""Arrays of float32, which are read where they are."""

import tracemalloc

import numpy as np
import pytest
import qmal
from scipy import sparse


def table(rows, columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns)).astype(np.float32)
    return X, (X[:, 0] + rng.normal(size=rows) > 0).astype(int)


@pytest.mark.parametrize("model", ["tree", "knn"])
@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array])
def test_results_are_those_of_float64_and_the_model_keeps_no_view(model, form):
    X, y = table(120, 4)
    single, new = form(X), X[::2].copy()
    new[0, 1] = np.inf
    fitted = qmal.Classical(model=model, scaler="none").fit(single, y)
    expected = qmal.Classical(model=model, scaler="none").fit(single.astype(np.float64), y)
    single *= 0
    assert (fitted.predict_proba(new) == expected.predict_proba(new.astype(np.float64))).all()


def test_numpy_makes_no_copy():
    X, y = table(500, 400)
    model = qmal.Classical(model="tree", no_calibration=True)
    tracemalloc.start()
    model.fit(X, y).predict(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 2
