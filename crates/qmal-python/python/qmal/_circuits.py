"""Running a circuit: the text of OpenQASM 2 or 3, or a Qiskit circuit. Bit order is Qiskit's.

`parameters` are the values of its inputs: a sequence in their order, or a mapping whose keys are
names, or Qiskit's `Parameter`s and `ParameterVector`s.

`method` is "statevector", "mps" for a matrix-product state, or "automatic" for the cheaper. A bond
above `max_bond`, 256 by default, is refused. With `truncate=True` it is cut down, and the result is
a `Truncated`.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _convert, _native, _qiskit

if TYPE_CHECKING:
    from qiskit import QuantumCircuit
    from qiskit.quantum_info import SparsePauliOp

Parameters = ArrayLike | Mapping[Any, ArrayLike] | None
Value = TypeVar("Value")


class Truncated(NamedTuple, Generic[Value]):
    """A result, and an estimate of one minus the fidelity of the truncated state behind it."""

    value: Value
    error: float


def statevector(
    qasm: str | QuantumCircuit, *, parameters: Parameters = None, n_jobs: int | None = None
) -> NDArray[np.complex128]:
    """The amplitudes before the final measurements."""
    return _native.statevector(_source(qasm, parameters), _convert.run(0, n_jobs))


@overload
def expectation(
    qasm: str | QuantumCircuit,
    paulis: str | SparsePauliOp,
    *,
    truncate: Literal[True],
    **options: Any,
) -> Truncated[float]: ...
@overload
def expectation(
    qasm: str | QuantumCircuit,
    paulis: str | SparsePauliOp,
    *,
    truncate: Literal[False] = False,
    **options: Any,
) -> float: ...
def expectation(  # type: ignore[misc]  # It names the options that the overloads leave open.
    qasm: str | QuantumCircuit,
    paulis: str | SparsePauliOp,
    *,
    parameters: Parameters = None,
    device: str | None = None,
    method: str = "automatic",
    max_bond: int | None = None,
    truncate: bool = False,
    n_jobs: int | None = None,
) -> float | Truncated[float]:
    """The mean of a sum such as "ZZ - 0.5*XX", exactly or on a simulated device."""
    source, run = _source(qasm, parameters), _convert.run(0, n_jobs)
    engine = _engine(method, max_bond, truncate, device)
    result = Truncated(*_native.expectation(source, _observable(paulis), device, engine, run))
    return result if truncate else result.value


@overload
def overlap(
    bra: str | QuantumCircuit, ket: str | QuantumCircuit, *, truncate: Literal[True], **options: Any
) -> Truncated[complex]: ...
@overload
def overlap(
    bra: str | QuantumCircuit,
    ket: str | QuantumCircuit,
    *,
    truncate: Literal[False] = False,
    **options: Any,
) -> complex: ...
def overlap(  # type: ignore[misc]  # It names the options that the overloads leave open.
    bra: str | QuantumCircuit,
    ket: str | QuantumCircuit,
    *,
    bra_parameters: Parameters = None,
    ket_parameters: Parameters = None,
    method: str = "automatic",
    max_bond: int | None = None,
    truncate: bool = False,
    n_jobs: int | None = None,
) -> complex | Truncated[complex]:
    """The inner product of two circuits' states. Its squared size is their fidelity."""
    sources = _source(bra, bra_parameters), _source(ket, ket_parameters)
    engine = _engine(method, max_bond, truncate, None)
    real, imaginary, error = _native.overlap(*sources, engine, _convert.run(0, n_jobs))
    result = Truncated(complex(real, imaginary), error)
    return result if truncate else result.value


def gradient(
    qasm: str | QuantumCircuit,
    paulis: str | SparsePauliOp,
    parameters: Parameters,
    *,
    device: str | None = None,
    method: str = "automatic",
    max_bond: int | None = None,
    n_jobs: int | None = None,
) -> NDArray[np.float64]:
    """The exact derivative of the `expectation` by each parameter, in the circuit's order."""
    source, run = _source(qasm, parameters), _convert.run(0, n_jobs)
    engine = _engine(method, max_bond, False, device)
    return np.array(_native.gradient(source, _observable(paulis), device, engine, run))


@overload
def sample(
    qasm: str | QuantumCircuit, shots: int = 1024, *, truncate: Literal[True], **options: Any
) -> Truncated[dict[str, int]]: ...
@overload
def sample(
    qasm: str | QuantumCircuit,
    shots: int = 1024,
    *,
    truncate: Literal[False] = False,
    **options: Any,
) -> dict[str, int]: ...
def sample(  # type: ignore[misc]  # It names the options that the overloads leave open.
    qasm: str | QuantumCircuit,
    shots: int = 1024,
    *,
    parameters: Parameters = None,
    device: str | None = None,
    method: str = "automatic",
    max_bond: int | None = None,
    truncate: bool = False,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> dict[str, int] | Truncated[dict[str, int]]:
    """The counts of the classical bits, or of the qubits if none is measured."""
    source, run = _source(qasm, parameters), _convert.run(random_state, n_jobs)
    engine = _engine(method, max_bond, truncate, device)
    text, error = _native.sample(source, shots, device, engine, run)
    counts = dict(json.loads(text))
    return Truncated(counts, error) if truncate else counts


def to_qasm(
    qasm: str | QuantumCircuit,
    version: int = 2,
    *,
    parameters: Parameters = None,
    device: str | None = None,
) -> str:
    """The circuit at these values as OpenQASM 2 or 3; with a device, as that would run it."""
    return _native.to_qasm(_source(qasm, parameters), str(version), device, _convert.run(0, 1))


def _engine(
    method: str, max_bond: int | None, truncate: bool, device: str | None
) -> _native.Engine:
    if device is not None and (method, max_bond, truncate) != ("automatic", None, False):
        raise ValueError("method, max_bond and truncate do not apply to a device")
    if max_bond is not None and max_bond < 1:
        raise ValueError(f"max_bond is {max_bond}, but must be at least 1")
    return method, max_bond, bool(truncate)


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
