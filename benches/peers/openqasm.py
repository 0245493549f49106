"""Checks qmal's OpenQASM and devices against Qiskit and Aer, on circuits that other tools write.

python benches/peers/openqasm.py [mqt] [random] [exports] [devices] [--short]
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from mqt.bench import BenchmarkLevel, get_benchmark
from mqt.bench.benchmarks import get_available_benchmark_names
from qiskit import QuantumCircuit, qasm2, qasm3, transpile
from qiskit.circuit.random import random_circuit
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Operator, Statevector
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError
from qiskit_ibm_runtime.fake_provider import FakeManilaV2, FakeQuitoV2, FakeSherbrooke
from scipy.stats import chi2_contingency
from timing import program

IS_SHORT = "--short" in sys.argv
SEEDS = range(4 if IS_SHORT else 30)
Counts = dict[str, int]


def simulate(text: str, *options: object) -> str:
    """What `qmal simulate` prints."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "circuit.qasm")
        path.write_text(text)
        command = [program("qmal", "qmal-cli"), "simulate", str(path), *map(str, options)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise ValueError(done.stderr.strip())
    return done.stdout


def exported(circuit: QuantumCircuit) -> str:
    """By default Qiskit rounds angles to multiples of pi, and fails on a controlled matrix."""
    return qasm3.dumps(circuit, disable_constants=True)


def aer_state(gates: QuantumCircuit) -> Any:
    aer = AerSimulator(method="statevector")
    compiled = transpile(gates, aer, optimization_level=0)
    compiled.save_statevector()
    return aer.run(compiled).result().get_statevector().data


def state_error(circuit: QuantumCircuit) -> float:
    """The largest difference of an amplitude. Qiskit's export drops the global phase."""
    with tempfile.TemporaryDirectory() as folder:
        simulate(exported(circuit), "--state", Path(folder, "state.npy"))
        ours = np.load(Path(folder, "state.npy"))
    gates = circuit.remove_final_measurements(inplace=False)
    # Qiskit's own statevector takes minutes on the widest circuits.
    theirs = Statevector(gates).data if gates.num_qubits < 15 else aer_state(gates)
    return float(np.abs(ours * np.exp(1j * np.angle(np.vdot(ours, theirs))) - theirs).max())


def p_value(ours: Counts, theirs: Counts) -> float:
    """The chance of so large a difference between equal distributions. Rare outcomes are pooled."""
    theirs = {outcome.replace(" ", ""): count for outcome, count in theirs.items()}
    table = np.array([[ours.get(key, 0), theirs.get(key, 0)] for key in ours | theirs])
    is_rare = table.sum(axis=1) < 20
    table = np.vstack([table[~is_rare], table[is_rare].sum(axis=0)])
    return float(chi2_contingency(table[table.any(axis=1)]).pvalue)


def sampling_p_value(circuit: QuantumCircuit, shots: int = 2000) -> float:
    ours = json.loads(simulate(exported(circuit), "--shots", shots))
    aer = AerSimulator(seed_simulator=1, shot_branching_enable=False)
    result = aer.run(transpile(circuit, aer, optimization_level=0), shots=shots).result()
    return p_value(ours, result.get_counts())


def compare(title: str, circuits: Iterator[tuple[str, QuantumCircuit]]) -> None:
    """States where a circuit has one, and counts where it measures along the way."""
    errors, p_values = {}, {}
    for name, circuit in circuits:
        try:
            try:
                errors[name] = state_error(circuit)
            except ValueError:
                p_values[name] = sampling_p_value(circuit)
        except ValueError as refusal:
            print(f"  {name} is refused: {refusal}")
    worst, least = max(errors, key=errors.__getitem__), min(p_values, key=p_values.__getitem__)
    print(f"{title}: {len(errors)} states, largest error {errors[worst]:.1e} ({worst}); ", end="")
    print(f"{len(p_values)} sampled, least p-value {p_values[least]:.3f} ({least})")


def mqt_circuits() -> Iterator[tuple[str, QuantumCircuit]]:
    """Each algorithm at the first size that it allows, at one level or two."""
    levels = [BenchmarkLevel.ALG] if IS_SHORT else [BenchmarkLevel.ALG, BenchmarkLevel.INDEP]
    for name in get_available_benchmark_names():
        for size in (6, 5, 8, 7, 9, 13, 17, 18):
            try:
                circuits = [get_benchmark(name, level, size) for level in levels]
            except (ValueError, QiskitError):
                continue
            if circuits[0].num_qubits < 18 or not IS_SHORT:
                yield from ((f"{name} {n}", circuit) for n, circuit in enumerate(circuits))
            break
        else:
            print(f"  {name} has none of these sizes")


def random_circuits() -> Iterator[tuple[str, QuantumCircuit]]:
    for seed in SEEDS:
        yield f"seed {seed}", random_circuit(4 + seed % 7, 12, max_operands=4, seed=seed)
        dynamic = random_circuit(4, 8, measure=True, conditional=True, reset=True, seed=seed)
        yield f"dynamic, seed {seed}", dynamic


def compare_exports() -> None:
    """Qiskit reads back what qmal writes of a random circuit, version 2 in strict mode."""
    loaders = {2: lambda path: qasm2.load(path, strict=True), 3: qasm3.load}
    for version, load in loaders.items():
        equal = 0
        for seed in SEEDS:
            circuit = random_circuit(5, 10, max_operands=4, seed=seed)
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "export.qasm")
                simulate(exported(circuit), "--export", path, "--qasm-version", version)
                equal += Operator(load(path)).equiv(Operator(circuit), rtol=0, atol=1e-12)
        print(f"OpenQASM {version}: Qiskit reads {equal} of {len(SEEDS)} exports as the same gates")


