"""Large jobs as tasks on a `dask.distributed` client: `pip install qmal[dask]`.

Each task is one pure, seeded Rust call on `threads` threads, so Dask may move or repeat it, and
the results equal those of a local run.
"""

from __future__ import annotations

import operator
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any

from dask import delayed
from distributed import Client, Future
from sklearn.utils import check_array

from . import _convert, _extraction, _native
from ._classifiers import RFoT
from ._comparison import Comparison, Plan
from ._estimator import Classifier
from ._extraction import FILES_PER_BATCH, Batch, File, Files, FileVerdict, Written
from ._kernel import FidelityKernel

if TYPE_CHECKING:
    from ._native import Floats, Keywords, OwnModel, Run


def gram(
    client: Client, kernel: FidelityKernel, X: Any, *, tile: int = 2048, threads: int = 1
) -> Floats:
    """The Gram matrix of `X`, with a task for each pair of blocks of `tile` distinct rows."""
    tiling, tiles = _tiles(client, kernel, X, tile, threads)
    run = kernel._run(kernel.n_jobs, _convert.CPU)
    return tiling.merge(kernel._settings(), client.gather(tiles), run)


def gram_tiles(
    client: Client, kernel: FidelityKernel, X: Any, *, tile: int = 2048, threads: int = 1
) -> tuple[list[list[int]], dict[tuple[int, int], Future[Floats]]]:
    """For a matrix that no one machine holds: the blocks of distinct rows, and each pair's tile."""
    tiling, tiles = _tiles(client, kernel, X, tile, threads)
    return tiling.blocks, dict(zip(tiling.tiles, tiles, strict=True))


def fit_rfot(
    client: Client, forest: RFoT, X: Any, y: Any, sample_weight: Any = None, *, threads: int = 1
) -> RFoT:
    """`forest.fit`, with a task for each 25 of its tensors.

    The client then calibrates it, which takes about as long as a local fit with `no_calibration`.
    """
    (data, classes), settings, run = (
        forest._data(X, y, sample_weight),
        forest._settings(),
        forest._run(),
    )
    fit = _native.ForestFit(settings, data, forest._service(), run)
    training = _shared((fit.training.parts(), fit.training.classes))
    task = delayed(_fit_grove, pure=False)
    groves = [
        task(settings, training, each, _convert.run(fit.seed, threads))
        for each in range(fit.grove_count)
    ]
    model, triviality = fit.merge(client.gather(_start(client, groves)), forest.allow_trivial, run)
    return forest._adopt(model, classes, triviality)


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
    shared, task = _shared((plan,)), delayed(_run_cell, pure=False)
    plan = plan.on_cpu()
    job = plan.job()
    cells = [task(shared, cell) for cell in range(_native.count_cells(job, plan.run))]
    return Comparison(_native.merge_cells(job, client.gather(_start(client, cells)), plan.run))


def extract_to(
    client: Client,
    source: Files,
    out: File,
    *,
    files_per_task: int = FILES_PER_BATCH,
    threads: int = 1,
    **options: Any,
) -> Written:
    """`qmal.extract_to` for any number of files, which workers must see under the same paths."""
    job, run = _extraction.Job(source, **options), _convert.run(0, threads)
    return job.write(out, run, partial(_map_in_order, client), files_per_task)


def predict_files(
    client: Client,
    model: Classifier,
    source: Files,
    permission_map: File | None = None,
    *,
    files_per_task: int = FILES_PER_BATCH,
    threads: int = 1,
) -> Iterator[FileVerdict]:
    """Yields the verdicts of `qmal.predict_files` in order, while the workers judge later files."""
    task = partial(_predict_batch, copy(model).set_params(n_jobs=threads), permission_map)
    batches = _extraction.batches(_extraction.paths_of(source), files_per_task)
    return (verdict for batch in _map_in_order(client, task, batches) for verdict in batch)


def _map_in_order(
    client: Client, task: Callable[[Batch], Any], batches: Iterator[Batch]
) -> Iterator[Any]:
    """Only a few tasks for each thread exist at a time, however many batches there are."""
    (shared,) = _start(client, [_shared(task)])
    waiting: deque[Future[Any]] = deque()
    for batch in batches:
        waiting.append(client.submit(operator.call, shared, batch, pure=False))
        while len(waiting) > 3 * max(1, sum(client.nthreads().values())):
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def _predict_batch(model: Classifier, permission_map: File | None, batch: Batch) -> list[Any]:
    return _extraction.in_order(
        batch,
        lambda files: _extraction.predict_files(model, files, permission_map),
        lambda path, fault: FileVerdict(str(path), None, None, None, None, fault),
    )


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
    task = delayed(_gram_tile, pure=False)
    run = _convert.run(kernel.random_state, threads, hardware=(kernel.backend, kernel.adapter))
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
