import os
import signal

import numpy as np
import pytest
import qmal
import qmal.dask
from distributed import Client, LocalCluster, WorkerPlugin
from sklearn.linear_model import LogisticRegression


class DiesOnce(WorkerPlugin):
    """Kills the first worker that is about to start a task while it holds another's result."""

    def __init__(self, marker):
        self.marker, self.finished = marker, 0

    def transition(self, key, start, finish, **_):
        self.finished += start == "executing" and str(key).startswith("_")
        if finish == "executing" and self.finished:
            try:
                self.marker.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture(scope="module")
def cluster_client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(processes=True, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(params=[False, True], ids=["calm", "a worker is killed"])
def client(request, cluster_client, tmp_path):
    cluster_client.wait_for_workers(2)
    if request.param:
        cluster_client.register_plugin(DiesOnce(tmp_path / "died"), name="dies")
    yield cluster_client
    if request.param:
        cluster_client.unregister_worker_plugin("dies")
    assert (tmp_path / "died").exists() == request.param


def test_a_gram_matrix_equals_the_local_one(client):
    rows = np.random.default_rng(0).random((90, 6))[np.arange(120) % 90]
    for kernel in (
        qmal.FidelityKernel(0.1, entanglement="full"),
        qmal.FidelityKernel(0.1, shots=99),
    ):
        np.testing.assert_allclose(
            qmal.dask.gram(client, kernel, rows, tile=25), kernel(rows), atol=1e-12
        )


def test_a_forest_equals_the_local_one(client, apps, tmp_path):
    X, y, _ = apps
    known = np.where(np.arange(600) < 200, y.to_numpy(object), -1)
    service = {"reject": "share:0.2", "unknown": 0.1, "malware_share": 0.05}
    forest, local = (qmal.RFoT(select="tree:4", random_state=3, **service) for _ in range(2))
    qmal.dask.fit_rfot(client, forest, X, known).save(tmp_path / "merged")
    local.fit(X, known).save(tmp_path / "local")
    assert np.array_equal(forest.probabilities(X), local.probabilities(X))
    assert (tmp_path / "merged").read_bytes() == (tmp_path / "local").read_bytes()


def test_a_grid_equals_the_local_comparison(client, apps):
    models = {f"C = {c}": qmal.QSVC(C=c) for c in (0.5, 8.0)} | {"own": LogisticRegression()}
    options = {"slot": "quarter", "label_budgets": [0, 10], "repeats": 2}
    grid = qmal.dask.evaluate_grid(client, models, *apps, **options)
    assert grid.figures == qmal.compare(models, *apps, **options).figures
    assert list(grid.table["model"]) == [*models, *models]
