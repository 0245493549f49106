"""Python's extraction against the command line's, on the harmless samples in `QMAL_SAMPLES`."""

import csv
import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import qmal
import qmal.dask
from distributed import Client

pytestmark = pytest.mark.skipif("QMAL_SAMPLES" not in os.environ, reason="needs QMAL_SAMPLES")
NAMES = ["settings-2.4.0.apk", "uia2-test-10.6.6.apk", "uiautomator2-3.7.1.apk"]
CAMERA, INTERNET = (
    f"requestedpermissionlist_android.permission.{x}" for x in ["camera", "internet"]
)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "apps").mkdir()
    for name in NAMES:
        shutil.copy(Path(os.environ["QMAL_SAMPLES"]) / "apk" / name, tmp_path / "apps")
    (tmp_path / "apps/cut.apk").write_bytes(b"PK\3\4")
    (tmp_path / "apps/link.apk").symlink_to(NAMES[0])
    (tmp_path / "known.csv").write_text(f"file,label,date\n{NAMES[1]},benign,2020-01-05\n")
    return tmp_path / "apps"


@pytest.fixture(scope="module")
def client():
    with Client(processes=False, n_workers=1, dashboard_address=None) as client:
        yield client


@pytest.fixture
def table():
    """Apps that are malware if they ask for the internet, with a column that no APK has."""
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(100, 3)))
    X.columns = [INTERNET, CAMERA, "downloads"]
    return X, np.where(X[INTERNET], "malware", "benign")


@pytest.mark.parametrize("features", ["drebin", "mamadroid"])
def test_every_way_gives_the_commands_table(command, folder, client, features):
    here = command.folder
    options = {"features": features, "labels": here / "known.csv"}
    command("extract", folder, "--features", features, "--labels", "known.csv", "--out", "a.json")
    written = qmal.extract_to(folder, here / "b.json", **options)
    assert (
        qmal.dask.extract_to(client, folder, here / "c.json", files_per_task=2, **options)
        == written
    )
    assert len({(here / name).read_text() for name in ["a.json", "b.json", "c.json"]}) == 1
    assert (written.rows, written.labelled, len(written.skipped)) == (3, 1, 2)

    found = qmal.extract(folder, **options)
    assert found.files["date"] == [None, "2020-01-05", None] and found.skipped == written.skipped
    for row, expected in zip(
        found.frame().to_numpy(), json.loads((here / "a.json").read_text()), strict=True
    ):
        values = qmal.extract_bytes(Path(expected["path"]).read_bytes(), features)
        assert list(values) == list(expected["features"])
        assert list(row) == [values.get(name, 0) for name in found.columns]


def test_a_frame_has_zeros_beside_a_column_that_every_app_has(folder):
    frame = qmal.extract(folder / NAMES[0]).frame()
    assert {kind.fill_value for kind in frame.dtypes} == {0}
    with pytest.raises(TypeError, match="extract takes paths"):
        qmal.extract_bytes(folder / NAMES[0])


def test_verdicts_on_files_equal_the_commands(command, folder, client, table):
    X, y = table
    model = qmal.Classical(model="logistic").fit(X[qmal.extractable(X)], y)
    model.save(command.folder / "model.qmal")
    verdicts = qmal.predict_files(model, folder)
    lines = csv.DictReader(io.StringIO(command("predict", "model.qmal", folder)))
    assert [(it.path, it.label or "", it.reason) for it in verdicts] == [
        (line["path"], line["label"], line["reason"]) for line in lines
    ]
    assert verdicts[-1].label == "malware" and "cut short" in verdicts[0].reason
    assert list(qmal.dask.predict_files(client, model, folder, files_per_task=2)) == verdicts
    assert qmal.predict_files(model, (folder / NAMES[2]).read_bytes())[0][1:] == verdicts[-1][1:]


def test_a_column_that_matters_and_cannot_be_extracted_stops_the_model(folder, table):
    model = qmal.Classical(model="logistic").fit(table[0], table[0]["downloads"])
    with pytest.raises(ValueError, match="1 of the model's 3 columns.*qmal.extractable"):
        qmal.predict_files(model, folder)
    with pytest.warns(UserWarning, match="cannot be extracted"):
        qmal.predict_files(model.set_params(accept_changes=True), folder)
