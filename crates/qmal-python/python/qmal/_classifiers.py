"""qmal's pipelines as scikit-learn classifiers."""

from __future__ import annotations

import json
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from . import _convert, _native

if TYPE_CHECKING:
    from ._native import Answers, Floats, Run, Settings

# scikit-learn reads an estimator's parameters from the signature that this writes.
estimator = dataclass(kw_only=True, repr=False, eq=False)


@estimator
class Classifier(ClassifierMixin, BaseEstimator):
    """What all of qmal's classifiers share. A fit imputes, selects, scales, resamples and tunes.

    Parameters
    ----------
    select : "all", or a method and a count such as "xgboost:20"
    scaler : "quantile", "min-max", "none", or None for the model's own default
    resample : "none", or a resampler such as "smote"
    target_fpr : the false positive rate that the malware threshold is set for, or None
    positive : which of two classes is malware; by default a usual name for it, or else the later
    random_state : the seed, which fixes the result on any number of threads
    n_jobs : the number of threads, or None for one on each core

    Attributes
    ----------
    classes_ : the sorted labels
    diagnostics_ : the settings that were used, and what the fit found
    """

    select: str = "all"
    scaler: str | None = None
    resample: str = "none"
    target_fpr: float | None = None
    positive: Any = None
    random_state: Any = 0
    n_jobs: int | None = None

    _model_name: ClassVar[str]
    _semi_supervised: ClassVar[bool] = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Trains on an array, a sparse matrix or a data frame, in which NaN is a missing cell."""
        data, classes = self._data(X, y, sample_weight)
        return self._adopt(_native.fit(self._settings(), data, self._run()), classes)

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class."""
        return self._classes_of(self._answers(X))

    def predict_proba(self, X: Any) -> Floats:
        """A score for each of `classes_`. They sum to 1, but are not calibrated."""
        scores: Floats = self._answers(X)[1][:, np.argsort(self._positions)]
        return scores

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model file, which `qmal.load` and `qmal predict` open."""
        check_is_fitted(self)
        self._model.save(path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _settings(self) -> Settings:
        ours = {"positive", "random_state", "n_jobs", "abstain"}
        given = {name: value for name, value in self.get_params().items() if name not in ours}
        return {"model": self._model_name, **given}

    def _run(self) -> Run:
        return _convert.run(self.random_state, self.n_jobs)

    def _data(self, X: Any, y: Any, sample_weight: Any) -> tuple[_native.Data, NDArray[Any]]:
        columns = _convert.column_names(X)
        X, y = validate_data(self, X, y, **_convert.ARRAY_CHECKS)
        weights = None if sample_weight is None else _check_sample_weight(sample_weight, X)
        labels = _convert.Labels.of(y, self._semi_supervised)
        data = labels.data(_convert.rows(X), self.positive, columns=columns, weights=weights)
        return data, labels.classes

    def _adopt(self, model: _native.Model, classes: NDArray[Any]) -> Self:
        self._model, self._positions = model, _convert.positions(model.classes, classes)
        self.classes_, self.diagnostics_ = classes, json.loads(model.diagnostics)
        return self

    def _answers(self, X: Any) -> Answers:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **_convert.ARRAY_CHECKS)
        return self._model.predict(_convert.rows(X), _convert.run(0, self.n_jobs))

    def _classes_of(self, answers: Answers) -> NDArray[Any]:
        numbers, scores = answers
        unanswered = numbers < 0
        guesses = np.argmax(scores[unanswered][:, np.argsort(self._positions)], axis=1)
        positions = self._positions[numbers]
        positions[unanswered] = guesses
        return np.asarray(self.classes_[positions])


@estimator
class _WithMap(Classifier):
    feature_map: str = "zz"
    entanglement: str = "linear"
    reps: int = 2
    scale: float | None = None
    shots: int | None = None
    device: str | None = None
    mitigate_readout: bool = False


@estimator
class QSVC(_WithMap):
    """A support vector machine with the quantum fidelity kernel.

    It has the parameters of `Classifier`, and these.

    Parameters
    ----------
    feature_map : "zz", "z", or Pauli words such as "Z,YY"
    entanglement : "linear", "circular" or "full"
    reps : how often the map is repeated
    scale, C : the factor on every feature, and the cost of an error; each is tuned if None
    shots : the shots for each kernel value, or None for exact ones
    device : the simulated device: "manila", "quito", the path of IBM's calibration, or None
    mitigate_readout, correct_depolarising : which of the device's errors are undone
    landmarks : the rows of a Nystrom approximation, for very large tables, or None
    """

    C: float | None = None
    correct_depolarising: bool = False
    landmarks: int | None = None

    _model_name = "qsvm"


@estimator
class VQC(_WithMap):
    """A variational quantum classifier.

    It has the parameters of `Classifier`, those of `QSVC`'s map and device, and these.

    Parameters
    ----------
    ansatz : "havlicek", "real-amplitudes" or "efficient-su2"
    layers : its entangling layers
    links : "linear", "reverse-linear", "circular", "full" or "none"
    readout : "parity", or "index" for the bit string modulo the classes
    bare : whether scores are the bare probabilities, with no trained scale and bias
    optimiser : "lbfgs", "adam", "spsa", "nelder-mead", "cobyla", or None for one that suits
    max_iter, batch_size : the most steps and the rows in one, or None for those that suit
    patience : the steps without a gain on held-out rows after which to stop, or None
    balanced : whether every class has the same weight in the loss
    """

    ansatz: str = "havlicek"
    layers: int = 2
    links: str = "linear"
    readout: str = "parity"
    bare: bool = False
    optimiser: str | None = None
    max_iter: int | None = None
    batch_size: int | None = None
    patience: int | None = None
    balanced: bool = False

    _model_name = "vqc"

    @property
    def n_iter_(self) -> int:
        """The steps that training took."""
        return int(self.diagnostics_["steps"])


@estimator
class HHLSVC(_WithMap):
    """A least-squares support vector machine, solved by running the HHL circuit.

    It has the parameters of `Classifier`, those of `QSVC`'s map and device, and these.

    Parameters
    ----------
    kernel : "amplitude", "fidelity", "projected" or "rbf"
    C, gamma : the cost of a squared error, and the last two kernels' width; tuned if None
    max_rows : past this many rows, it trains on a stratified subset
    clock_qubits : the width of the clock, or None for what the condition number needs
    """

    kernel: str = "amplitude"
    C: float | None = None
    gamma: float | None = None
    max_rows: int = 1023
    clock_qubits: int | None = None

    _model_name = "hhl-svm"


@estimator
class RFoT(Classifier):
    """A random forest of tensors, which learns from few labels. In `y`, -1 marks a row without.

    It has the parameters of `Classifier`, and these.

    Parameters
    ----------
    n_tensors : the number of tensors, or None for 200
    original : whether to start from the published method's settings
    abstain : whether `predict` gives -1 where the forest cannot tell, and not its best guess
    target_coverage, target_precision : the share of rows to answer, or of answers to get right;
        either one implies `abstain`
    """

    n_tensors: int | None = None
    original: bool = False
    abstain: bool = False
    target_coverage: float | None = None
    target_precision: float | None = None

    _model_name = "rfot"
    _semi_supervised = True

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class; or, if it was asked to abstain, as `predict_or_abstain`."""
        if self.abstain or self.target_coverage or self.target_precision:
            return self.predict_or_abstain(X)
        return super().predict(X)

    def predict_or_abstain(self, X: Any) -> NDArray[Any]:
        """Each row's class, or -1 where the forest cannot tell."""
        answers = self._answers(X)
        said = self._classes_of(answers)
        said = said if said.dtype.kind in "if" else said.astype(object)
        said[answers[0] < 0] = -1
        return said


