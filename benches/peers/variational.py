"""Times a VQC's loss and gradient against Lightning's adjoint method, and compares the results.

python benches/peers/variational.py
"""

import statistics
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from quantum_ml import Matrix, lightning_gradients
from timing import best_seconds, stopwatch

ROWS = {8: 256, 12: 128, 16: 32, 20: 8}


def loss_gradient(parities: Matrix, derivatives: Matrix) -> Matrix:
    """The gradient of the mean of -ln p, where the labels alternate between even and odd."""
    signs = 1 - 2 * (np.arange(len(parities)) % 2)
    return np.asarray(-(signs / (1 + signs * parities)) @ derivatives / len(parities))


def compare(qubits: int, count: int) -> float:
    rows = np.random.default_rng(1).random((count, qubits))
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "rows.npy"), Path(folder, "weights.npy")
        np.save(files[0], rows)
        np.save(files[1], np.random.default_rng(0).random(4 * qubits))
        states = stopwatch("variational", *files)
        chain = stopwatch("variational", *files, "--chain")
    results: list[Any] = []
    run = lightning_gradients(rows)
    theirs = best_seconds(lambda: results.append(run()), 2)
    parities, derivatives = (np.array(part, float) for part in results[0])
    gap = np.abs(loss_gradient(parities, derivatives) - states["gradient"]).max()
    ratio: float = theirs / states["seconds"]
    print(
        f"{qubits:2} qubits, ms a row: Lightning {theirs / count * 1e3:8.3f}   "
        f"statevector {states['seconds'] / count * 1e3:7.4f} {ratio:5.1f}x   "
        f"matrix-product state {chain['seconds'] / count * 1e3:6.4f}   largest gap {gap:.0e}"
    )
    return ratio


if __name__ == "__main__":
    ratios = [compare(qubits, count) for qubits, count in ROWS.items()]
    print(f"geometric mean {statistics.geometric_mean(ratios):.1f}x")
