"""Times the whole command `qmal train` against an earlier build, and scores both on held-out rows.

usage: earlier_training.py EARLIER_QMAL TABLE.csv.gz --label COL --model MODEL [--rows N]
                           [--program QMAL] [other options of train]

A random fifth of the table is held out. With --rows, training gets only so many of the others.
"""

import argparse
import csv
import gzip
import io
import random
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import pandas as pd
from timing import program


def processor_seconds() -> float:
    """Those of all programs that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def split(options: argparse.Namespace, training: Path, held_out: Path) -> list[str]:
    """Writes the two tables, and returns the labels of the held-out rows."""
    with gzip.open(options.table, "rt") as table:
        header, *lines = table
    random.Random(0).shuffle(lines)
    test, rest = lines[: len(lines) // 5], lines[len(lines) // 5 :]
    training.write_text("".join([header, *rest[: options.rows]]))
    held_out.write_text("".join([header, *test]))
    return [row[options.label] for row in csv.DictReader([header, *test])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("earlier", help="a release build to compare with")
    parser.add_argument("table")
    parser.add_argument("--label", required=True)
    parser.add_argument("--rows", type=int, help="the most training rows")
    parser.add_argument("--program", help="a build of qmal [default: a new release build]")
    options, settings = parser.parse_known_args()
    programs = {"Earlier": options.earlier, "Now": options.program or program("qmal", "qmal-cli")}

    print("| Build | Seconds | Processor seconds | Held-out accuracy |\n|---|---|---|---|")
    times = []
    with tempfile.TemporaryDirectory() as folder:
        training, held_out, model = (Path(folder, it) for it in ["a.csv", "b.csv", "model.qmal"])
        truth = split(options, training, held_out)
        for name, qmal in programs.items():
            train = [qmal, "train", training, "--label", options.label, "--out", model, "--quiet"]
            start = time.perf_counter(), processor_seconds()
            done = subprocess.run([*train, *settings], capture_output=True, text=True)
            if done.returncode:
                raise SystemExit(done.stderr)
            wall, processor = time.perf_counter() - start[0], processor_seconds() - start[1]
            times.append((wall, processor))
            output = subprocess.check_output([qmal, "predict", model, held_out, "--quiet"])
            labels = pd.read_csv(io.BytesIO(output), dtype=str, keep_default_na=False)["label"]
            accuracy = (labels == truth).mean()
            print(f"| {name} | {wall:.1f} | {processor:.1f} | {accuracy:.2%} |", flush=True)
    ratios = " | ".join(f"{earlier / now:.2f}x" for earlier, now in zip(*times, strict=True))
    print(f"| Ratio | {ratios} | |")


if __name__ == "__main__":
    main()
