"""Runs commands under memory budgets, and prints each one's peak over its allowance.

python benches/peers/memory.py [--tables csr,...] [--models linear-svm,...] [--budgets 100,200]
    [--commands train,...] [--rows N] [--threads N] [--short] [--program QMAL]

The allowance is 1.1 times the budget plus 64 MiB, and the peak is the process's resident size. A
command either `ran`, was `refused` by a count of sizes, or was `stopped` by the measurement of the
whole process. The exit status is 1 if any passed its allowance, was stopped or failed.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

from timing import program

COLUMNS, CELLS_IN_A_ROW, CSV_COLUMNS = 1_000_000, 50, 100
TABLES = {
    "csr": "zipf-X.npz",
    "uniform": "uniform-X.npz",
    "counts": "counts-X.npz",
    "csc": "csc-X.npz",
    "libsvm": "apps.svm",
    "json": "apps-X.json",
    "csv": "apps.csv",
}
WITH_A_MODEL = {
    "train": "train {table} --model {model} --out new.qmal --allow-trivial",
    "evaluate": "evaluate {table} --model {model}",
    "compare": "compare {table} --models {model},logistic",
    "predict": "predict {saved} {table}",
    "explain": "explain {saved} {table}",
    "monitor": "monitor {saved} {table}",
    "suggest": "suggest {saved} {table} --count 100",
    "update": "update {saved} {table} --out new.qmal",
}
WITH_A_TABLE = {
    "inspect": "inspect {table}",
    "prepare": "prepare {table} --select variance:50 --out prepared.csv",
    "kernel": "kernel {table} --scale 1 --out gram.npy",
}
OTHERS = {
    "score": "score said.csv --label truth --predicted said",
    "decompose": "decompose cells.tns --rank 16 --sweeps 2",
    "simulate": "simulate circuit.qasm --method statevector --shots 10",
    "extract": "extract programs --features ember --out programs.csv",
}


def write_table(kind: str, path: Path, rows: int) -> None:
    """Rows whose label depends on a few columns, which follow Zipf's law unless `uniform`."""
    import numpy as np
    from scipy import sparse

    random = np.random.default_rng(0)
    labels = np.arange(rows) % 2
    if kind == "csv":
        dense = np.c_[random.normal(size=(rows, CSV_COLUMNS)) + 0.2 * labels[:, None], labels]
        header = ",".join([*(f"c{at}" for at in range(CSV_COLUMNS)), "label"])
        np.savetxt(path, dense, "%.4g", ",", header=header, comments="")
        return
    draws = random.random((rows, CELLS_IN_A_ROW))
    columns = (COLUMNS * draws if kind == "uniform" else COLUMNS**draws).astype(np.int32)
    columns[:, :5] = random.integers(100, 140, (rows, 5)) + 15 * labels[:, None]
    places = np.arange(rows, dtype=np.int32).repeat(CELLS_IN_A_ROW), columns.ravel()
    matrix = sparse.csr_matrix((np.ones(columns.size), places), (rows, COLUMNS)).sign()
    lists = (matrix.indices[start:end].tolist() for start, end in pairwise(matrix.indptr))
    if kind == "libsvm":
        pairs = (" ".join(f"{at}:1" for at in row) for row in lists)
        path.write_text("".join(f"{number % 2} {row}\n" for number, row in enumerate(pairs)))
    elif kind == "json":
        path.write_text(json.dumps([{f"api_calls::name{at}": 1 for at in row} for row in lists]))
        path.with_name("apps-y.json").write_text(json.dumps(labels.tolist()))
    else:
        if kind == "counts":
            matrix.data = random.geometric(0.5, matrix.nnz).astype(float)
        sparse.save_npz(path, matrix.tocsc() if kind == "csc" else matrix, compressed=False)
        np.save(path.with_name(path.name.replace("X.npz", "y.npy")), labels)


