"""The quantum kernel as a callable."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sklearn.base import BaseEstimator

from . import _convert, _native, _settings

if TYPE_CHECKING:
    from ._native import Floats, Hardware, Keywords, Run


def _is_a_kernels(setting: _settings.Declaration) -> bool:
    return setting.section in ("Feature map", "Measurement") and setting.keyword != "scale"


@dataclass(repr=False, eq=False)
class _Scaled:
    """The one setting that must be given, and so may be positional."""

    scale: float


@_settings.with_settings(_is_a_kernels)
class FidelityKernel(_Scaled, BaseEstimator):
    """`K(x, y) = |<psi(scale x)|psi(scale y)>|^2`, as `sklearn.svm.SVC(kernel=...)` takes it.

    Nothing else scales the rows. The scale is the bandwidth: try 0.01 to 0.3 on features from 0
    to 1, or let `QSVC` tune it. A search can set its parameters, as in `kernel__scale`.

    `backend` and `adapter` are as in `Classifier`. After a call, `backend_` tells what it ran on.
    """

    random_state: int = 0
    n_jobs: int | None = None
    memory: int | str | None = None
    backend: str = "cpu"
    adapter: str | None = None

    if TYPE_CHECKING:

        def __init__(self, scale: float, **parameters: Any) -> None: ...

    def __call__(self, X: Any, Y: Any = None) -> Floats:
        """The Gram matrix of `X`, or its block with `Y`."""
        right = None if Y is None else _convert.checked_rows(Y)
        run = self._run(self.n_jobs, (self.backend, self.adapter))
        values, usage = _native.kernel(self._settings(), _convert.checked_rows(X), right, run)
        self.backend_ = json.loads(usage)
        return values

    def _settings(self) -> Keywords:
        return _settings.changed(self)

    def _run(self, n_jobs: int | None, hardware: Hardware) -> Run:
        return _convert.run(self.random_state, n_jobs, self.memory, hardware=hardware)
