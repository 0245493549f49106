"""Writes openqasm.json: programs as Qiskit, Cirq and PennyLane export them, with their states."""

import json
from pathlib import Path
from typing import Any

import cirq
import numpy as np
import pennylane as qml
from qiskit import QuantumCircuit, qasm2
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Statevector, random_unitary

rng = np.random.default_rng(1)


def case(name: str, qasm: str, state: Any, exact_phase: bool) -> dict[str, Any]:
    parts = {"re": np.real(state).tolist(), "im": np.imag(state).tolist()}
    return {"name": name, "qasm": qasm, "exact_phase": exact_phase, "statevector": parts}


def angles(count: int) -> str:
    return ",".join(f"{angle:.3f}" for angle in rng.uniform(-4, 4, count))


def library() -> dict[str, Any]:
    """Every gate of Qiskit's qelib1.inc, between rotations that expose its phases."""
    lines = ["OPENQASM 2.0;", 'include "qelib1.inc";', "qreg q[5];"]
    for gate in qasm2.LEGACY_CUSTOM_INSTRUCTIONS:
        if gate.name != "delay":
            qubits = [f"q[{qubit}]" for qubit in rng.permutation(5)[: gate.num_qubits]]
            lines += [f"u({angles(3)}) {qubit};" for qubit in qubits]
            values = "1" if gate.name == "u0" else angles(gate.num_params)
            lines.append(f"{gate.name}({values}) {','.join(qubits)};")
    text = "\n".join(lines)
    return case("qelib1.inc", text, Statevector(QuantumCircuit.from_qasm_str(text)).data, True)


def from_qiskit(seed: int) -> dict[str, Any]:
    circuit = random_circuit(5, 12, max_operands=4, seed=seed)
    circuit.unitary(random_unitary(4, seed=seed), [3, 1])
    circuit.mcx([0, 1, 2, 4], 3, ctrl_state=5)
    circuit.delay(10, 0)
    circuit.barrier()
    circuit.rz(1e-9, 2)
    return case(f"Qiskit {seed}", qasm2.dumps(circuit), Statevector(circuit).data, False)


def from_cirq(seed: int) -> dict[str, Any]:
    a, b, c, d = qubits = cirq.LineQubit.range(4)
    circuit = cirq.testing.random_circuit(qubits, 12, 0.9, random_state=seed)
    circuit.append([cirq.X(a) ** -0.5, cirq.CZ(a, b) ** 0.2, cirq.CCZ(a, c, d), cirq.I(b)])
    circuit.append([cirq.FSimGate(0.3, 0.4)(d, b), cirq.H(c) ** 0.3, cirq.CSWAP(c, a, d)])
    state = circuit.final_state_vector(qubit_order=qubits[::-1], dtype=np.complex128)
    return case(f"Cirq {seed}", circuit.to_qasm(precision=15), state, False)


def from_pennylane() -> dict[str, Any]:
    operations = [
        qml.StronglyEntanglingLayers(rng.uniform(-3, 3, (2, 3, 3)), wires=[0, 1, 2]),
        qml.IsingXX(0.2, [0, 1]),
        qml.GlobalPhase(0.3),
        qml.adjoint(qml.S(0)),
        qml.SX(1),
        qml.U2(0.1, 0.2, 1),
        qml.CRot(0.1, 0.2, 0.3, [2, 1]),
        qml.PhaseShift(1e-7, 0),
        qml.Toffoli([2, 0, 1]),
    ]
    tape = qml.tape.QuantumScript(operations)
    state = qml.matrix(tape, wire_order=[2, 1, 0])[:, 0]
    return case("PennyLane", qml.to_openqasm(tape, measure_all=False), state, True)


if __name__ == "__main__":
    cases = [library(), from_qiskit(1), from_qiskit(2), from_cirq(1), from_pennylane()]
    Path(__file__).with_name("openqasm.json").write_text(json.dumps({"cases": cases}) + "\n")
