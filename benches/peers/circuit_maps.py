"""Times feature maps that are circuits: a hardware-efficient Gram matrix, and a re-uploading VQC.

python benches/peers/circuit_maps.py [CASE...]
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from gram import random_rows
from quantum_ml import Matrix
from timing import best_seconds, stopwatch
from variational import loss_gradient

REPETITIONS, LAYERS = 2, 3


def hardware_efficient(qubits: int, layers: int) -> Any:
    """RY and RZ by each feature, and a ladder of CX, as a Qiskit user would write it."""
    from qiskit.circuit import ParameterVector, QuantumCircuit

    circuit, x = QuantumCircuit(qubits), ParameterVector("x", qubits)
    for _ in range(layers):
        for qubit in range(qubits):
            circuit.ry(x[qubit], qubit)
            circuit.rz(x[qubit], qubit)
        for pair in pairwise(range(qubits)):
            circuit.cx(*pair)
    return circuit


def qiskit_gram(rows: Matrix, layers: int) -> Matrix:
    """Qiskit's statevector kernel."""
    from qiskit_machine_learning.kernels import FidelityStatevectorKernel

    circuit = hardware_efficient(rows.shape[1], layers)
    kernel = FidelityStatevectorKernel(feature_map=circuit, enforce_psd=False)
    return np.asarray(kernel.evaluate(rows))


def expert_gram(rows: Matrix, layers: int) -> Matrix:
    """The upper triangle, from Qulacs states and one OpenBLAS rank-k update."""
    import qulacs
    from scipy.linalg.blas import zherk

    qubits = rows.shape[1]
    states = np.empty((len(rows), 2**qubits), complex)
    for x, out in zip(rows, states, strict=True):
        circuit = qulacs.QuantumCircuit(qubits)
        for _ in range(layers):
            for qubit in range(qubits):
                circuit.add_RotY_gate(qubit, x[qubit])
                circuit.add_RotZ_gate(qubit, x[qubit])
            for pair in pairwise(range(qubits)):
                circuit.add_CNOT_gate(*pair)
        state = qulacs.QuantumState(qubits)
        circuit.update_quantum_state(state)
        out[:] = state.get_vector()
    return np.asarray(np.abs(zherk(1, states.T, trans=2)) ** 2)


def gram(peer: Callable[[Matrix, int], Matrix], qubits: int, count: int) -> None:
    """qmal reads the circuit from the file that Qiskit writes. Deeper circuits gain less."""
    from qiskit import qasm3

    rows = random_rows(qubits, count)
    peer(rows[:2, :2], 1)  # Keeps the imports out of the timing.
    for layers in (2, 3, 5):
        with tempfile.TemporaryDirectory() as folder:
            source, result, program = (
                Path(folder, name) for name in ("x.npy", "k.npy", "map.qasm")
            )
            np.save(source, rows)
            program.write_text(qasm3.dumps(hardware_efficient(qubits, layers)))
            ours = stopwatch("gram", source, result, "linear", 3, "--map", program)["seconds"]
            matrix = np.load(result)
        theirs, found = timed(partial(peer, rows, layers), 1)
        print(
            f"{qubits} qubits, {layers} layers, {count:4} rows   {peer.__name__} {theirs:7.3f} s   "
            f"qmal {ours:7.4f} s   {theirs / ours:6.1f}x   "
            f"largest gap {np.abs(np.triu(found - matrix)).max():.0e}"
        )


def timed(run: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    results: list[Any] = []
    return best_seconds(lambda: results.append(run()), repeats), results[0]


def lightning_gradient(rows: Matrix, weights: Matrix) -> Callable[[], Matrix]:
    """The loss and its gradient by Lightning's adjoint method. Building the tapes is not timed."""
    import pennylane as qml

    count, qubits = rows.shape
    of_map = weights[: 4 * REPETITIONS * qubits].reshape(REPETITIONS, 2, qubits, 2)
    of_ansatz = weights[of_map.size :].reshape(LAYERS + 1, qubits)

    def tape(x: Matrix) -> object:
        gates = []
        for angles in of_map[..., 0] * x + of_map[..., 1]:
            gates += [qml.RY(angle, qubit) for qubit, angle in enumerate(angles[0])]
            gates += [qml.RZ(angle, qubit) for qubit, angle in enumerate(angles[1])]
            gates += [qml.CZ(pair) for pair in pairwise(range(qubits))]
        for layer, angles in enumerate(of_ansatz):
            gates += [qml.CNOT([q, q + 1]) for q in reversed(range(qubits - 1)) if layer]
            gates += [qml.RY(angle, qubit) for qubit, angle in enumerate(angles)]
        return qml.tape.QuantumScript(gates, [qml.expval(qml.prod(*map(qml.Z, range(qubits))))])

    device, tapes = qml.device("lightning.qubit", wires=qubits), [tape(x) for x in rows]

    def run() -> Matrix:
        results = device.execute_and_compute_derivatives(tapes)
        parities, slopes = (np.array(part, float) for part in results)
        by_angle = slopes[:, : of_map.size // 2].reshape(count, -1, qubits)
        by_map = np.stack([by_angle * rows[:, None], by_angle], axis=-1).reshape(count, -1)
        loss = -np.log((1 + (-1) ** np.arange(count) * parities) / 2).mean()
        by_weight = np.hstack([by_map, slopes[:, of_map.size // 2 :]])
        return np.append(loss, loss_gradient(parities, by_weight))

    return run


def reuploading() -> None:
    for qubits, count in {8: 256, 12: 128, 16: 32, 20: 8}.items():
        rows = random_rows(qubits, count)
        weights = np.random.default_rng(1).random((4 * REPETITIONS + LAYERS + 1) * qubits)
        with tempfile.TemporaryDirectory() as folder:
            files = Path(folder, "rows.npy"), Path(folder, "weights.npy")
            np.save(files[0], rows)
            np.save(files[1], weights)
            job = partial(stopwatch, "variational", *files, "--map", "reuploading")
            states, chain = job(), job("--chain")
        theirs, found = timed(lightning_gradient(rows, weights), 2)
        line = f"{qubits:2} qubits, ms a row: Lightning {theirs / count * 1e3:8.3f}"
        for name, ours in [("statevector", states), ("matrix-product state", chain)]:
            gap = np.abs(found - [ours["loss"], *ours["gradient"]]).max()
            seconds = ours["seconds"]
            line += f"   {name} {seconds / count * 1e3:7.4f} {theirs / seconds:5.1f}x ({gap:.0e})"
        print(line)


CASES: dict[str, Callable[[], None]] = {
    "qiskit-12": partial(gram, qiskit_gram, 12, 300),
    "qiskit-16": partial(gram, qiskit_gram, 16, 40),
    "expert-12": partial(gram, expert_gram, 12, 2000),
    "expert-16": partial(gram, expert_gram, 16, 300),
    "reuploading": reuploading,
}

if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        CASES[case]()
