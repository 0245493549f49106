"""CP decompositions against pyttb and TensorLy.

    python benches/peers/tensors.py [sparse] [dense] [apr]

Both sides run the same number of sweeps from the same factors, and must reach the same model.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyttb
from numpy.typing import NDArray
from skewed_cells import random_cells
from tensorly.decomposition import parafac
from timing import best_seconds, stopwatch

Array = NDArray[Any]
Shape = tuple[int, ...]

RANK = 16
CELLS = 1_000_000
# qmal's sort and layout are timed too, and outweigh a few sweeps.
SPARSE_SWEEPS = (2, 10)
DENSE_SWEEPS = 10
SPARSE_SHAPES = [(10_000, 8_000, 6_000), (20_000, 5_000, 1_000, 30), (3_000, 2_000, 1_000, 500, 7)]
DENSE_CASES = [
    ((200, 200, 200), 16),
    ((40, 50, 60, 45), 10),
    ((2_000, 30, 100), 5),
    ((20, 5_000, 30), 32),
    ((30, 30, 30), 8),
]


def random_factors(shape: Shape, rank: int) -> list[Array]:
    rng = np.random.default_rng(1)
    return [rng.random((size, rank)) for size in shape]


def compare(
    case: str,
    method: str,
    arrays: dict[str, Array],
    start: list[Array],
    sweeps: int,
    run_pyttb: Callable[[], Any],
    tensorly_seconds: float | None = None,
) -> None:
    """Times qmal and pyttb, checks that they agree, and prints the ratio to the faster peer."""
    with tempfile.TemporaryDirectory() as folder:
        factors = {f"factor{mode}": factor for mode, factor in enumerate(start)}
        for name, array in (arrays | factors).items():
            np.save(Path(folder, name), array)
        ours = stopwatch("tensors", method, folder, len(start), sweeps)
    models = []
    repeats = 1 if "indices" in arrays else 3
    peers = {"pyttb": best_seconds(lambda: models.append(run_pyttb()[0]), repeats)}
    np.testing.assert_allclose(ours["weight"], models[0].weights.max(), rtol=1e-6)
    if tensorly_seconds is not None:
        peers["TensorLy"] = tensorly_seconds
    times = "".join(f"  {name} {seconds:7.3f} s" for name, seconds in peers.items())
    ratio = min(peers.values()) / ours["seconds"]
    print(f"{case:52}  qmal {ours['seconds']:7.4f} s{times}  {ratio:5.1f}x", flush=True)


def pyttb_als(tensor: Any, start: list[Array], sweeps: int) -> Callable[[], Any]:
    model = pyttb.ktensor(start)
    rank = model.ncomponents
    return lambda: pyttb.cp_als(tensor, rank, stoptol=0, maxiters=sweeps, init=model, printitn=0)


def sparse_counts(shape: Shape, cells: int, skewed: bool) -> tuple[dict[str, Array], Any]:
    """The same random counts as arrays for qmal, and as pyttb's tensor."""
    indices = random_cells(shape, cells, skewed)
    values = np.random.default_rng(2).integers(1, 10, cells).astype(float)
    tensor = pyttb.sptensor(indices.T.astype(int), values[:, None], shape)
    return {"indices": indices, "values": values}, tensor


def sparse() -> None:
    for shape in SPARSE_SHAPES:
        for skewed in (False, True):
            arrays, tensor = sparse_counts(shape, CELLS, skewed)
            start = random_factors(shape, RANK)
            for sweeps in SPARSE_SWEEPS:
                case = f"sparse ALS {shape} {'skewed' if skewed else 'uniform'} x{sweeps}"
                compare(case, "sparse-als", arrays, start, sweeps, pyttb_als(tensor, start, sweeps))


def dense_case(shape: Shape, rank: int) -> None:
    values, start = np.random.default_rng(0).normal(size=shape), random_factors(shape, rank)
    tensorly_seconds = best_seconds(
        lambda: parafac(values, rank, DENSE_SWEEPS, init=(np.ones(rank), list(start)), tol=0)
    )
    peer = pyttb_als(pyttb.tensor(values), start, DENSE_SWEEPS)
    case = f"dense ALS {shape} rank {rank}"
    compare(case, "dense-als", {"values": values}, start, DENSE_SWEEPS, peer, tensorly_seconds)


def dense() -> None:
    for shape, rank in DENSE_CASES:
        dense_case(shape, rank)


def apr() -> None:
    shape = (1_000, 800, 600)
    arrays, tensor = sparse_counts(shape, CELLS // 10, skewed=True)
    start = random_factors(shape, RANK)
    options: dict[str, Any] = {
        "maxiters": 1,
        "init": pyttb.ktensor(start),
        "epsDivZero": 1e-150,
        "printitn": 0,
    }
    case = f"sparse APR {shape} skewed"

    def peer() -> list[Any]:
        return [pyttb.cp_apr(tensor, RANK, **options)[0].normalize(normtype=1)]

    compare(case, "sparse-apr", arrays, start, 1, peer)


if __name__ == "__main__":
    parts = {"sparse": sparse, "dense": dense, "apr": apr}
    for part in sys.argv[1:] or parts:
        parts[part]()