def aer_with_asymmetric_readout(backend: Any) -> AerSimulator:
    noise, figures = NoiseModel.from_backend(backend, readout_error=False), backend.properties()
    for qubit in range(backend.num_qubits):
        rise = figures.qubit_property(qubit, "prob_meas1_prep0")[0]
        fall = figures.qubit_property(qubit, "prob_meas0_prep1")[0]
        noise.add_readout_error(ReadoutError([[1 - rise, rise], [fall, 1 - fall]]), [qubit])
    return AerSimulator(noise_model=noise, method="density_matrix", seed_simulator=1)


def compare_device(backend: Any, device: object, shots: int = 100_000) -> None:
    """Random circuits that Qiskit has transpiled for the machine, in both versions by turns."""
    natives, gaps, p_values = [], [], []
    for seed in SEEDS if backend.num_qubits <= 5 else SEEDS[:4]:
        circuit = random_circuit(2 + seed % 4, 5, max_operands=2, measure=True, seed=seed)
        natives.append(transpile(circuit, backend, seed_transpiler=seed))
    result = aer_with_asymmetric_readout(backend).run(natives, shots=shots).result()
    for number, native in enumerate(natives):
        text = (qasm2, qasm3)[number % 2].dumps(native)
        ours = json.loads(simulate(text, "--device", device, "--shots", shots))
        theirs = result.get_counts(number)
        gaps += [abs(ours.get(key, 0) - theirs.get(key, 0)) / shots for key in ours | theirs]
        p_values.append(p_value(ours, theirs))
    print(f"{backend.name}: {len(natives)} circuits, largest gap in a frequency ", end="")
    print(f"{max(gaps):.4f}, least p-value {min(p_values):.3f}")


def compare_devices() -> None:
    compare_device(FakeManilaV2(), "manila")
    compare_device(FakeQuitoV2(), "quito")
    if not IS_SHORT:
        large = FakeSherbrooke()
        compare_device(large, Path(large.dirname, large.props_filename))


if __name__ == "__main__":
    cases = {
        "mqt": lambda: compare("MQT Bench", mqt_circuits()),
        "random": lambda: compare("Random circuits", random_circuits()),
        "exports": compare_exports,
        "devices": compare_devices,
    }
    for case in [word for word in sys.argv[1:] if word in cases] or cases:
        cases[case]()
