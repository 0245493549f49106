"""Large jobs as tasks on a `dask.distributed` client: `pip install qmal[dask]`.

Each task is one pure, seeded Rust call on `threads` threads, so Dask may move or repeat it, and
the results equal those of a local run.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from dask import delayed
from distributed import Client, Future
from sklearn.utils import check_array

from . import _convert, _native
from ._classifiers import RFoT
from ._comparison import Comparison, Plan
from ._kernel import FidelityKernel

if TYPE_CHECKING:
    from ._native import Floats, Keywords, OwnModel, Run


def gram(
    client: Client, kernel: FidelityKernel, X: Any, *, tile: int = 2048, threads: int = 1
) -> Floats:
    """The Gram matrix of `X`, with a task for each pair of blocks of `tile` distinct rows."""
    tiling, tiles = _tiles(client, kernel, X, tile, threads)
    return tiling.merge(kernel._settings(), client.gather(tiles), kernel._run())


def gram_tiles(
    client: Client, kernel: FidelityKernel, X: Any, *, tile: int = 2048, threads: int = 1
) -> tuple[list[list[int]], dict[tuple[int, int], Future[Floats]]]:
    """For a matrix that no one machine holds: the blocks of distinct rows, and each pair's tile."""
    tiling, tiles = _tiles(client, kernel, X, tile, threads)
    return tiling.blocks, dict(zip(tiling.tiles, tiles, strict=True))


def fit_rfot(
    client: Client, forest: RFoT, X: Any, y: Any, sample_weight: Any = None, *, threads: int = 1
) -> RFoT:
    """Fits `forest`, with a task for each 25 of its tensors. It is not calibrated."""
    if forest.reject or forest.malware_share:
        raise ValueError("`reject` and `malware_share` need the calibration of `forest.fit`")
    (data, classes), settings, run = (
        forest._data(X, y, sample_weight),
        forest._settings(),
        forest._run(),
    )
    fit = _native.ForestFit(settings, data, run)
    training = _shared((fit.training.parts(), fit.training.classes))
    task = delayed(_fit_grove, pure=False)
    groves = [
        task(settings, training, each, _convert.run(fit.seed, threads))
        for each in range(fit.grove_count)
    ]
    return forest._adopt(fit.merge(client.gather(_start(client, groves)), run), classes)


def evaluate_grid(
    client: Client,
    models: Iterable[Any] | Mapping[str, Any],
    X: Any,
    y: Any,
    times: Any = None,
    *,
    threads: int = 1,
    **options: Any,
) -> Comparison:
    """`qmal.compare` with these `options`, with a task for each model under each label budget."""
    plan = Plan.of(models, X, y, times, options).on_threads(threads)
    job, shared, task = plan.job(), _shared((plan,)), delayed(_run_cell, pure=False)
    cells = [task(shared, cell) for cell in range(_native.count_cells(job, plan.run))]
    return Comparison(_native.merge_cells(job, client.gather(_start(client, cells)), plan.run))


def _shared(value: Any) -> Any:
    """A part of the graph, and not scattered, so that it outlives the worker that holds it."""
    return delayed(value, pure=False, traverse=False)


def _start(client: Client, tasks: list[Any]) -> list[Future[Any]]:
    with warnings.catch_warnings():
        # The rows are in the graph on purpose; see `_shared`.
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.compute(tasks)


def _tiles(
    client: Client, kernel: FidelityKernel, X: Any, side: int, threads: int
) -> tuple[_native.Tiling, list[Future[Floats]]]:
    X = check_array(X, **_convert.ARRAY_CHECKS)
    tiling = _native.Tiling(_convert.rows(X), side)
    blocks = [_shared(_convert.rows(X[block])) for block in tiling.blocks]
    task, run = delayed(_gram_tile, pure=False), _convert.run(kernel.random_state, threads)
    tiles = [task(kernel._settings(), blocks[a], blocks[b], run) for a, b in tiling.tiles]
    return tiling, _start(client, tiles)


def _gram_tile(settings: Keywords, left: Any, right: Any, run: Run) -> Floats:
    return _native.gram_tile(settings, left, right, run)


def _fit_grove(settings: OwnModel, training: Any, number: int, run: Run) -> str:
    (rows, labels, weights), classes = training
    data = _native.Data(rows, (classes, labels), weights=weights)
    return _native.fit_grove(settings, data, number, run)


def _run_cell(shared: tuple[Plan], cell: int) -> str:
    (plan,) = shared
    return _native.run_cell(plan.job(), cell, plan.run)
