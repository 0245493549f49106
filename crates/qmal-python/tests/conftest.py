import os
import subprocess

import numpy as np
import pandas as pd
import pytest

os.environ.setdefault("KERAS_BACKEND", "jax")


@pytest.fixture
def apps():
    """A synthetic table of 0/1 features, with labels and the months of two years."""
    rng = np.random.default_rng(0)
    malicious = rng.random(600) < 0.3
    chances = np.where(malicious[:, None], [0.9, 0.85, 0.1, 0.5, 0.5], [0.1, 0.1, 0.8, 0.5, 0.5])
    X = pd.DataFrame((rng.random((600, 5)) < chances).astype(float), columns=list("abcde"))
    months = np.datetime64("2020-01") + np.arange(600) % 24
    return X, pd.Series(np.where(malicious, "malicious", "safe"), name="verdict"), months


@pytest.fixture
def command(tmp_path):
    """Runs the command line in `command.folder`, and gives its output."""

    def run(*words):
        words = [os.environ.get("QMAL_PROGRAM", "qmal"), *words]
        done = subprocess.run(words, cwd=tmp_path, check=True, capture_output=True, text=True)
        return done.stdout

    run.folder = tmp_path
    return run
