"""Times the QSVM on all features against qmal's own RBF SVM, from the file to the result.

The jobs are `train` on Drebin-215, `evaluate` on APIGraph's timeline, and `train` with landmarks on
100,000 made-up sparse rows of 500,000 columns. Each runs once.

QMAL_DATA=... python benches/peers/wide_kernels.py
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import program

MODELS = {
    "RBF SVM": "--model rbf-svm",
    "QSVM, full": "--model qsvm --entanglement full",
    "QSVM, linear": "--model qsvm",
}


def write_sparse_rows(path: Path, rows: int = 100_000, columns: int = 500_000) -> None:
    """Rows of 5 features of their own and about 25 from a heavy tail, which follow the class."""
    rng = np.random.default_rng(0)
    places = rng.permutation(columns)
    with path.open("w") as file:
        for row in range(rows):
            label = int(rng.random() < 0.3)
            ranks = (columns ** rng.random(28)).astype(int)
            ranks += 1000 * label * (rng.random(28) < 0.15)
            ones = np.union1d(places[ranks % columns], (5 * row + np.arange(5)) % columns)
            print(label, *(f"{column + 1}:1" for column in ones), file=file)


def seconds(arguments: list[str]) -> tuple[float, float]:
    """The time on the clock, and that of all processors."""
    start = time.perf_counter()
    command = [program("qmal", "qmal-cli"), *arguments, "--quiet"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def compare(title: str, job: list[str], models: list[str]) -> None:
    """Prints a row for each model, with its ratios to the first."""
    times = [seconds(job + MODELS[model].split()) for model in models]
    for model, (clock, processor) in zip(models, times, strict=True):
        print(
            f"| {title} | {model} | {clock:.2f} s, {clock / times[0][0]:.1f}x "
            f"| {processor:.2f} s, {processor / times[0][1]:.1f}x |"
        )


if __name__ == "__main__":
    data = Path(os.environ["QMAL_DATA"])
    program("qmal", "qmal-cli")
    print("| Job | Model | Clock | Processor |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        out, sparse = ["--out", str(Path(folder, "model.qmal"))], Path(folder, "sparse.libsvm")
        timeline = ["evaluate", str(data / "apigraph_2012_2018.csv.gz"), "--repeats", "1"]
        compare("Drebin, `train`", ["train", str(data / "drebin215.csv.gz"), *out], [*MODELS])
        compare("APIGraph, the model alone", [*timeline, "--baseline", "none"], [*MODELS])
        compare("APIGraph, with baseline and control", timeline, [*MODELS])
        write_sparse_rows(sparse)
        job = ["train", str(sparse), "--landmarks", "1000", *out]
        compare("Sparse rows, `train`", job, ["RBF SVM", "QSVM, linear"])
