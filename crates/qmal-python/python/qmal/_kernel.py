"""The quantum kernel as a callable."""

from __future__ import annotations

from dataclasses import KW_ONLY, asdict, dataclass
from typing import TYPE_CHECKING, Any

from . import _convert, _native

if TYPE_CHECKING:
    from ._native import Floats, Settings


@dataclass(frozen=True)
class FidelityKernel:
    """`K(x, y) = |<psi(scale x)|psi(scale y)>|^2`, as `sklearn.svm.SVC(kernel=...)` takes it.

    Nothing else scales the rows. The scale is the bandwidth: try 0.01 to 0.3 on features from 0
    to 1, or let `QSVC` tune it. The other fields are `QSVC`'s parameters.
    """

    scale: float
    _: KW_ONLY
    feature_map: str = "zz"
    entanglement: str = "linear"
    reps: int = 2
    shots: int | None = None
    device: str | None = None
    mitigate_readout: bool = False
    correct_depolarising: bool = False
    random_state: int = 0
    n_jobs: int | None = None

    def __call__(self, X: Any, Y: Any = None) -> Floats:
        """The Gram matrix of `X`, or its block with `Y`."""
        right = None if Y is None else _convert.checked_rows(Y)
        run = _convert.run(self.random_state, self.n_jobs)
        return _native.kernel(self._settings(), _convert.checked_rows(X), right, run)

    def _settings(self) -> Settings:
        ours = {"random_state", "n_jobs"}
        return {name: value for name, value in asdict(self).items() if name not in ours}
