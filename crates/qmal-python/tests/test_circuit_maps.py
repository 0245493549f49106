"""Maps that are circuits, alignment, and the one-class model."""

from pathlib import Path

import numpy as np
import pytest
import qmal
from sklearn import svm

PROGRAM = 'include "qelib1.inc"; qreg q[1]; ry(w[0] * x[0] + 2 * x[1]) q[0];'


def test_a_map_is_a_program_or_its_file(tmp_path: Path) -> None:
    rows = np.random.default_rng(0).random((5, 2))
    angles = rows @ [1, 2]
    (tmp_path / "map.qasm").write_text(PROGRAM)
    for feature_map in (PROGRAM, tmp_path / "map.qasm"):
        gram = qmal.FidelityKernel(1.0, feature_map=feature_map)(rows)
        np.testing.assert_allclose(gram, np.cos((angles - angles[:, None]) / 2) ** 2, atol=1e-12)
    with pytest.raises(ValueError, match="line 1"):
        qmal.FidelityKernel(1.0, feature_map=PROGRAM.replace("x[1]", "y"))(rows)


@pytest.mark.parametrize(
    "model", [qmal.QSVC(feature_map="zz", align=True), qmal.Classical(align=True)]
)
def test_alignment_favours_the_telling_features(model: qmal.Classifier) -> None:
    X = np.random.default_rng(1).random((120, 4))
    scales = model.fit(X, X[:, 0] + X[:, 1] > 1).diagnostics_["feature_scales"]
    assert min(scales[:2]) > 2 * max(scales[2:])


def test_the_one_class_model_agrees_with_scikit_learn(tmp_path: Path) -> None:
    rng = np.random.default_rng(2)
    goodware, new = rng.normal(0, 1, (200, 3)), rng.normal(0, 1.5, (50, 3))
    outliers = svm.OneClassSVM(nu=0.2, gamma=0.1).fit(goodware).predict(new) < 0
    model = qmal.OneClassSVM(nu=0.2, gamma=0.1, scaler="none", accept_changes=True)
    assert model.fit(goodware).predict(new).tolist() == outliers.tolist()
    model.save(tmp_path / "model")
    assert isinstance(qmal.load(tmp_path / "model"), qmal.OneClassSVM)
    named = model.fit(goodware, ["benign"] * 200).predict(new)
    assert named.tolist() == np.where(outliers, "malware", "benign").tolist()
