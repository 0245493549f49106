"""qmal's pipelines as scikit-learn classifiers."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from . import _convert, _native
from ._estimator import Classifier
from ._settings import DECLARATIONS, Declaration, with_settings


def _of(*models: str) -> Callable[[Declaration], bool]:
    """The settings that one of these models has, beyond those of every `Classifier`."""
    return lambda setting: (
        set() < set(setting.models) & set(models) and setting.models != _native.models()
    )


@with_settings(_of("qsvm"))
class QSVC(Classifier):
    """A support vector machine with the quantum fidelity kernel.

    It has the parameters of `Classifier`, and these.
    """

    _model_name = "qsvm"

    if TYPE_CHECKING:

        def __init__(self, **parameters: Any) -> None: ...


@with_settings(_of("vqc"))
class VQC(Classifier):
    """A variational quantum classifier.

    It has the parameters of `Classifier`, and these.
    """

    _model_name = "vqc"

    if TYPE_CHECKING:

        def __init__(self, **parameters: Any) -> None: ...

    @property
    def n_iter_(self) -> int:
        """The steps that training took."""
        return int(self.diagnostics_["steps"])


@with_settings(_of("hhl-svm"))
class HHLSVC(Classifier):
    """A least-squares support vector machine, solved by running the HHL circuit.

    It has the parameters of `Classifier`, and these.
    """

    _model_name = "hhl-svm"

    if TYPE_CHECKING:

        def __init__(self, **parameters: Any) -> None: ...


@with_settings(_of("rfot"))
class RFoT(Classifier):
    """A random forest of tensors, which learns from few labels. In `y`, -1 marks a row without.

    It has the parameters of `Classifier`, and these.

    Parameters
    ----------
    abstain : whether `predict` gives -1 where the forest cannot tell, and not its best guess.
        A `target_coverage` or a `target_precision` implies it.
    """

    abstain: bool = False

    _model_name = "rfot"
    _semi_supervised = True

    if TYPE_CHECKING:

        def __init__(self, **parameters: Any) -> None: ...

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class; or, if it was asked to abstain, as `predict_or_abstain`."""
        if self.abstain or {"target_coverage", "target_precision"} & self._settings()[1].keys():
            return self.predict_or_abstain(X)
        return super().predict(X)

    def suggest(self, X: Any, count: int = 50) -> NDArray[np.intp]:
        """The positions of up to `count` rows to label next: the best first, and no two equal.

        Before any fit, they are the rows that best stand for all of `X`.
        """
        if hasattr(self, "_model"):
            return super().suggest(X, count)
        rows = _convert.rows(check_array(X, **_convert.ARRAY_CHECKS))
        count = _convert.count("count", count)
        return np.array(_native.representatives(rows, count, self._run()), np.intp)


@with_settings(_of("one-class-svm"))
class OneClassSVM(Classifier):
    """A support vector machine that learns from goodware alone, and calls all else malware.

    As in qmal's other classifiers, `predict` gives 1 for malware and 0 for goodware, where
    scikit-learn's `OneClassSVM` gives -1 and 1. It has the parameters of `Classifier`, and these.
    """

    _model_name = "one-class-svm"

    if TYPE_CHECKING:

        def __init__(self, **parameters: Any) -> None: ...

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **facts: Any) -> Self:
        """Trains on the rows that `y` calls goodware; without `y`, on all of them."""
        if y is None:
            y = np.zeros(X.shape[0] if hasattr(X, "shape") else len(X), int)
        return super().fit(X, y, sample_weight, **facts)


@with_settings(_of(*_native.models()), with_defaults=False)
class Classical(Classifier):
    """Any of qmal's models by its name, such as a baseline.

    It has the parameters of `Classifier`, and these. A fit warns of those that the model lacks.

    Parameters
    ----------
    model : what the command line's `--model` takes, such as "rbf-svm", "boosted" or "linear-svm"
    """

    model: str = "rbf-svm"

    _model_name = "rbf-svm"

    if TYPE_CHECKING:

        def __init__(self, **parameters: Any) -> None: ...

    @property
    def n_iter_(self) -> int:
        """The steps that training took, for a model that counts any, and otherwise 1."""
        return int(self.diagnostics_.get("steps", 1))


def load(path: str | PathLike[str]) -> Classifier:
    """Opens a file from `qmal train` or `save`, ready to predict.

    Its parameters are the settings in the file, tuned ones included, and its seed. Classes
    are integers if they all are in the file, and otherwise strings.
    """
    model = _native.Model.load(path)
    if warning := model.earlier_extraction_warning:
        warnings.warn(warning, stacklevel=2)
    known: dict[str, Classifier] = {
        each._model_name: each
        for each in (QSVC(), VQC(), HHLSVC(), OneClassSVM(), RFoT(abstain=True))
    }
    loaded = known.get(model.kind, Classical(model=model.kind))
    for keyword, text in model.settings.items():
        setattr(loaded, keyword, DECLARATIONS[keyword].parse(text))
    loaded.reject, loaded.malware_share, loaded.unknown, _ = model.service
    loaded.random_state = model.seed or 0  # A file of format 1 has none.
    loaded.n_features_in_ = len(model.columns)
    if model.columns != [f"x{number}" for number in range(len(model.columns))]:
        loaded.feature_names_in_ = np.array(model.columns, object)
    whole = [int(name) for name in model.classes if name.removeprefix("-").isdecimal()]
    are_integers = list(map(str, whole)) == model.classes
    classes: list[Any] = whole if are_integers else model.classes
    if len(classes) == 2:
        loaded.positive = classes[1]
    return loaded._adopt(model, np.unique(classes))
