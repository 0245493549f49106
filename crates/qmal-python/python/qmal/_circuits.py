"""Running a circuit: the text of OpenQASM 2 or 3, or a Qiskit circuit. Bit order is Qiskit's.

`parameters` are the values of its inputs: a sequence in their order, or a mapping whose keys are
names, or Qiskit's `Parameter`s and `ParameterVector`s.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _convert, _native, _qiskit

if TYPE_CHECKING:
    from qiskit import QuantumCircuit
    from qiskit.quantum_info import SparsePauliOp

Parameters = ArrayLike | Mapping[Any, ArrayLike] | None


def statevector(
    qasm: str | QuantumCircuit, *, parameters: Parameters = None, n_jobs: int | None = None
) -> NDArray[np.complex128]:
    """The amplitudes before the final measurements."""
    return _native.statevector(_source(qasm, parameters), _convert.run(0, n_jobs))


def expectation(
    qasm: str | QuantumCircuit,
    paulis: str | SparsePauliOp,
    *,
    parameters: Parameters = None,
    device: str | None = None,
    n_jobs: int | None = None,
) -> float:
    """The mean of a sum such as "ZZ - 0.5*XX", exactly or on a simulated device."""
    source, run = _source(qasm, parameters), _convert.run(0, n_jobs)
    return _native.expectation(source, _observable(paulis), device, run)


def gradient(
    qasm: str | QuantumCircuit,
    paulis: str | SparsePauliOp,
    parameters: Parameters,
    *,
    device: str | None = None,
    n_jobs: int | None = None,
) -> NDArray[np.float64]:
    """The exact derivative of the `expectation` by each parameter, in the circuit's order."""
    source, run = _source(qasm, parameters), _convert.run(0, n_jobs)
    return np.array(_native.gradient(source, _observable(paulis), device, run))


def sample(
    qasm: str | QuantumCircuit,
    shots: int = 1024,
    *,
    parameters: Parameters = None,
    device: str | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> dict[str, int]:
    """The counts of the classical bits, or of the qubits if none is measured."""
    source, run = _source(qasm, parameters), _convert.run(random_state, n_jobs)
    return dict(json.loads(_native.sample(source, shots, device, run)))


def to_qasm(
    qasm: str | QuantumCircuit,
    version: int = 2,
    *,
    parameters: Parameters = None,
    device: str | None = None,
) -> str:
    """The circuit at these values as OpenQASM 2 or 3; with a device, as that would run it."""
    return _native.to_qasm(_source(qasm, parameters), str(version), device, _convert.run(0, 1))


def _source(circuit: Any, parameters: Parameters) -> _native.Source:
    values = _values({} if parameters is None else parameters)
    if _qiskit.is_circuit(circuit):
        return _qiskit.as_qasm(circuit), [each.name for each in circuit.parameters], values
    if not isinstance(circuit, str):
        raise TypeError(f"expected OpenQASM text or a Qiskit circuit, not {type(circuit).__name__}")
    return circuit, None, values


def _values(parameters: Parameters) -> list[float] | list[tuple[str, float]]:
    if not isinstance(parameters, Mapping):
        return [float(value) for value in np.atleast_1d(np.asarray(parameters))]
    named = []
    for key, values in parameters.items():
        # A ParameterVector stands for its elements.
        keys = getattr(key, "params", [key])
        if len(keys) != np.size(values):
            raise ValueError(f"{key} needs {len(keys)} value(s), not {np.size(values)}")
        named += list(zip(map(str, keys), map(float, np.ravel(values)), strict=True))
    return named


def _observable(paulis: Any) -> str:
    return paulis if isinstance(paulis, str) else _qiskit.as_paulis(paulis)
