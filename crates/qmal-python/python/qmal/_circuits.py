"""Running the text of an OpenQASM 2 circuit. Bit order is Qiskit's."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _convert, _native


def statevector(qasm: str, *, n_jobs: int | None = None) -> NDArray[np.complex128]:
    """The amplitudes before the final measurements."""
    return _native.statevector(qasm, _convert.run(0, n_jobs))


def expectation(
    qasm: str, paulis: str, *, device: str | None = None, n_jobs: int | None = None
) -> float:
    """The mean of a sum such as "ZZ - 0.5*XX", exactly or on a simulated device."""
    return _native.expectation(qasm, paulis, device, _convert.run(0, n_jobs))


def sample(
    qasm: str,
    shots: int = 1024,
    *,
    device: str | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> dict[str, int]:
    """The counts of the classical bits, or of the qubits if none is measured."""
    return dict(json.loads(_native.sample(qasm, shots, device, _convert.run(random_state, n_jobs))))
