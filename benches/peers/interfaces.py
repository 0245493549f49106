"""Times the everyday jobs from the command line and from Python, at three sizes. It needs `qmal`.

usage: interfaces.py [--rows N...] [--model MODEL] [--seed N] [--program QMAL]

The table is synthetic, with 30 continuous columns, 60 flags and three years of dates. A command
reads its CSV file, and Python starts from a data frame. `extract` gets a file for each 100 rows.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
import qmal
from timing import best_seconds, program

# A command's words, and the same job in Python.
Job = tuple[str, Callable[[], object] | None]


def dated_table(rows: int, seed: int) -> pd.DataFrame:
    """A fifth is malware, of twelve families that each lean their own way."""
    rng = np.random.default_rng(seed)
    family = rng.integers(1, 13, rows) * (rng.random(rows) < 0.2)
    values = rng.normal(size=(rows, 90)) + 0.4 * rng.normal(size=(13, 90))[family]
    values = np.c_[np.exp(values[:, :30]).round(4), values[:, 30:] > 1]
    days = np.datetime64("2020-01-01") + rng.integers(3 * 365, size=rows)
    labels = np.where(family > 0, "malware", "benign")
    return pd.DataFrame(values).add_prefix("x").assign(date=days, label=labels)


def write_programs(count: int) -> None:
    """The launchers that pip ships are harmless Windows programs."""
    Path("programs").mkdir()
    for number, path in zip(range(count), cycle(Path(sys.prefix).rglob("distlib/*.exe"))):
        Path("programs", f"{number}.exe").write_bytes(path.read_bytes() + b"%d" % number)


def jobs(rows: int, kind: str, seed: int) -> dict[str, Job]:
    """Writes the inputs into the current folder. Later commands read what earlier ones write."""
    table = dated_table(rows + rows // 10, seed)
    table.to_csv("more.csv", index=False)
    table[:rows].to_csv("apps.csv", index=False)
    write_programs(rows // 100)
    more, more_labels = table.drop(columns=["date", "label"]), table["label"]
    X, y, times = more[:rows], more_labels[:rows], table["date"][:rows]
    model = qmal.Classical(model=kind).fit(X, y)
    linear = {name: qmal.Classical(model=name) for name in ["linear-svm", "logistic"]}
    said = qmal.evaluate(model, X, y, times).predictions
    return {
        "inspect": ("apps.csv", None),
        "extract": ("programs --out programs.csv", lambda: qmal.extract("programs")),
        "train": (
            f"apps.csv --model {kind} --out a.qmal",
            lambda: qmal.Classical(model=kind).fit(X, y),
        ),
        "predict": ("a.qmal apps.csv", lambda: model.verdicts(X)),
        "explain": ("a.qmal apps.csv", lambda: model.explain(X)),
        "monitor": ("a.qmal apps.csv --time date", lambda: model.monitor(X, times)),
        "suggest": ("a.qmal more.csv --count 50", lambda: model.suggest(more, 50)),
        "update": ("a.qmal more.csv --out b.qmal", lambda: model.update(more, more_labels)),
        "evaluate": (
            f"apps.csv --model {kind} --predictions said.csv",
            lambda: qmal.evaluate(qmal.Classical(model=kind), X, y, times),
        ),
        "compare": (
            f"apps.csv --models {','.join(linear)} --label-budgets 0,20",
            lambda: qmal.compare(linear, X, y, times, label_budgets=[0, 20]),
        ),
        "score": ("said.csv", lambda: qmal.score(said)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000, 20_000, 200_000])
    parser.add_argument("--model", default="boosted")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--program", help="a build of qmal [default: a new release build]")
    options = parser.parse_args()
    start = [str(Path(options.program or program("qmal", "qmal-cli")).resolve()), "--quiet"]
    run = partial(subprocess.check_call, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    print("| Rows | Job | Command line, s | Python, s |\n|---|---|---|---|")
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for name, (words, call) in jobs(rows, options.model, options.seed).items():
                command = best_seconds(partial(run, [*start, name, *words.split()]), 1)
                python = f"{best_seconds(call, 1):.2f}" if call else ""
                print(f"| {rows:,} | `{name}` | {command:.2f} | {python} |", flush=True)


if __name__ == "__main__":
    main()