def write_others(folder: Path, rows: int) -> None:
    said = (f"{row % 2},{row % 2 if row % 7 else 0}\n" for row in range(10 * rows))
    (folder / "said.csv").write_text("truth,said\n" + "".join(said))
    cells = (f"{1 + at % 99_991} {1 + at % 5_003} {1 + at % 701} 1\n" for at in range(20 * rows))
    (folder / "cells.tns").write_text("".join(cells))
    gates = "qreg q[23]; creg c[23]; h q; t q; cx q[0], q[22]; measure q -> c;"
    (folder / "circuit.qasm").write_text(f'OPENQASM 2.0; include "qelib1.inc"; {gates}')
    # The launchers that pip ships are harmless Windows programs.
    (folder / "programs").mkdir()
    for number, path in enumerate(Path(sys.prefix).rglob("distlib/*.exe")):
        (folder / "programs" / f"{number}.exe").write_bytes(path.read_bytes().ljust(30 << 20))


def aside(write: Callable[..., None], *arguments: object) -> None:
    """Writes in another process, since a command's peak starts from that of its parent."""
    writer = multiprocessing.Process(target=write, args=arguments)
    writer.start()
    writer.join()
    assert writer.exitcode == 0


def run(start: list[str], command: str, folder: Path) -> tuple[int, float, str]:
    """The exit status, the peak in MiB, and the last error."""
    words = [*start, *command.split()]
    with tempfile.TemporaryFile("w+") as messages:
        child = subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=messages)
        _, status, usage = os.wait4(child.pid, 0)
        messages.seek(0)
        error = "".join(line for line in messages if line.startswith("error")).strip()
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return os.waitstatus_to_exitcode(status), usage.ru_maxrss / unit, error


def cases(options: argparse.Namespace, start: list[str], folder: Path) -> Iterator[tuple[str, str]]:
    """The title and the words of each command, once its inputs exist."""

    def wanted(commands: dict[str, str]) -> dict[str, str]:
        return {name: words for name, words in commands.items() if name in options.commands}

    for kind in options.tables:
        table = TABLES[kind]
        if not (folder / table).exists():
            aside(write_table, kind, folder / table, options.rows)
        for name, words in wanted(WITH_A_TABLE).items():
            yield f"{name} {kind}", words.format(table=table)
        for model in options.models:
            saved = f"{kind}-{model}.qmal"
            for name, words in wanted(WITH_A_MODEL).items():
                if "{saved}" in words and not (folder / saved).exists():
                    train = f"train {table} --model {model} --out {saved} --allow-trivial"
                    run(start, train, folder)
                yield f"{name} {kind} {model}", words.format(table=table, model=model, saved=saved)
    if wanted(OTHERS) and not (folder / "programs").exists():
        aside(write_others, folder, options.rows)
    yield from wanted(OTHERS).items()


def keeps_its_allowance(title: str, budget: int, outcome: tuple[int, float, str]) -> bool:
    status, peak, error = outcome
    ending = "ran" if status == 0 else "FAILED"
    if status == 1 and "memory budget" in error:
        ending = "stopped" if "the whole job" in error else "refused"
    share = peak / (1.1 * budget + 64)
    line = f"{title:28} {budget:5} MiB  peak {peak:4.0f} MiB  {share:.2f}  {ending:8}{error[7:100]}"
    print(line, flush=True)
    return share <= 1 and ending in ("ran", "refused")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    is_short = "--short" in sys.argv
    for flag, short, whole in [
        ("--tables", "csr", "csr,counts,csv"),
        ("--models", "linear-svm", "linear-svm"),
        ("--budgets", "200", "100,200,300"),
        ("--commands", "train,predict,inspect", ",".join(WITH_A_MODEL | WITH_A_TABLE | OTHERS)),
    ]:
        default = short if is_short else whole
        parser.add_argument(flag, type=lambda text: text.split(","), default=default)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--short", action="store_true", help="one table, model and budget")
    parser.add_argument("--folder", help="keep the inputs here, for the next run")
    parser.add_argument("--threads", help="[default: one for each core]")
    parser.add_argument("--program", help="a build of qmal [default: a new release build]")
    options = parser.parse_args()
    start = [os.path.abspath(options.program or program("qmal", "qmal-cli")), "--quiet"]
    start += ["--threads", options.threads] if options.threads else []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(options.folder or temporary).absolute()
        folder.mkdir(exist_ok=True)
        kept = [
            keeps_its_allowance(
                title, int(budget), run(start, f"{command} --memory {budget}MiB", folder)
            )
            for title, command in cases(options, start, folder)
            for budget in options.budgets
        ]
    sys.exit(not all(kept))
