"""Times the whole command `qmal simulate` against Aer's matrix-product method, on 1,000 shots.

Aer's time is that of its run alone, after it has loaded and translated the circuit. Each bit must
be 1 about as often on both sides. The large circuits of QASMBench are suitable files.

usage: wide_circuits.py FILE.qasm... [--limit SECONDS] [--program QMAL]
"""

import argparse
import json
import multiprocessing
import subprocess
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from numpy.typing import NDArray
from timing import best_seconds, program

SHOTS = 1000
# Five standard errors of the difference of two shares.
TOLERANCE = 5 * (0.5 / SHOTS) ** 0.5


def shares(counts: dict[str, int]) -> NDArray[np.float64]:
    """How often each bit is 1."""
    bits = np.array([[digit == "1" for digit in key.replace(" ", "")] for key in counts])
    return np.asarray(np.array(list(counts.values())) @ bits / SHOTS)


def aer(path: Path) -> tuple[float, dict[str, int]]:
    from qiskit import qasm2, transpile
    from qiskit_aer import AerSimulator

    simulator = AerSimulator(method="matrix_product_state")
    circuit = qasm2.load(path, custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS)
    # Aer's own target stops at 63 qubits, so the circuit is translated to its gates by name.
    gates = ["u", "u1", "u3", "h", "x", "rx", "ry", "rz", "cx", "cz", "cp", "ccx", "swap", "cswap"]
    circuit = transpile(circuit, basis_gates=[*gates, "if_else", "reset"], optimization_level=0)
    results = []

    def run() -> None:
        results.append(simulator.run(circuit, shots=SHOTS).result())

    seconds = best_seconds(run, 1)
    if seconds < 0.5:
        seconds = min(seconds, best_seconds(run))
    return seconds, dict(results[0].get_counts())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--limit", type=float, default=8.0, help="Aer's seconds for one file")
    parser.add_argument("--program", help="a build of qmal [default: a new release build]")
    options = parser.parse_args()
    qmal = options.program or program("qmal", "qmal-cli")

    print("| Circuit | Aer, ms | qmal, ms | Ratio |\n|---|---|---|---|")
    ratios = []
    pool = multiprocessing.Pool(1)
    for path in options.files:
        command = [qmal, "simulate", str(path), "--shots", str(SHOTS)]
        counts = json.loads(subprocess.check_output(command))
        ours = best_seconds(partial(subprocess.check_output, command), 5)
        try:
            theirs, expected = pool.apply_async(aer, [path]).get(options.limit)
        except multiprocessing.TimeoutError:
            pool.terminate()
            pool = multiprocessing.Pool(1)
            print(f"| `{path.stem}` | past the limit | {ours * 1e3:.1f} | |", flush=True)
            continue
        gap = np.abs(shares(counts) - shares(expected)).max()
        if gap > TOLERANCE:
            raise SystemExit(f"{path}: the share of one bit differs from Aer's by {gap:.3f}")
        ratios.append(theirs / ours)
        row = f"| `{path.stem}` | {theirs * 1e3:.0f} | {ours * 1e3:.1f} | {ratios[-1]:.1f}x |"
        print(row, flush=True)
    pool.terminate()
    if ratios:
        print(f"Geometric mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")


if __name__ == "__main__":
    main()
