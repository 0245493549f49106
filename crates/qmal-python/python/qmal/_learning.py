"""What a fitted classifier's `explain` and `update` return."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from ._estimator import Classifier


class Reason(NamedTuple):
    """One column's part in a verdict, with the row's own cell. A level is `column=level` and 1."""

    feature: str
    value: float
    contribution: float


class Explanation(NamedTuple):
    """A row's verdict, taken apart: `base`, the contributions and `rest` add up to `total`.

    `unit` says what they measure for the class `label`: its "score", its "margin" in boosted trees
    and linear models, or its lead in "votes".
    """

    label: Any
    reasons: list[Reason]
    base: float
    rest: float
    total: float
    unit: str


class ChangedVerdict(NamedTuple):
    """A row's label under the old model and the new one, or None where it has no verdict."""

    row: int
    before: Any
    after: Any


class Update(NamedTuple):
    """The new model, the verdicts that changed, and how many rows of each kind the fit had."""

    model: Classifier
    changes: list[ChangedVerdict]
    old_rows: int
    new_rows: int
    forgotten_rows: int
    pseudo_labels: int
