"""Writes circuit_maps.json: kernels and a classifier by PennyLane, and a kernel by Qiskit."""

import json
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pennylane as qml
import qiskit
from pennylane import numpy as differentiable
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import efficient_su2, zz_feature_map
from qiskit.quantum_info import Statevector

QUBITS, REPETITIONS = 5, 2
WIRES = range(QUBITS)
NEIGHBOURS = list(pairwise(WIRES))
rng = np.random.default_rng(3)
rows = np.round(rng.uniform(-1, 1, (6, QUBITS)), 3)
labels = [0, 1, 1, 0, 1, 0]
device = qml.device("default.qubit", wires=QUBITS)


def gram(states: list[Any]) -> Any:
    return (np.abs(np.conj(states) @ np.transpose(states)) ** 2).tolist()


def kernel_of(gates: Callable[[Any], object]) -> Any:
    def state(x: Any) -> Any:
        gates(x)
        return qml.state()

    return gram([qml.QNode(state, device)(x) for x in rows])


def hardware_efficient(x: Any) -> None:
    for _ in range(REPETITIONS):
        qml.AngleEmbedding(x, WIRES, rotation="Y")
        qml.AngleEmbedding(x, WIRES, rotation="Z")
        for pair in NEIGHBOURS:
            qml.CNOT(pair)


def parity(x: Any, weights: Any) -> Any:
    """Re-uploading, and then Havlicek's ansatz with one entangling layer."""
    of_map, of_ansatz = weights[: -4 * QUBITS], weights[-4 * QUBITS :]
    for layer in of_map.reshape(REPETITIONS, 2, QUBITS, 2):
        for axis, rotation in enumerate([qml.RY, qml.RZ]):
            for wire in WIRES:
                rotation(layer[axis, wire, 0] * x[wire] + layer[axis, wire, 1], wire)
        for pair in NEIGHBOURS:
            qml.CZ(pair)
    for number, layer in enumerate(of_ansatz.reshape(2, 2, QUBITS)):
        for pair in NEIGHBOURS * number:
            qml.CZ(pair)
        qml.AngleEmbedding(layer[0], WIRES, rotation="Z")
        qml.AngleEmbedding(layer[1], WIRES, rotation="Y")
    return qml.expval(qml.prod(*map(qml.Z, WIRES)))


def loss(weights: Any) -> Any:
    signed = (
        (-1) ** y * qml.QNode(parity, device)(x, weights) for x, y in zip(rows, labels, strict=True)
    )
    return -sum(differentiable.log((1 + value) / 2) for value in signed) / len(rows)


def qiskit_case() -> dict[str, Any]:
    circuit = efficient_su2(QUBITS, reps=1).compose(zz_feature_map(QUBITS, reps=1))
    x, gain = circuit.parameters[:QUBITS], ParameterVector("gain", 1)[0]
    circuit.rzx(gain * x[0] ** 2, 1, 3)
    circuit.r((2 + x[1]).log(), x[4].arctan(), 2)
    circuit.cry(x[2] / gain, 4, 0)
    weights = np.round(rng.uniform(0.5, 1.5, circuit.num_parameters - QUBITS), 3)
    others = dict(zip((each for each in circuit.parameters if each not in x), weights, strict=True))
    bound = (
        circuit.assign_parameters({**others, **dict(zip(x, row, strict=True))}) for row in rows
    )
    states = [Statevector(each).data for each in bound]
    return {
        "program": qiskit.qasm3.dumps(circuit),
        "weights": weights.tolist(),
        "gram": gram(states),
    }


point = differentiable.array(np.round(rng.uniform(-1, 1, 4 * QUBITS * (REPETITIONS + 1)), 3))
document = {
    "source": f"PennyLane {qml.__version__}, Qiskit {qiskit.__version__}",
    "conventions": "Scale 1, two repetitions, neighbours. "
    "The loss is the mean of -ln p, where odd is class 1.",
    "rows": rows.tolist(),
    "labels": labels,
    "kernels": {
        "angle": kernel_of(lambda x: qml.AngleEmbedding(x, WIRES, rotation="Y")),
        "iqp": kernel_of(lambda x: qml.IQPEmbedding(x, WIRES, REPETITIONS, NEIGHBOURS)),
        "hardware-efficient": kernel_of(hardware_efficient),
    },
    "reuploading": {
        "weights": point.tolist(),
        "loss": float(loss(point)),
        "gradient": qml.grad(loss)(point).tolist(),
    },
    "qiskit": qiskit_case(),
}
Path(__file__).with_name("circuit_maps.json").write_text(json.dumps(document) + "\n")
