"""Times `qmal train --model boosted` against LightGBM and XGBoost on tables shaped like EMBER's.

usage: wide_boosting.py [--rows N] [--signals NAME...] [--seed N] [--peers NAME...] [--program QMAL]

qmal's time is that of the whole command, without and with its second fit for calibration. A peer's
is that of its fit alone, with 200 trees and otherwise its defaults. 10,000 more rows are held out.
"""

import argparse
import io
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from numpy.typing import NDArray
from timing import program
from wide_tables import SIGNALS, Rows, wide
from xgboost import XGBClassifier

TEST_ROWS = 10_000
PEERS: dict[str, Callable[[], Any]] = {
    "LightGBM": partial(LGBMClassifier, n_estimators=200, verbose=-1),
    "XGBoost": partial(XGBClassifier, n_estimators=200, tree_method="hist"),
}
Labels = NDArray[np.int64]
# A name, the seconds by the clock and of the processor, and the labels given to the held-out rows.
Run = tuple[str, NDArray[np.float64], Labels]


def timed(work: Callable[[], object]) -> NDArray[np.float64]:
    """The seconds by the clock, and those of the processor in this program and its children."""
    before = np.array(os.times())
    work()
    spent = np.array(os.times()) - before
    return np.array([spent[4], spent[:4].sum()])


def our_runs(qmal: str, training: Rows, labels: Labels, held_out: Rows) -> Iterator[Run]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "train"), training)
        np.save(Path(folder, "labels"), labels)
        np.save(Path(folder, "test"), held_out)
        run = partial(subprocess.check_output, cwd=folder, text=True)
        train = "train train.npy --labels labels.npy --model boosted --out model.qmal --quiet"
        for name, options in [("qmal", ["--no-calibration"]), ("qmal, calibrated", [])]:
            seconds = timed(partial(run, [qmal, *train.split(), *options]))
            said = run([qmal, "predict", "model.qmal", "test.npy", "--quiet"])
            yield name, seconds, pd.read_csv(io.StringIO(said))["label"].to_numpy()


def peer_runs(names: list[str], training: Rows, labels: Labels, held_out: Rows) -> Iterator[Run]:
    for name in names:
        peer = PEERS[name]()
        yield name, timed(partial(peer.fit, training, labels)), peer.predict(held_out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--signals", nargs="+", choices=SIGNALS, default=["additive"])
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--program", help="a build of qmal [default: a new release build]")
    options = parser.parse_args()
    qmal = os.path.abspath(options.program or program("qmal", "qmal-cli"))

    print("| Signal | Model | Seconds | Processor seconds | Accuracy |\n|---|---|---|---|---|")
    for signal in options.signals:
        table, labels = wide(signal, options.rows + TEST_ROWS, seed=options.seed)
        parts = table[:-TEST_ROWS], labels[:-TEST_ROWS], table[-TEST_ROWS:]
        for runs in our_runs(qmal, *parts), peer_runs(options.peers, *parts):
            for name, (wall, processor), said in runs:
                figures = (
                    f"{wall:.1f} | {processor:.1f} | {np.mean(said == labels[-TEST_ROWS:]):.2%}"
                )
                print(f"| {signal} | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
