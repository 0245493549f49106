"""Times the whole command `qmal decompose` on skewed tensors, against an earlier build of qmal.

usage: earlier_decompose.py EARLIER_QMAL [--cells N] [--repeats N] [--threads N] [--program QMAL]

Each build reads the file, runs 22 sweeps and writes the factors. Both must reach the same model.
"""

import argparse
import json
import resource
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from skewed_cells import random_cells
from timing import best_seconds, program

CASES = [((12_000, 9_000, 28_000), 32), ((500_000, 200_000, 2_000), 16)]


def timed(command: list[str], repeats: int) -> tuple[float, float, dict[str, Any]]:
    """The best wall time, the mean processor time, and what the command printed."""
    printed = []
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    wall = best_seconds(lambda: printed.append(subprocess.check_output(command)), repeats)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    processor = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return wall, processor / repeats, json.loads(printed[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", help="a release build to compare with")
    parser.add_argument("--cells", type=int, default=3_500_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--threads", help="[default: all cores]")
    parser.add_argument("--program", help="a build of qmal [default: a new release build]")
    options = parser.parse_args()
    builds = [options.earlier, options.program or program("qmal", "qmal-cli")]

    print("| Shape | Rank | Earlier | Now | Ratio | In processor time |\n" + "|---" * 6 + "|")
    for shape, rank in CASES:
        with tempfile.TemporaryDirectory() as folder:
            path, indices = Path(folder, "cells.tns"), random_cells(shape, options.cells, True)
            counts = np.random.default_rng(2).integers(1, 10, indices.shape[1])
            cells = np.vstack([indices + 1, counts]).T
            path.write_text(("%d %d %d %d\n" * len(cells)) % tuple(cells.ravel().tolist()))
            job = ["decompose", str(path), "--rank", str(rank), "--sweeps", "22"]
            job += ["--tolerance", "0", "--json", "--out", folder]
            job += ["--threads", options.threads] if options.threads else []
            walls, processors, models = zip(
                *(timed([build, *job], options.repeats) for build in builds), strict=True
            )
        for key in ("fit", "weights"):
            np.testing.assert_allclose(models[1][key], models[0][key], rtol=1e-6)
        sizes = " x ".join(f"{size:,}" for size in shape)
        times = " | ".join(f"{wall:.2f} s" for wall in walls)
        ratios = " | ".join(f"{earlier / now:.1f}x" for earlier, now in (walls, processors))
        print(f"| {sizes} | {rank} | {times} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
