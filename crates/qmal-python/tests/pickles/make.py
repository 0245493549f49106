"""Wrote the pickles in this folder, and their answers, with release 0.1.0 of the package.

They stand for what users have on disk, so they are never written again with a later release.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import qmal

FOLDER = Path(__file__).parent

rng = np.random.default_rng(0)
numbers = np.arange(30) % 2
X = np.round(rng.random((30, 3)) + numbers[:, None] * [0.6, 0.0, -0.3], 2)
frame = pd.DataFrame(X, columns=["size", "entropy", "calls"])
names = np.array(["benign", "malware"])[numbers]
partly = np.where(np.arange(30) % 5 == 4, -1, numbers)

fitted = {
    "qsvc": qmal.QSVC(C=2.0, scale=0.3).fit(X, numbers),
    "qsvc-on-a-frame": qmal.QSVC(select="tree:2", shots=200).fit(frame, names),
    "vqc": qmal.VQC(layers=1, max_iter=10).fit(X, numbers),
    "hhlsvc": qmal.HHLSVC(C=1.0).fit(X, numbers),
    "rfot": qmal.RFoT(n_tensors=2, abstain=True).fit(X, partly),
    "classical": qmal.Classical(model="logistic", C=2.0).fit(X, np.arange(30) % 3),
}
fitted["qsvc"].save(FOLDER / "loaded.qmal")
fitted["loaded"] = qmal.load(FOLDER / "loaded.qmal")
(FOLDER / "loaded.qmal").unlink()
others = {
    "unfitted": qmal.QSVC(C=2.0, scale=0.3),
    "selector": qmal.Selector("variance", k=2).fit(X, numbers),
    "resampler": qmal.Resampler("under").fit(X[3:], numbers[3:]),
    "kernel": qmal.FidelityKernel(0.3, reps=1),
}

answers = {"X": X.tolist(), "y": numbers.tolist(), "classifiers": {}}
for name, model in fitted.items():
    rows = frame[:6] if hasattr(model, "feature_names_in_") else X[:6]
    answers["classifiers"][name] = {
        "labels": model.predict(rows).tolist(),
        "scores": model.predict_proba(rows).tolist(),
        "parameters": model.get_params(),
        "diagnostics": model.diagnostics_,
    }
answers["selected"] = others["selector"].transform(X[:2]).tolist()
answers["resampled"] = others["resampler"].fit_resample(X[3:], numbers[3:])[1].tolist()
answers["gram"] = others["kernel"](X[:3]).tolist()

for name, value in (fitted | others).items():
    (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(value))
(FOLDER / "answers.json").write_text(json.dumps(answers) + "\n")
