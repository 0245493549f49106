"""Writes one_class.json: the decision values of LIBSVM's one-class SVM, through scikit-learn."""

import json
from pathlib import Path

import numpy as np
import sklearn
from sklearn.svm import OneClassSVM

rng = np.random.default_rng(2)
cases = []
for nu, gamma, decimals in [(0.05, 0.2, 2), (0.37, 1.0, 2), (0.2, 0.3, 0)]:
    x = np.round(rng.normal(0, 1, (90, 3)), decimals)
    queries = np.round(rng.normal(0, 2, (20, 3)), 2)
    weights = rng.integers(1, 5, len(x)) / 2
    model = OneClassSVM(nu=nu, gamma=gamma, tol=1e-10).fit(x, sample_weight=weights)
    rows = {
        "x": x,
        "weights": weights,
        "queries": queries,
        "values": model.decision_function(queries),
    }
    cases.append({"nu": nu, "gamma": gamma} | {key: value.tolist() for key, value in rows.items()})

document = {
    "source": f"scikit-learn {sklearn.__version__}",
    "conventions": "The RBF kernel. A value below 0 is an outlier. The last case has equal rows.",
    "cases": cases,
}
Path(__file__).with_name("one_class.json").write_text(json.dumps(document) + "\n")
