"""Measures a model in service on real data: its probabilities, their cost, and the monitor.

QMAL_DATA=... python benches/peers/service.py [calibration] [monitor] [alarm] [--short]
"""

import io
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.metrics import f1_score
from timing import program

DATA = Path(os.environ["QMAL_DATA"])
TABLES = ["drebin215", "clamp_raw", "big2015_asm"]
QUICK_MODELS = ["boosted", "tree", "logistic"]
NARROW = "--select xgboost:12"
OTHER_MODELS = [
    *["forest", "linear-svm", "knn", "rbf-svm", "one-class-svm", "rfot"],
    *[f"{name} {NARROW}" for name in ["qsvm", "projected-qsvm", "vqc", "hhl-svm", "ls-svm"]],
]
IS_SHORT = "--short" in sys.argv


def qmal(command: str) -> str:
    words = [program("qmal", "qmal-cli"), *command.split(), "--quiet"]
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def processor_seconds(command: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    qmal(command)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


def divided(name: str) -> pd.DataFrame:
    """Writes a random 70% of a table as train.csv, and the rest as test.csv, which it returns."""
    table = pd.read_csv(DATA / f"{name}.csv.gz", dtype=str).sample(frac=1, random_state=7)
    training, test = table[: 7 * len(table) // 10], table[7 * len(table) // 10 :]
    training.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    return test.reset_index(drop=True)


def calibration_error(probabilities: Any, is_right: Any) -> float:
    """The mean gap between probability and accuracy, in ten bins of equal width."""
    bins = np.minimum(10 * probabilities, 9).astype(int)
    return float(abs(np.bincount(bins, probabilities - is_right)).sum() / len(bins))


def calibration() -> None:
    """`By chance` is the error that exact probabilities would show on so many rows."""
    rng = np.random.default_rng(0)
    print(f"{'':42} {'Scores':>7} {'Probabilities':>13} {'By chance':>9} {'Time':>5}")
    for name in TABLES:
        truth = divided(name)["class"]
        for model in QUICK_MODELS + ([] if IS_SHORT else OTHER_MODELS):
            if model == "one-class-svm" and truth.nunique() > 2:
                continue
            train = f"train train.csv --model {model} --allow-trivial --threads 1 --out model"
            plain = processor_seconds(f"{train} --no-calibration")
            cost = processor_seconds(train) / plain
            said = pd.read_csv(io.StringIO(qmal("predict model test.csv")), dtype={"label": str})
            said = said.assign(is_right=said["label"] == truth).dropna(subset="label")
            raw, ours = (
                calibration_error(said[c], said.is_right) for c in ["score", "probability"]
            )
            draws = rng.random((50, len(said))) < said.probability.to_numpy()
            chance = np.mean([calibration_error(said.probability, draw) for draw in draws])
            print(f"{name:12} {model:29} {raw:7.3f} {ours:13.3f} {chance:9.3f} {cost:4.1f}x")


def slots(command: str) -> pd.DataFrame:
    return pd.DataFrame(json.loads(qmal(f"monitor model {command} --json"))["slots"])


def monitor() -> None:
    """APIGraph, trained on 2012, month by month."""
    path = DATA / "apigraph_2012_2018.csv.gz"
    periods, labels = pd.read_csv(path, usecols=["period", "label"], dtype=str).T.to_numpy()
    rows = int((periods == "2012").sum())
    pd.read_csv(path, nrows=rows).drop(columns=["period", "family"]).to_csv("2012.csv", index=False)
    for model in ["boosted"] if IS_SHORT else ["boosted", "forest", "linear-svm"]:
        kfold = qmal(f"evaluate 2012.csv --model {model} --protocol kfold --folds 3 --json")
        usual = json.loads(kfold)["metrics"]["f1"]
        qmal(f"train 2012.csv --model {model} --out model")
        said = pd.read_csv(io.StringIO(qmal(f"predict model {path}")))
        months = said.assign(truth=labels == "1", flagged=said.label == 1).groupby(periods)
        true = months.apply(lambda it: f1_score(it.truth, it.flagged)).to_numpy()[1:]
        sums = months.apply(
            lambda it: 2 * it.score_1[it.flagged].sum() / (it.score_1.sum() + it.flagged.sum())
        )[1:]
        found = slots(f"{path} --time period")[1:]
        poor = true <= usual - 0.2
        print(
            f"{model:10}  rank correlation {spearmanr(found.estimated_f1, true)[0]:.3f} "
            f"(sums of scores: {spearmanr(sums, true)[0]:.3f})   mean F1 {true.mean():.3f}, "
            f"estimated {found.estimated_f1.mean():.3f}   alarms in {found.drifted[poor].sum()} "
            f"of {poor.sum()} poor months, and {found.drifted.sum()} of {len(found)} in all"
        )


def alarm() -> None:
    """False alarms: random dates on held-out rows, as they are and with one class thinned."""
    for name in TABLES:
        test = divided(name)
        thinned = test[(test["class"] != test["class"].mode()[0]) | (test.index % 10 == 0)]
        for model in QUICK_MODELS:
            qmal(f"train train.csv --model {model} --out model")
            print(f"{name:12} {model:9}", end="")
            for table, size in [(test, 10), (test, 100), (test, 750), (thinned, 100)]:
                days = pd.to_datetime(np.arange(len(table)) // size, unit="D", origin="2020-01-01")
                table.assign(day=days).to_csv("dated.csv", index=False)
                found = slots("dated.csv --time day --slot day")
                print(f"  {size} rows: {found.drifted.sum()} of {len(found)}", end="")
            print(" (thinned)")


if __name__ == "__main__":
    parts = [calibration, monitor, alarm]
    program("qmal", "qmal-cli")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in [part for part in parts if part.__name__ in sys.argv] or parts:
            part()
