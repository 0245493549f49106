"""`backend="gpu"`, in a package with the feature `gpu`, on Mesa's software driver."""

import os
import subprocess
import sys

import numpy as np
import pytest
import qmal

SOFTWARE = {"backend": "gpu", "adapter": "llvmpipe"}
X = np.random.default_rng(0).random((60, 4))
y = (X[:, 0] + X[:, 1] > 1).astype(int)


def refusal(**hardware):
    with pytest.raises(ValueError) as raised:
        qmal.FidelityKernel(0.1, **hardware)(X)
    return str(raised.value)


needs_feature = pytest.mark.skipif(
    "QMAL_TEST_GPU" not in os.environ, reason="needs QMAL_TEST_GPU, and the feature `gpu`"
)


def assert_ran_on_software(usage):
    assert usage["adapter"].startswith("llvmpipe") and "software on the CPU" in usage["adapter"]
    assert usage["adapter_values"] > 0 and usage["cpu_values"] == {}


def test_the_cpu_is_the_default_and_takes_no_adapter():
    assert qmal.QSVC(scale=0.5, C=1).fit(X, y).backend_ is None
    assert "needs backend='gpu'" in refusal(adapter="H100")
    assert "cpu" in refusal(backend="abacus")


@needs_feature
@pytest.mark.parametrize("entanglement", ["linear", "full"])
def test_a_kernel_names_its_adapter_and_has_the_cpus_values(entanglement):
    kernel = qmal.FidelityKernel(0.3, entanglement=entanglement)
    expected = kernel(X, X[:7])
    np.testing.assert_allclose(kernel.set_params(**SOFTWARE)(X, X[:7]), expected, 0, 1e-10)
    assert_ran_on_software(kernel.backend_)


@needs_feature
def test_a_saved_model_does_not_depend_on_where_it_was_trained(tmp_path):
    settings = {"entanglement": "full", "scale": 0.3, "C": 4, "no_calibration": True}
    on_adapter = qmal.QSVC(**settings, **SOFTWARE).fit(X, y)
    on_cpu = qmal.QSVC(**settings).fit(X, y)
    assert_ran_on_software(on_adapter.backend_)
    on_adapter.save(tmp_path / "model.qmal")
    assert b"llvmpipe" not in (tmp_path / "model.qmal").read_bytes()
    loaded = qmal.load(tmp_path / "model.qmal")
    assert (loaded.backend, loaded.adapter) == ("cpu", None)
    assert loaded.diagnostics_ == on_cpu.diagnostics_
    expected = on_cpu.predict_proba(X)
    for model in loaded, on_adapter, on_cpu.set_params(**SOFTWARE):
        np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-8)


@needs_feature
def test_evaluations_and_comparisons_name_the_adapter():
    model, options = qmal.QSVC(scale=0.3, C=4), {"repeats": 1, **SOFTWARE}
    evaluation = qmal.evaluate(model, X, y, baseline=None, **options)
    comparison = qmal.compare({"quantum": model, "tree": "tree"}, X, y, **options)
    assert_ran_on_software(evaluation["backend"])
    assert_ran_on_software(comparison["results"][0]["backend"])
    assert comparison["results"][1]["backend"]["adapter_values"] == 0
    for result in evaluation, comparison:
        assert repr(result).count("kernel values were computed on llvmpipe") == 1


@needs_feature
@pytest.mark.parametrize(
    ("drivers", "cause"), [("*lvp*", "only if the parameter `adapter` says"), ("none", "no driver")]
)
def test_without_a_gpu_the_error_says_what_there_is(drivers, cause):
    code = "import qmal; qmal.FidelityKernel(0.1, backend='gpu')([[0.5]])"
    environment = os.environ | {"VK_LOADER_DRIVERS_SELECT": drivers, "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    errors = done.stderr.decode()
    assert "ValueError: there is no GPU" in errors and cause in errors and "panic" not in errors
