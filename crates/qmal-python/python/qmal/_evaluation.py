"""Time-aware evaluation of any model."""

from __future__ import annotations

import html
import io
import json
import tempfile
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, SupportsBytes

from . import _convert, _experiment, _native, _settings
from ._classifiers import Classical
from ._estimator import Classifier


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` found. It prints as tables, and shows as the report in a notebook.

    Its keys are those of `qmal evaluate --json`, as in `result["aut"]["f1"]`. Its tables are
    pandas frames, with a column `model` that tells the model from its baseline.
    """

    _json: str = field(repr=False)
    _text: str = field(repr=False)
    _page: str = field(repr=False)
    _predictions: SupportsBytes = field(repr=False, compare=False)

    @cached_property
    def figures(self) -> dict[str, Any]:
        """Everything, as plain values."""
        return dict(json.loads(self._json))

    def __getitem__(self, key: str) -> Any:
        return self.figures[key]

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return framed(self._page)

    def save_report(self, path: str | PathLike[str]) -> None:
        """Writes the report: one self-contained page."""
        _native.write_bytes(path, self._page.encode())

    def save_predictions(self, path: str | PathLike[str]) -> None:
        """Writes `predictions` as CSV, which `score` and `qmal score` read back."""
        _native.write_bytes(path, bytes(self._predictions))

    @cached_property
    def predictions(self) -> Any:
        """A line for each model, run and test row. `row` is the position in `X`."""
        return frame_of(bytes(self._predictions))

    @property
    def slots(self) -> Any:
        """The figures of each slot of a timeline."""
        return self._frame(lambda model: model.get("slots", []))

    @property
    def by(self) -> Any:
        """The figures of each family, or of each value of `by`."""
        return self._frame(_values)

    @property
    def by_slot(self) -> Any:
        """The same in each slot."""
        return self._frame(lambda model: _nested(_values(model), "value", "slots"))

    @property
    def by_class(self) -> Any:
        """The figures of each class."""
        return self._frame(lambda model: model["by_class"])

    @property
    def worst_slots(self) -> Any:
        """The slots with the lowest F1."""
        return self._frame(lambda model: model["worst_slots"])

    @property
    def missed_families(self) -> Any:
        """The families behind the misses of the worst slots."""
        return self._frame(lambda model: _nested(model["worst_slots"], "start", "families"))

    @property
    def moved_features(self) -> Any:
        """The features that moved in the worst slots, among those that the model relies on."""
        return self._frame(lambda model: _nested(model["worst_slots"], "start", "moved_features"))

    @property
    def evasion(self) -> Any:
        """Recall against the number of features that malware may add."""
        return self._frame(lambda model: (model["evasion"] or {}).get("steps", []))

    def _frame(self, records: Callable[[dict[str, Any]], Iterable[dict[str, Any]]]) -> Any:
        """The `records` of each model, without the lists inside them."""
        import pandas as pd

        models = [self.figures, self.figures.get("baseline"), *self.figures.get("others", [])]
        lines = [
            {"model": model["model"]}
            | {key: value for key, value in record.items() if not isinstance(value, list)}
            for model in filter(None, models)
            for record in records(model)
        ]
        return pd.json_normalize(lines)


def framed(page: str) -> str:
    """A report for a notebook. The frame keeps the page's style out of it."""
    style = "width: 100%; height: 800px; border: 0"
    return f'<iframe sandbox srcdoc="{html.escape(page)}" style="{style}"></iframe>'


def frame_of(csv: bytes) -> Any:
    """One of the library's CSV files as a pandas frame, with every digit."""
    import pandas as pd

    exactly = {"float_precision": "round_trip", "keep_default_na": False, "na_values": [""]}
    return pd.read_csv(io.BytesIO(csv), dtype={"time": str, "trained_until": str}, **exactly)


def _values(model: dict[str, Any]) -> list[dict[str, Any]]:
    return list((model["by"] or {}).get("values", []))


def _nested(records: list[dict[str, Any]], key: str, inner: str) -> list[dict[str, Any]]:
    """The `inner` records of all `records`, each with the `key` of its own."""
    return [{key: outer[key], **record} for outer in records for record in outer[inner]]


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    times: Any = None,
    *,
    baseline: Any = "usual",
    groups: Any = None,
    ids: Any = None,
    split: Any = None,
    by: Any = None,
    positive: Any = None,
    unlabelled: Any = None,
    drop: Any = (),
    keep: Any = (),
    keep_leaks: bool = False,
    categorical: Any = (),
    fit_params: dict[str, Any] | None = None,
    random_state: Any = _convert.UNSET,
    n_jobs: int | None = None,
    memory: int | str | None = None,
    backend: str | None = None,
    adapter: str | None = None,
    **settings: Any,
) -> Evaluation:
    """Trains and tests a model by TESSERACT's timeline if rows have `times`, else by hold-outs.

    It raises a `ValueError` if a column gives the label away.

    Parameters
    ----------
    model : one of qmal's classifiers or its name, any object with `fit` and `predict`, or a
        function that makes one. Each fit gets a fresh copy, so pass it untrained. `predict` may
        give labels or, as Keras does, probabilities. A frame reaches the model with its types.
    y, times, groups, ids, split, by : a value for each row, or the name of a column of `X`
    times : dates, date-times, months, years or Unix seconds, as values or as text
    baseline : another such model, None, or "usual" for the one that qmal's own classifier has
    groups : random splits keep rows with equal keys on one side
    ids : rows with one id are one sample; by default, a frame's column of hashes
    split : your own split, as "train" and "test", or as flags that are true for testing
    by : families, or other values to give figures for. A column of text, or of whole numbers other
        than 0 and 1, is then no feature unless `keep` or `categorical` names it. By default it is
        a column of text that is called "family".
    positive : which of two classes is malware, if their names do not say
    unlabelled : the label of rows that have none, such as -1; "none" if every label is a class
    drop, categorical : a frame's columns to leave out, and to turn into indicators
    keep, keep_leaks : columns that stay although they give the label away, or all of those
    fit_params : more keywords for the model's `fit`
    random_state, n_jobs, memory, backend, adapter : as in qmal's classifiers, and by default the
        model's own
    **settings : the command line's other options, with `_` for `-`, such as `label_budget=50`.
        Those of a model, such as `select`, apply to qmal's own model and to a named baseline.
    """
    model = Classical(model=model) if isinstance(model, str) else model
    own = model if isinstance(model, Classifier) else Classical()
    if baseline is None or isinstance(baseline, str):
        settings["baseline"], baseline = baseline or "none", None

    if fit_params and isinstance(model, Classifier):
        raise ValueError("fit_params= is for a Python model; qmal's own have parameters")
    run = own._run_with(random_state, n_jobs, memory, backend, adapter)
    rows = _experiment.read(
        [model] if baseline is None else [model, baseline],
        own,
        settings.get("baseline", "usual") not in ("usual", "none"),
        run,
        X,
        y,
        times,
        groups=groups,
        ids=ids,
        split=split,
        by=by,
        positive=positive,
        unlabelled=unlabelled,
        drop=drop,
        keep=keep,
        keep_leaks=keep_leaks,
        categorical=categorical,
    )
    if isinstance(baseline, Classifier) and baseline.random_state not in (0, run[0]):
        warnings.warn(
            "the baseline follows the evaluation's random_state, not its own", stacklevel=2
        )
    shown = _native.evaluate(
        rows.given(model, fit_params or {}),
        None if baseline is None else rows.given(baseline, {}),
        rows.data,
        rows.width,
        rows.is_test,
        _settings.as_text(settings),
        run,
    )
    return Evaluation(*shown)


def score(
    predictions: Any,
    label: str | None = None,
    predicted: str | None = None,
    score: str | None = None,
    time: str | None = None,
    *,
    by: str | None = None,
    id: str | None = None,
    positive: Any = None,
    unlabelled: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    memory: int | str | None = None,
    **settings: Any,
) -> Evaluation:
    """The figures and the report of `evaluate`, for predictions that any program made.

    Parameters
    ----------
    predictions : a pandas frame, a dictionary of columns, or the path of a file
    label, predicted : the columns of true and predicted classes; by default "truth" and "label",
        as in `Evaluation.predictions`
    score : the column of a probability of malware or a margin; by default "score", if there is one
    time : the column of times; every slot is a test slot
    by, id : the columns of families, and of ids that the rows of one sample share
    positive, unlabelled, random_state, n_jobs, memory : as in `evaluate`
    **settings : `slot`, `start` and `test_ratio`
    """
    columns = {"label": label, "predicted": predicted, "score": score, "time": time}
    options = columns | {"by": by, "id": id, "positive": positive, "unlabelled": unlabelled}
    named = {option: str(value) for option, value in options.items() if value is not None}
    arguments = named, _settings.as_text(settings), _convert.run(random_state, n_jobs, memory)
    if isinstance(predictions, str | PathLike):
        return Evaluation(*_native.score(predictions, *arguments))

    import pandas as pd

    # Through a file, a frame is read by the same rules as on the command line.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "predictions.csv")
        pd.DataFrame(predictions).to_csv(path, index=False)
        try:
            return Evaluation(*_native.score(path, *arguments))
        except ValueError as error:
            raise ValueError(str(error).replace(str(path), "the frame")) from None
