"""Many models, under several label budgets, in one table."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

from . import _convert, _experiment, _native, _settings
from ._classifiers import Classical
from ._estimator import Classifier
from ._evaluation import Evaluation, frame_of, framed
from ._foreign import name_of

if TYPE_CHECKING:
    from ._native import Job, Run


class Comparison:
    """What `compare` found. It prints as one table, and shows as the report in a notebook.

    Its keys are those of `qmal compare --json`, as in `result["results"][0]["aut"]`.
    """

    def __init__(self, compared: _native.Compared) -> None:
        self._compared = compared

    @cached_property
    def figures(self) -> dict[str, Any]:
        """Everything, as plain values."""
        return dict(json.loads(self._compared.json()))

    def __getitem__(self, key: str) -> Any:
        return self.figures[key]

    def __repr__(self) -> str:
        return self._compared.text()

    def _repr_html_(self) -> str:
        return framed(self._compared.page())

    @property
    def table(self) -> Any:
        """A frame with the means, intervals and rank of each model under each budget."""
        return frame_of(self._compared.csv().encode())

    @property
    def differences(self) -> Any:
        """A frame of the paired differences, whose intervals are corrected for their number."""
        return frame_of(self._compared.differences_csv().encode())

    @property
    def predictions(self) -> Any:
        """A frame with a line for each cell, run and test row."""
        return frame_of(bytes(self._compared.predictions()))

    @cached_property
    def cells(self) -> dict[str, Evaluation]:
        """Each evaluation by its model's name or, with several budgets, as "vqc with 50 labels"."""
        return {name: Evaluation(*shown) for name, shown in self._compared.cells()}

    def to_markdown(self) -> str:
        """The table as Markdown."""
        return self._compared.markdown()

    def to_latex(self) -> str:
        """The table as a `tabular`, which needs the package `booktabs`."""
        return self._compared.latex()

    def save_report(self, path: str | PathLike[str]) -> None:
        """Writes the report: one self-contained page."""
        _native.write_bytes(path, self._compared.page().encode())

    def save(self, folder: str | PathLike[str]) -> None:
        """Writes the table in every format, the JSON, the report, and each plot as an SVG file."""
        self._compared.save(folder)
        self.save_report(os.path.join(folder, "report.html"))
        text = json.dumps(self.figures, indent=2) + "\n"
        _native.write_bytes(os.path.join(folder, "results.json"), text.encode())


def compare(
    models: Iterable[Any] | Mapping[str, Any],
    X: Any,
    y: Any,
    times: Any = None,
    *,
    label_budgets: Any = None,
    baseline: Any = None,
    random_state: Any = _convert.UNSET,
    n_jobs: int | None = None,
    memory: int | str | None = None,
    backend: str | None = None,
    adapter: str | None = None,
    checkpoint: str | PathLike[str] | None = None,
    **options: Any,
) -> Comparison:
    """Evaluates every model under every label budget on the same rows, and ranks them.

    Parameters
    ----------
    models : what `evaluate` takes as a model, in a list, or in a dictionary by name
    label_budgets : the labels for each slot of a timeline, such as [0, 50, "5%"]
    baseline : the model that the others are set against, or its name; by default all pairs are
        compared. It joins the models if it is not among them.
    random_state, n_jobs, memory, backend, adapter : as in qmal's classifiers, and by default
        those of the first
    checkpoint : a file that keeps the finished cells of qmal's own models, to resume from
    **options : as in `evaluate`, such as `repeats=5`, and `aut_from`
    """
    options |= {"label_budgets": label_budgets, "baseline": baseline, "checkpoint": checkpoint}
    options |= {"random_state": random_state, "n_jobs": n_jobs, "memory": memory}
    options |= {"backend": backend, "adapter": adapter}
    plan = Plan.of(models, X, y, times, options)
    return Comparison(_native.compare(plan.job(), plan.run))


@dataclass(frozen=True)
class Plan:
    """The arguments of `compare`, in a form that can travel to a worker."""

    models: list[tuple[str, Any]]
    own: Classifier
    columns: tuple[Any, Any, Any]
    options: dict[str, Any]
    run: Run

    @classmethod
    def of(cls, models: Any, X: Any, y: Any, times: Any, options: dict[str, Any]) -> Self:
        if isinstance(models, str):
            models = models.split(",")
        pairs = models.items() if isinstance(models, Mapping) else ((None, it) for it in models)
        named = [_named(name, model) for name, model in pairs]
        if not isinstance(models, Mapping) and len(dict(named)) < len(named):
            raise ValueError("a kind of model is listed twice; give a dictionary that names each")
        options = {key: value for key, value in options.items() if value is not None}
        baseline = options.pop("baseline", "none")
        if not isinstance(baseline, str):
            if all(model is not baseline for _, model in named):
                named.append(_named(None, baseline))
            options["baseline"] = next(name for name, model in named if model is baseline)
        elif baseline not in ("none", "usual"):
            options["baseline"] = baseline
        if "label_budgets" in options and not isinstance(options["label_budgets"], str):
            options["label_budgets"] = ",".join(map(str, _convert.listed(options["label_budgets"])))

        own = next((model for _, model in named if isinstance(model, Classifier)), Classical())
        seed = options.pop("random_state", _convert.UNSET)
        given = [options.pop(key, None) for key in ("n_jobs", "memory", "backend", "adapter")]
        run = own._run_with(seed, *given)
        checkpoint = os.fspath(options.pop("checkpoint")) if "checkpoint" in options else run[3]
        return cls(named, own, (X, y, times), options, (*run[:3], checkpoint, run[4]))

    def on_threads(self, threads: int) -> Self:
        """For a worker, which cannot share a checkpoint with the others."""
        return replace(self, run=(self.run[0], threads, self.run[2], None, self.run[4]))

    def on_cpu(self) -> Self:
        """For a client, which needs no GPU of its own."""
        return replace(self, run=(*self.run[:4], _convert.CPU))

    def job(self) -> Job:
        settings = dict(self.options)
        of_rows = {key: settings.pop(key) for key in _experiment.OPTIONS if key in settings}
        fit_params = settings.pop("fit_params", {})
        adds_baseline = settings.get("baseline") not in (None, *dict(self.models))
        models = [model for _, model in self.models]
        rows = _experiment.read(models, self.own, adds_baseline, self.run, *self.columns, **of_rows)
        given = [(name, rows.given(model, fit_params)) for name, model in self.models]
        return given, rows.data, rows.width, rows.is_test, _settings.as_text(settings)


def _named(name: Any, model: Any) -> tuple[str, Any]:
    model = Classical(model=model) if isinstance(model, str) else model
    if name is None:
        name = model._settings()[0] if isinstance(model, Classifier) else name_of(model)
    return str(name), model
