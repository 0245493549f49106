"""Qiskit's circuits and operators as text. Qiskit is imported only by those who have one."""

import sys
from typing import Any

# The gates that are passed on by name. Qiskit rewrites every other gate in these.
_GATES = """id x y z h s sdg t tdg sx sxdg p u rx ry rz cx cy cz ch csx cp cu crx cry crz
    swap iswap ecr rxx ryy rzz ccx cswap""".split()  # noqa: SIM905
_STATEMENTS = ["if_else", "for_loop", "while_loop", "switch_case", "box"]


def is_circuit(value: Any) -> bool:
    return "qiskit" in sys.modules and isinstance(value, sys.modules["qiskit"].QuantumCircuit)


def as_qasm(circuit: Any) -> str:
    """OpenQASM 3 whose inputs are `circuit.parameters`, in that order.

    Qiskit's export alone would drop global phases, round angles, renumber bits that are in no
    register, and refuse some instructions.
    """
    from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, qasm3, transpile
    from qiskit.circuit.library import GlobalPhaseGate

    registers = circuit.cregs
    if [bit for register in registers for bit in register] != list(circuit.clbits):
        registers = [ClassicalRegister(circuit.num_clbits, "c")]
    # The text must not vary from call to call, as it would with a register of no name.
    qubits = QuantumRegister(circuit.num_qubits, "all_qubits")
    plain = QuantumCircuit(qubits, *registers).compose(circuit)
    plain = transpile(
        plain, basis_gates=_GATES + _STATEMENTS, optimization_level=0, qubits_initially_zero=False
    )
    # A parameter that no gate depends on any more keeps its place by two phases that cancel.
    lost = sorted(set(circuit.parameters) - set(plain.parameters), key=str)
    phases = [plain.global_phase, *(sign * parameter for parameter in lost for sign in (1, -1))]
    for phase in filter(lambda phase: phase != 0, phases):
        plain.append(GlobalPhaseGate(phase), [])
    return qasm3.dumps(
        plain, includes=[], basis_gates=[*_GATES, "global_phase"], disable_constants=True
    )


def as_paulis(operator: Any) -> str:
    """A `SparsePauliOp` or a `Pauli` as a sum such as "+1*ZZ -0.5*XX"."""
    from qiskit.quantum_info import SparsePauliOp

    terms = SparsePauliOp(operator).to_list()
    if any(abs(weight.imag) > 1e-12 for _, weight in terms):
        raise ValueError("the weights of an observable must be real")
    return " ".join(f"{weight.real:+.17g}*{label}" for label, weight in terms)
