"""Times Gram matrices on a GPU beside PyTorch and the CPU, and checks them against each other.

usage: gpu.py [CASE...] [--adapter NAME] [--program QMAL] [--stopwatch STOPWATCH]

A case is QUBITSxROWS for the fully entangled ZZ map, or chain:QUBITSxROWS for the linear one, for
which there is no peer. Warm times end with the matrix in the host's memory. The cold time is that
of the whole command `qmal kernel`. Without a card, try `--adapter llvmpipe 10x100 chain:40x200`.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import numpy.typing as npt
import torch
import torch_gram
from timing import best_seconds, program

Matrix = npt.NDArray[np.float64]

CASES = ["16x5000", "20x2000", "chain:215x15000"]
SCALE = 0.1
TOLERANCE = 1e-10
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def warm(stopwatch: str, folder: Path, job: list[str]) -> tuple[float, Matrix, str | None]:
    """The best time of qmal's library, its matrix, and the adapter that computed all of it."""
    command = [stopwatch, "gram", "rows.npy", "gram.npy", *job]
    report = json.loads(subprocess.check_output(command, cwd=folder))
    usage = report["backend"]
    if usage and usage["cpu_values"]:
        raise SystemExit(f"The CPU kept values: {usage['cpu_values']}")
    return report["seconds"], np.load(folder / "gram.npy"), usage and usage["adapter"]


def cold(qmal: str, folder: Path, options: list[str]) -> tuple[float, Matrix]:
    """The time of one whole command, and its matrix."""
    command = [qmal, "kernel", "rows.csv", "--scale", "1", "--out", "gram.npy", "--quiet", *options]
    seconds = best_seconds(lambda: subprocess.check_call(command, cwd=folder), 1)
    return seconds, np.load(folder / "gram.npy")


def peer(rows: Matrix, gibibytes: int, repeats: int) -> tuple[float, Matrix]:
    """PyTorch's best time after a first run, and its matrix."""
    gram = torch_gram.gram(rows, DEVICE, gibibytes << 30)
    seconds = best_seconds(lambda: torch_gram.gram(rows, DEVICE, gibibytes << 30), repeats)
    # qmal needs the card's memory next.
    torch.cuda.empty_cache()
    return seconds, gram


def measure(case: str, options: argparse.Namespace, folder: Path) -> str:
    """One line of the table."""
    links = "linear" if case.startswith("chain:") else "full"
    qubits, count = map(int, case.removeprefix("chain:").split("x"))
    rows = SCALE * np.random.default_rng(0).random((count, qubits))
    np.save(folder / "rows.npy", rows)
    header = ",".join(f"x{column}" for column in range(qubits))
    np.savetxt(folder / "rows.csv", rows, delimiter=",", header=header, comments="")

    on_gpu = ["--backend", "gpu"] + (["--adapter", options.adapter] if options.adapter else [])
    budget = ["--gibibytes", str(options.gibibytes)]
    job = [links, str(options.repeats + 1), *budget, *on_gpu]
    ours, gram, adapter = warm(options.stopwatch, folder, job)
    others = {
        "cold": cold(options.program, folder, ["--entanglement", links, *on_gpu]),
        "cpu": warm(options.stopwatch, folder, [links, "1", *budget])[:2],
    }
    if links == "full":
        others["peer"] = peer(rows, options.gibibytes, options.repeats)
    gap = np.max([np.abs(matrix - gram).max() for _, matrix in others.values()])
    if not gap <= TOLERANCE:
        raise SystemExit(f"{case}: the matrices differ by {gap:.1e}")
    times = [
        f"{others[name][0]:.3f} s, {others[name][0] / ours:.2g}x" if name in others else "-"
        for name in ("peer", "cpu")
    ]
    cells = [case, adapter, f"{ours:.3f} s", f"{others['cold'][0]:.2f} s", *times, f"{gap:.0e}"]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="CASE")
    parser.add_argument("--adapter", help="[default: the best GPU]")
    parser.add_argument("--repeats", type=int, default=3, help="warm runs")
    parser.add_argument("--gibibytes", type=int, default=64, help="each side's memory budget")
    for name in ("--program", "--stopwatch"):
        parser.add_argument(
            name, help="a build with the feature gpu [default: a new release build]"
        )
    options = parser.parse_args()
    options.program = Path(options.program or program("qmal", "qmal-cli", "gpu")).resolve()
    stopwatch = options.stopwatch or program("stopwatch", "qmal-benches", "gpu")
    options.stopwatch = Path(stopwatch).resolve()

    where = torch.cuda.get_device_name() if DEVICE == "cuda" else "the CPU"
    print(f"| Case | Adapter | Warm | Cold | PyTorch on {where} | qmal on the CPU | Largest gap |")
    print("|---" * 7 + "|", flush=True)
    for case in options.cases:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(case, options, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
