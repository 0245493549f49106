"""Measures how much of `qmal kernel`, and of `qmal train` with the QSVM, is serial. It needs Linux.

usage: serial_share.py [DREBIN215.csv] [--rows N] [--threads N] [--program QMAL]

The jobs run on Drebin-215 if it is given, and on as many continuous rows of 215 columns.

The main thread is not in the pool, and sleeps while a parallel loop runs. So its processor time is
the work outside those loops, on a busy machine too. The idle share also counts threads that wait
within a loop or for the disk: (threads x wall time - processor time) / (threads - 1), which needs a
quiet machine. Both are shares of all processor time, which stands for the time on one thread.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import program


def measure(command: list[str]) -> tuple[float, float, float]:
    """The wall time, the processor time, and the main thread's part of that."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    messages = child.stderr.read() if child.stderr else ""
    # A process that has ended keeps its main thread's counters until it is reaped.
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    wall = time.perf_counter() - start
    main_thread = int(Path(f"/proc/{child.pid}/schedstat").read_text().split()[0]) / 1e9
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        raise SystemExit(messages)
    return wall, usage.ru_utime + usage.ru_stime, main_thread


def continuous(rows: int) -> pd.DataFrame:
    """Two classes of noisy rows whose 215 columns follow a few hidden factors."""
    random = np.random.default_rng(0)
    factors = random.normal(size=(rows, 8))
    values = factors @ random.normal(size=(8, 215)) + random.normal(size=(rows, 215))
    table = pd.DataFrame((values / 20 + 0.5).round(4)).add_prefix("x")
    is_malware = factors[:, 0] + factors[:, 1] * factors[:, 2] > 0
    return table.assign(**{"class": np.where(is_malware, "malware", "benign")})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drebin", nargs="?")
    parser.add_argument("--rows", type=int, default=15_000, help="of the continuous table")
    parser.add_argument("--threads", type=int, default=max(2, len(os.sched_getaffinity(0))))
    parser.add_argument("--program", help="a build of qmal [default: a new release build]")
    options = parser.parse_args()
    qmal, threads = options.program or program("qmal", "qmal-cli"), options.threads

    print("| Table | Command | Processor seconds | Main thread | Idle |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        tables = {"Drebin-215": options.drebin} if options.drebin else {}
        if options.rows:
            tables["Continuous"] = f"{folder}/continuous.csv"
            continuous(options.rows).to_csv(tables["Continuous"], index=False)
        jobs = {
            "kernel": ["--drop", "class", "--scale", "0.1", "--out", f"{folder}/gram.npy"],
            "train": ["--label", "class", "--model", "qsvm", "--out", f"{folder}/model.qmal"],
        }
        for name, table in tables.items():
            for job, settings in jobs.items():
                command = [qmal, job, table, *settings, "--threads", str(threads), "--quiet"]
                wall, processor, main_thread = measure(command)
                # Replacing a large file would add the time to delete it.
                Path(settings[-1]).unlink()
                idle = (threads * wall - processor) / (threads - 1)
                shares = f"{main_thread / processor:.1%} | {idle / processor:.1%}"
                print(f"| {name} | `{job}` | {processor:.1f} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
