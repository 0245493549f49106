import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import qmal
from qiskit import QuantumCircuit
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Statevector
from scipy import sparse

BELL = 'OPENQASM 2.0; include "qelib1.inc"; qreg q[2]; h q[0]; cx q[0],q[1]; s q[1];'


def test_the_kernel_is_qiskits():
    rows = np.random.default_rng(0).random((6, 4))
    states = np.array([Statevector(zz_feature_map(4).assign_parameters(0.3 * x)) for x in rows])
    kernel, expected = (
        qmal.FidelityKernel(0.3, entanglement="full"),
        abs(states @ states.conj().T) ** 2,
    )
    np.testing.assert_allclose(kernel(rows), expected, atol=1e-12)
    np.testing.assert_allclose(kernel(rows[:2], sparse.csr_array(rows)), expected[:2], atol=1e-12)


def test_a_circuit_gives_its_state_expectation_and_counts():
    expected = Statevector(QuantumCircuit.from_qasm_str(BELL))
    np.testing.assert_allclose(qmal.statevector(BELL), expected, atol=1e-12)
    assert qmal.expectation(BELL, "ZZ + 0.5*YX") == pytest.approx(1.5)
    assert set(qmal.sample(BELL, 500)) == {"00", "11"}
    assert len(qmal.sample(BELL, 5000, device="quito")) == 4
    with pytest.raises(ValueError, match="line 1, column"):
        qmal.statevector(BELL + "h q[2];")


def test_cp_als_recovers_a_dense_or_sparse_tensor_of_rank_two():
    factors = [np.random.default_rng(size).normal(size=(size, 2)) for size in (6, 7, 8)]
    tensor = np.einsum("ir,jr,kr->ijk", *factors)
    for given in (tensor, np.asfortranarray(tensor), sparse.coo_array(tensor)):
        found = qmal.cp_als(given, 2, tolerance=1e-12)
        rebuilt = np.einsum("r,ir,jr,kr->ijk", found.weights, *found.factors)
        np.testing.assert_allclose(rebuilt, tensor, atol=1e-4)


def test_exported_circuits_make_the_round_trip_through_aer(apps, tmp_path):
    def run(*words):
        return subprocess.run(
            words, cwd=tmp_path, check=True, capture_output=True, text=True
        ).stdout

    program = os.environ.get("QMAL_PROGRAM", "qmal")
    script = Path(__file__).parents[3] / "examples" / "run_bundle.py"
    X, y, _ = apps
    X = X[["a", "b", "c"]]
    X[:8].to_csv(tmp_path / "rows.csv", index=False)
    options = ["--shots", "40000", "--device", "manila"]

    run(program, "kernel", "rows.csv", "--scale", "0.2", "--export", "pairs", *options)
    run(sys.executable, script, "pairs", "counts.json")
    run(program, "import", "pairs", "counts.json", "--out", "gram.npy")
    exact = qmal.FidelityKernel(0.2)(X[:8])
    np.testing.assert_allclose(np.load(tmp_path / "gram.npy"), exact, atol=0.02)

    model = qmal.VQC(max_iter=10).fit(X, y)
    model.save(tmp_path / "vqc.qmal")
    run(program, "export", "vqc.qmal", "rows.csv", "--out", "rows", "--shots", "40000")
    run(sys.executable, script, "rows", "counts.json")
    lines = run(program, "import", "rows", "counts.json").split()[1:]
    found = [float(line.split(",")[-4]) for line in lines]
    np.testing.assert_allclose(found, model.predict_proba(X[:8])[:, 0], atol=0.1)


def test_an_array_at_an_odd_address_is_read_whole():
    rows = np.random.default_rng(0).random((6, 4))
    odd = np.frombuffer(b"?" + rows.tobytes(), offset=1).reshape(rows.shape)
    kernel = qmal.FidelityKernel(0.3)
    assert not odd.flags.aligned
    np.testing.assert_array_equal(kernel(odd), kernel(rows))
