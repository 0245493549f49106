"""Qiskit's circuits, parameters and gradients, and what Qiskit makes of our exports."""

import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import qmal
from qiskit import QuantumCircuit, qasm2
from qiskit.circuit import ClassicalRegister, Clbit, Parameter, QuantumRegister, Qubit
from qiskit.circuit.library import DiagonalGate, SXGate, efficient_su2, zz_feature_map
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator, SparsePauliOp, Statevector, random_unitary
from sklearn.base import clone


@pytest.mark.parametrize("seed", range(3))
def test_a_qiskit_circuit_has_its_state_with_the_phase(seed):
    circuit = random_circuit(4, 8, max_operands=4, seed=seed)
    circuit.global_phase = 0.3
    circuit.unitary(random_unitary(4, seed=seed), [3, 1])
    circuit.append(DiagonalGate([1, 1j, -1, 1]), [0, 2])
    circuit.append(SXGate().inverse(annotated=True).control(2, annotated=True), [2, 0, 1])
    circuit.rx(np.pi / 2 + 1e-10, 0)
    np.testing.assert_allclose(qmal.statevector(circuit), Statevector(circuit), rtol=0, atol=1e-12)


def test_parameters_go_by_order_or_name_and_have_gradients():
    circuit = zz_feature_map(3).compose(efficient_su2(3, reps=1))
    circuit.crx(Parameter("a b").sin() ** 2, 0, 2)
    circuit.global_phase = Parameter("phase")
    values = np.random.default_rng(0).normal(size=circuit.num_parameters)
    observable = SparsePauliOp(["ZIX", "IYY"], [1e-5, -0.5])

    def mean(at):
        return Statevector(circuit.assign_parameters(at)).expectation_value(observable).real

    by_key = dict(zip(circuit.parameters, values, strict=True))
    vector = circuit.parameters[-1].vector
    by_vector = {key.name: value for key, value in by_key.items() if key not in vector}
    for given in (values, by_key, by_vector | {vector: values[-len(vector) :]}):
        found = qmal.expectation(circuit, observable, parameters=given)
        assert found == pytest.approx(mean(values), abs=1e-12)
    steps = 1e-6 * np.eye(len(values))
    slopes = [(mean(values + step) - mean(values - step)) / 2e-6 for step in steps]
    np.testing.assert_allclose(qmal.gradient(circuit, observable, values), slopes, atol=1e-8)
    with pytest.raises(ValueError, match='"a b" needs a value'):
        qmal.sample(circuit)


def test_bits_keep_their_numbers_through_loops_and_branches():
    circuit = QuantumCircuit(QuantumRegister(1), [Qubit()], ClassicalRegister(1), [Clbit()])
    with circuit.for_loop(range(3)) as turn:
        circuit.rx(turn * Parameter("t"), 0)
    circuit.measure(0, 0)
    with circuit.if_test((0, 0)) as otherwise:
        circuit.x(1)
    with otherwise:
        circuit.reset(1)
    circuit.measure(1, 1)
    assert qmal.sample(circuit, 10, parameters={"t": np.pi / 3}) == {"01": 10}
    assert qmal.sample(circuit, 10, parameters=[0]) == {"10": 10}


def test_a_qiskit_circuit_is_a_feature_map():
    rows = np.random.default_rng(0).random((5, 3))
    kernel = clone(qmal.FidelityKernel(0.3, feature_map=zz_feature_map(3)))
    expected = qmal.FidelityKernel(0.3, entanglement="full")(rows)
    np.testing.assert_allclose(kernel(rows), expected, atol=1e-12)


def test_an_export_loads_in_strict_mode():
    circuit = random_circuit(4, 30, max_operands=3, seed=1)
    circuit.ecr(0, 1)
    loaded = qasm2.loads(qmal.to_qasm(circuit), strict=True)
    assert Operator(loaded).equiv(Operator(circuit), rtol=0, atol=1e-12)
    qasm2.loads(qmal.to_qasm(circuit, device="quito"), strict=True)


@pytest.mark.parametrize("shots", [100, 1_000_000, 25_000_000])
def test_a_bundles_jobs_stay_under_ten_million_executions(shots, tmp_path):
    names, executions = [f"kernel-{number}" for number in range(25)], []
    manifest = {"id": "0", "shots": shots, "compiled_for": None, "circuits": names}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    for name in names:
        (tmp_path / f"{name}.qasm").write_text("qreg q[1]; creg c[1]; measure q -> c;")

    def run(circuits, shots):
        executions.append(len(circuits) * shots)
        data = SimpleNamespace(get_counts=lambda: {"0": shots})
        results = [SimpleNamespace(join_data=lambda: data)] * len(circuits)
        return SimpleNamespace(result=lambda: results)

    script = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "run_bundle.py"))
    found = script["run_bundle"](tmp_path, None, lambda _: SimpleNamespace(run=run))
    assert found["counts"] == {name: {"0": shots} for name in names}
    assert max(executions) < 10_000_000


def test_wide_circuits_are_exact_refused_or_truncated_by_request() -> None:
    zeros = 'OPENQASM 2.0; include "qelib1.inc"; qreg a[1]; qreg b[99];'
    cat = f"{zeros} ry(0.2) a[0]; cx a[0], b;"
    assert set(qmal.sample(cat, 10_000)) == {"0" * 100, "1" * 100}
    assert qmal.expectation(cat, "X" * 100) == pytest.approx(np.sin(0.2), abs=1e-12)
    assert qmal.overlap(zeros, cat, method="mps") == pytest.approx(np.cos(0.1), abs=1e-12)
    with pytest.raises(ValueError, match="bond above the limit of 1"):
        qmal.sample(cat, max_bond=1)
    with pytest.raises(ValueError, match="automatic, statevector or mps"):
        qmal.sample(cat, method="tensor")
    counts, error = qmal.sample(cat, 10, max_bond=1, truncate=True)
    assert counts == {"0" * 100: 10}
    assert error == pytest.approx(np.sin(0.1) ** 2)
