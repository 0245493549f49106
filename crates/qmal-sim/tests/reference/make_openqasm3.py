"""Writes openqasm3.json: programs as Qiskit and Braket export them, with their states."""

import inspect
import json
from pathlib import Path
from typing import Any

import numpy as np
from braket.circuits import Circuit, Gate, Instruction
from braket.circuits.serialization import IRType
from braket.devices import LocalSimulator
from qiskit import qasm3
from qiskit.circuit.library import PauliGate
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Statevector, random_unitary

rng = np.random.default_rng(1)
NOT_PLAIN = {"GPhase", "PulseGate", "Unitary"}


def case(name: str, qasm: str, state: Any, exact_phase: bool) -> dict[str, Any]:
    parts = {"re": np.real(state).tolist(), "im": np.imag(state).tolist()}
    return {"name": name, "qasm": qasm, "exact_phase": exact_phase, "statevector": parts}


def from_qiskit(seed: int) -> dict[str, Any]:
    circuit = random_circuit(4, 10, max_operands=4, seed=seed)
    circuit.mcx([0, 1, 2], 3, ctrl_state=5)
    circuit.ecr(2, 0)
    circuit.prepare_state([0.6, 0.8j], [1])
    circuit.append(PauliGate("XY"), [0, 3])
    circuit.delay(10, 0)
    return case(f"Qiskit {seed}", qasm3.dumps(circuit), Statevector(circuit).data, False)


def from_braket(name: str, circuit: Circuit) -> dict[str, Any]:
    program = circuit.state_vector().to_ir(IRType.OPENQASM)
    state = LocalSimulator().run(program, shots=0).result().values[0]
    return case(name, program.source, state.reshape([2] * circuit.qubit_count).T.ravel(), True)


def braket_gates() -> Circuit:
    """Every gate, between rotations that expose its phases."""
    circuit = Circuit().gphase(0.3).unitary([2, 0], random_unitary(4, seed=1).data)
    for name in sorted({name for name in dir(Gate) if name[0].isupper()} - NOT_PLAIN):
        kind = getattr(Gate, name)
        gate = kind(*rng.uniform(-4, 4, len(inspect.signature(kind).parameters)).round(3))
        qubits = rng.permutation(3)[: gate.qubit_count].tolist()
        circuit.u(qubits, *rng.uniform(-4, 4, 3).round(3)).add(Instruction(gate, qubits))
    return circuit


def braket_modifiers() -> Circuit:
    circuit = Circuit().ry(0, 0.4).rx(1, 1.1).u(2, 1, 2, 3).h(3).s(1, power=-1).t(0, power=3)
    circuit.x(2, control=[3, 1], control_state=[0, 1]).rz(0, 0.7, control=[1, 2])
    circuit.h(1, power=0.5).x(3, power=0.3, control=0).iswap(0, 2, power=0.5).rx(2, 1.3, power=-1.5)
    return circuit.gphase(0.4, control=[0, 3], control_state=[0, 0]).xy(3, 1, 0.9, power=0.25)


if __name__ == "__main__":
    cases = [from_qiskit(1), from_qiskit(2)]
    cases += [from_braket("Braket", braket_gates()), from_braket("Modifiers", braket_modifiers())]
    Path(__file__).with_name("openqasm3.json").write_text(json.dumps({"cases": cases}) + "\n")
