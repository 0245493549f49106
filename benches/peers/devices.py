"""Sets qmal's compiler beside Qiskit's, and its noisy Gram matrix beside Aer's.

python benches/peers/devices.py [gates] [gram]
"""

import itertools
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import circuits
import numpy as np
from qiskit import QuantumCircuit, qasm2, transpile
from qiskit.circuit.library import efficient_su2, zz_feature_map
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.fake_provider import FakeManilaV2, FakeQuitoV2
from quantum_ml import Matrix
from timing import best_seconds, stopwatch

BACKENDS = {"manila": FakeManilaV2, "quito": FakeQuitoV2}
SEEDS = range(3)


def kernel_circuit(qubits: int, entanglement: str) -> QuantumCircuit:
    """The parameters are the first row's, and then the second's."""
    maps = [zz_feature_map(qubits, entanglement=entanglement, parameter_prefix=p) for p in "xy"]
    return maps[0].compose(maps[1].inverse())


def test_circuits() -> Iterator[tuple[str, QuantumCircuit]]:
    rng = np.random.default_rng(0)
    for qubits, links in itertools.product((3, 4, 5), ("linear", "circular", "full")):
        vqc = zz_feature_map(qubits, entanglement=links)
        vqc.compose(efficient_su2(qubits, entanglement=links, reps=2), inplace=True)
        for name, circuit in [("kernel", kernel_circuit(qubits, links)), ("vqc", vqc)]:
            yield name, circuit.assign_parameters(rng.random(circuit.num_parameters))
    for family, qubits, seed in itertools.product(circuits.FAMILIES, (4, 5), SEEDS):
        if (family, qubits) != ("qaoa", 4):  # It needs more edges than four qubits have.
            yield family, QuantumCircuit.from_qasm_str(circuits.qasm(family, qubits, seed))


def compare_gates() -> None:
    """Prints the CX gates of both, where Qiskit has the best of three seeds at level 1."""
    totals: dict[str, list[tuple[int, int]]] = {}
    backends = {name: backend() for name, backend in BACKENDS.items()}
    for (family, circuit), device in itertools.product(test_circuits(), backends):
        circuit.measure_all()
        with tempfile.NamedTemporaryFile("w") as file:
            qasm2.dump(circuit, file.name)
            ours = stopwatch("devices", file.name, device)["qasm"].count("\ncx ")
        tries = (
            transpile(circuit, backends[device], optimization_level=1, seed_transpiler=seed)
            for seed in SEEDS
        )
        theirs = min(compiled.count_ops().get("cx", 0) for compiled in tries)
        totals.setdefault(family, []).append((ours, theirs))
    for family, counts in totals.items():
        ours, theirs = np.sum(counts, axis=0)
        worse = sum(a > b for a, b in counts)
        print(f"{family:12} qmal {ours:5}  Qiskit {theirs:5}  more in {worse} of {len(counts)}")


def aer_gram(rows: Matrix, entanglement: str) -> Matrix:
    """The upper triangle, from one transpiled circuit whose parameters Aer binds."""
    simulator = AerSimulator.from_backend(
        FakeManilaV2(), method="density_matrix", max_parallel_experiments=0
    )
    circuit = kernel_circuit(rows.shape[1], entanglement)
    compiled = transpile(circuit, simulator, optimization_level=1, seed_transpiler=0)
    compiled.save_probabilities(compiled.layout.final_index_layout())
    first, second = np.triu_indices(len(rows))
    values = np.hstack([rows[first], rows[second]]).T.tolist()
    binds = [dict(zip(circuit.parameters, values, strict=True))]
    result = simulator.run(compiled, parameter_binds=binds, shots=1).result()
    return np.array([result.data(run)["probabilities"][0] for run in range(len(first))])


def compare_gram(entanglement: str, count: int = 100) -> None:
    rows = np.random.default_rng(0).random((count, 5))
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "rows.npy"), Path(folder, "gram.npy")
        np.save(source, rows)
        ours = stopwatch("gram", source, result, entanglement, 3, "--device", "manila")["seconds"]
    theirs = best_seconds(lambda: aer_gram(rows, entanglement), 1)
    print(f"{entanglement:6} Aer {theirs:.1f} s   qmal {ours:.3f} s   {theirs / ours:.0f}x")


if __name__ == "__main__":
    cases = sys.argv[1:] or ["gates", "gram"]
    if "gates" in cases:
        compare_gates()
    if "gram" in cases:
        compare_gram("linear")
        compare_gram("full")
