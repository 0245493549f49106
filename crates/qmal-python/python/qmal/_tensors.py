"""The CP decomposition."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from . import _convert, _native


class CP(NamedTuple):
    """`X[i, j, ...] = sum over r of weights[r] factors[0][i, r] factors[1][j, r] ...`, nearly."""

    weights: NDArray[np.float64]
    factors: list[NDArray[np.float64]]
    fit: float
    """`1 - |X - model| / |X|`."""
    sweeps: int


def cp_als(
    tensor: Any,
    rank: int,
    *,
    max_sweeps: int = 200,
    tolerance: float = 1e-6,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> CP:
    """Decomposes an array, or a SciPy `coo_array` of any order, by alternating least squares."""
    settings, run = (rank, max_sweeps, tolerance), _convert.run(random_state, n_jobs)
    if not sparse.issparse(tensor):
        return CP(*_native.cp_als(np.require(tensor, np.float64, "A"), settings, run))
    tensor = tensor.tocoo()
    indices = [mode.astype(np.uint32) for mode in tensor.coords]
    cells = list(tensor.shape), indices, tensor.data.astype(np.float64)
    return CP(*_native.cp_als(cells, settings, run))
