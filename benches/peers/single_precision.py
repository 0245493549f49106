"""Prints the peak memory of tree models on an EMBER-shaped `float32` table, over the table's size.

python benches/peers/single_precision.py [--rows 100000] [--models boosted,forest,tree]
    [--jobs inspect,train,evaluate,predict,fit] [--format npy|fortran|npz|parquet] [--all-dense]
    [--program QMAL] [other options of train and evaluate]

The table has 2,381 columns, a few of them constant. The peak is the process's resident size, and
each command gets 1.5 times the table as its `--memory`. `fit` is Python's, with the array in the
same process and the imported packages taken off; it needs the `qmal` package. The exit status is 1
if any ratio is above 1.5.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import program

COLUMNS, CONSTANT_COLUMNS, TARGET = 2381, 3, 1.5
FILES = {"npy": "X.npy", "fortran": "X.npy", "npz": "table.npz", "parquet": "table.parquet"}
FIT = """
import resource, sys, numpy, qmal
model = qmal.Classical(model=sys.argv[1])
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
model.fit(numpy.load("X.npy"), numpy.load("y.npy"))
"""


def write_table(folder: Path, rows: int, form: str, all_dense: bool) -> None:
    import numpy as np
    from wide_tables import wide

    table, labels = wide("additive", rows, COLUMNS)
    if all_dense:
        rng = np.random.default_rng(1)
        for block in np.array_split(table, rows // 5000 + 1):
            block += 0.1 * rng.standard_normal(block.shape, np.float32)
    table[:, -CONSTANT_COLUMNS:] = 0
    np.save(folder / "X.npy", np.asfortranarray(table) if form == "fortran" else table)
    np.save(folder / "y.npy", labels)
    if form == "npz":
        np.savez(folder / FILES[form], X=table, y=labels)
    if form == "parquet":
        import pandas as pd

        frame = pd.DataFrame(table, columns=[f"x{at}" for at in range(COLUMNS)], copy=False)
        frame.assign(label=labels).to_parquet(folder / FILES[form])


def peak(command: list[str], folder: str, prints_start: bool) -> tuple[int, float]:
    """The peak in bytes, and the processor's seconds."""
    with tempfile.TemporaryFile("w+") as said, tempfile.TemporaryFile("w+") as notes:
        process = subprocess.Popen(command, cwd=folder, stdout=said, stderr=notes)
        _, status, usage = os.wait4(process.pid, 0)
        said.seek(0), notes.seek(0)
        if status:
            sys.exit(notes.read())
        kibibytes = usage.ru_maxrss - (int(said.readline()) if prints_start else 0)
    return 1024 * kibibytes, usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--models", default="boosted,forest,tree")
    parser.add_argument("--jobs", default="inspect,train,evaluate,predict")
    parser.add_argument("--format", choices=FILES, default="npy")
    parser.add_argument("--all-dense", action="store_true")
    parser.add_argument("--program", help="a build of qmal [default: a new release build]")
    options, others = parser.parse_known_args()
    file, size = FILES[options.format], 4 * options.rows * COLUMNS
    path = Path(options.program or program("qmal", "qmal-cli")).resolve()
    qmal = [str(path), "--memory", f"{int(TARGET * size)}B"]
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        # A child starts with its parent's peak, so this process must never hold the table.
        table = Path(folder), options.rows, options.format, options.all_dense
        writer = multiprocessing.Process(target=write_table, args=table)
        writer.start()
        writer.join()
        print(f"{options.rows} x {COLUMNS} as {options.format}: {size / 1e6:.0f} MB")
        jobs = options.jobs.split(",")
        for model in options.models.split(","):
            commands = {
                "inspect": [*qmal, "inspect", file],
                "train": [*qmal, "train", file, "--model", model, "--out", "model.qmal", *others],
                "evaluate": [*qmal, "evaluate", file, "--model", model, *others],
                "predict": [*qmal, "predict", "model.qmal", file],
                "fit": [sys.executable, "-c", FIT, model],
            }
            for job in jobs:
                held, seconds = peak(commands[job], folder, prints_start=job == "fit")
                worst = max(worst, held / size)
                figures = f"{held / 1e6:6.0f} MB  {held / size:.2f}x  {seconds:6.1f} processor s"
                print(f"{model:8} {job:9} {figures}", flush=True)
            jobs = [job for job in jobs if job != "inspect"]
    sys.exit(worst > TARGET)


if __name__ == "__main__":
    main()
