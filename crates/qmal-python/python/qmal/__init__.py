"""Quantum and tensor classifiers for malware, as scikit-learn estimators.

All the work is done in Rust, without the GIL. `qmal.dask` runs large jobs on a cluster.
"""

from ._circuits import Truncated, expectation, gradient, overlap, sample, statevector, to_qasm
from ._classifiers import HHLSVC, QSVC, VQC, Classical, OneClassSVM, RFoT, load
from ._comparison import Comparison, compare
from ._estimator import Classifier, MonitorReport
from ._evaluation import Evaluation, evaluate, score
from ._extraction import Extraction, extract, extract_bytes, extract_to, extractable, predict_files
from ._features import Resampler, Selector
from ._kernel import FidelityKernel
from ._learning import Explanation, Update
from ._tensors import CP, cp_als

__all__ = [
    "CP",
    "HHLSVC",
    "QSVC",
    "VQC",
    "Classical",
    "Classifier",
    "Comparison",
    "Evaluation",
    "Explanation",
    "Extraction",
    "FidelityKernel",
    "MonitorReport",
    "OneClassSVM",
    "RFoT",
    "Resampler",
    "Selector",
    "Update",
    "compare",
    "cp_als",
    "evaluate",
    "expectation",
    "extract",
    "extract_bytes",
    "extract_to",
    "extractable",
    "gradient",
    "load",
    "predict_files",
    "sample",
    "overlap",
    "Truncated",
    "score",
    "statevector",
    "to_qasm",
]
