"""Times qmal's Gram matrix of the ZZ map against its peers, and against a plain matrix product.

python benches/peers/gram.py [CASE...]
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from quantum_ml import Matrix, expert_gram, qiskit_gram
from timing import best_seconds, stopwatch


def random_rows(qubits: int, count: int) -> Matrix:
    return np.random.default_rng(0).random((count, qubits))


def qmal_gram(rows: Matrix, entanglement: str, repeats: int) -> tuple[float, Matrix]:
    """The seconds and the matrix."""
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "rows.npy"), Path(folder, "gram.npy")
        np.save(source, rows)
        return stopwatch("gram", source, result, entanglement, repeats)["seconds"], np.load(result)


def against(peer: Callable[[Matrix], Matrix], qubits: int, count: int) -> None:
    """Prints both sides' times, and the largest gap between their matrices."""
    rows = random_rows(qubits, count)
    ours, gram = qmal_gram(rows, "full", 3)
    peer(rows[:2, :2])  # Keeps the imports out of the timing.
    results: list[Matrix] = []
    theirs = best_seconds(lambda: results.append(peer(rows)), 1)
    gap = np.abs(np.triu(results[0] - gram)).max()
    print(
        f"{qubits} qubits, {count:4} rows   {peer.__name__} {theirs:7.3f} s   "
        f"qmal {ours:7.4f} s   {theirs / ours:6.1f}x   largest gap {gap:.0e}"
    )


def product_rate(qubits: int = 20, count: int = 1250, size: int = 4000) -> None:
    """Prints the share of the machine's matrix-product rate that a whole Gram matrix reaches."""
    square = random_rows(size, size)
    output = np.empty_like(square)
    openblas = 2e-9 * size**3 / best_seconds(lambda: np.matmul(square, square, out=output))
    faer = 2e-9 * size**3 / stopwatch("product", size)["seconds"]
    seconds, _ = qmal_gram(random_rows(qubits, count), "full", 1)
    # Only the three real products count; the simulation is in the time but not in the operations.
    rate = 3e-9 * count * (count + 1) * 2**qubits / seconds
    print(f"products of {size} x {size}: OpenBLAS {openblas:.0f}, faer {faer:.0f} GFLOP/s")
    print(
        f"{qubits} qubits, {count} rows   qmal {seconds:.1f} s   "
        f"{rate:.0f} GFLOP/s   {rate / max(openblas, faer):.0%}"
    )


def chain(qubits: int = 215, count: int = 3000) -> None:
    """Prints the time for one pair. No peer here can hold a state of this width."""
    seconds, _ = qmal_gram(random_rows(qubits, count), "linear", 1)
    per_pair = 2e9 * seconds / (count * (count + 1))
    print(f"{qubits} qubits, {count} rows   qmal {seconds:.2f} s   {per_pair:.0f} ns a pair")


CASES: dict[str, Callable[[], None]] = {
    "qiskit-12": partial(against, qiskit_gram, 12, 300),
    "qiskit-16": partial(against, qiskit_gram, 16, 40),
    "expert-12": partial(against, expert_gram, 12, 2000),
    "expert-16": partial(against, expert_gram, 16, 300),
    "rate": product_rate,
    "chain": chain,
}

if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        CASES[case]()
