"""Writes linear.json: LIBLINEAR's weights, through scikit-learn, on small seeded tables."""

import json
from pathlib import Path

import numpy as np
import sklearn
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

rng = np.random.default_rng(1)
cases = []
for classes, c in [(2, 1.0), (2, 30.0), (3, 0.25)]:
    x = (rng.random((60, 7)) < 0.3) * np.round(rng.normal(1, 1, (60, 7)), 2)
    y = (x[:, :classes] + rng.normal(0, 0.4, (60, classes))).argmax(axis=1)
    weights = rng.integers(1, 5, 60) / 2
    case = {"x": x.tolist(), "y": y.tolist(), "weights": weights.tolist(), "c": c}
    for name, model in [
        ("linear-svm", LinearSVC(C=c, dual=False, tol=1e-12)),
        ("logistic", LogisticRegression(C=c, solver="liblinear", tol=1e-12)),
    ]:
        fits = (model.fit(x, y == label, sample_weight=weights) for label in range(classes))
        case[name] = [[*fit.coef_[0], fit.intercept_[0]] for fit in fits]
    cases.append(case)

document = {
    "source": f"scikit-learn {sklearn.__version__}",
    "conventions": "Each class against the rest: a weight per column, then the intercept.",
    "cases": cases,
}
Path(__file__).with_name("linear.json").write_text(json.dumps(document) + "\n")