@estimator
class Classical(Classifier):
    """Any other of qmal's models, such as a baseline.

    It has the parameters of `Classifier`, and these.

    Parameters
    ----------
    model : what the command line's `--model` takes, such as "rbf-svm", "boosted" or "linear-svm"
    C, gamma, neighbours : for the models that have them; each is tuned if None
    """

    model: str = "rbf-svm"
    C: float | None = None
    gamma: float | None = None
    neighbours: int | None = None

    _model_name = "rbf-svm"


def load(path: str | PathLike[str]) -> Classifier:
    """Opens a file from `qmal train` or `save`, ready to predict.

    The file holds the fitted model, and not the parameters that were asked for: see its
    `diagnostics_`. Classes are integers if they all are in the file, and otherwise strings.
    """
    model = _native.Model.load(path)
    known: dict[str, Classifier] = {
        each._model_name: each for each in (QSVC(), VQC(), HHLSVC(), RFoT(abstain=True))
    }
    loaded = known.get(model.kind, Classical(model=model.kind))
    loaded.n_features_in_ = len(model.columns)
    if model.columns != [f"x{number}" for number in range(len(model.columns))]:
        loaded.feature_names_in_ = np.array(model.columns, object)
    whole = [int(name) for name in model.classes if name.removeprefix("-").isdecimal()]
    are_integers = list(map(str, whole)) == model.classes
    return loaded._adopt(model, np.unique(whole if are_integers else model.classes))
