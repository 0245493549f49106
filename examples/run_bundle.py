"""Runs a folder from `qmal export` or `qmal kernel --export` on any Qiskit back end.

python examples/run_bundle.py FOLDER COUNTS.json [IBM_BACKEND]
Without the name of one of IBM's machines, it runs on Aer's noiseless simulator.
"""

import json
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qiskit import QuantumCircuit, qasm2, qasm3, transpile
from qiskit.circuit.library import ECRGate
from qiskit.providers import BackendV2

# IBM limits the circuits in one job, and its executions, which are circuits times shots.
CIRCUITS_PER_JOB = 300
EXECUTIONS_PER_JOB = 10_000_000 - 1
# With these, a gate that a file defines is read as the machine's own gate of that name.
KNOWN_GATES = [*qasm2.LEGACY_CUSTOM_INSTRUCTIONS, qasm2.CustomInstruction("ecr", 0, 2, ECRGate)]
Sampler = Callable[[BackendV2], Any]


def load(path: Path) -> QuantumCircuit:
    """Reading version 3 needs the package qiskit-qasm3-import."""
    text = path.read_text()
    if text.startswith("OPENQASM 3"):
        return qasm3.loads(text)
    return qasm2.loads(text, custom_instructions=KNOWN_GATES)


def run_bundle(folder: Path, backend: BackendV2, sampler: Sampler) -> dict[str, object]:
    """What `qmal import` takes: the bundle's id, and the counts of each circuit by its name."""
    manifest = json.loads((folder / "manifest.json").read_text())
    layout = {"layout_method": "trivial"} if manifest["compiled_for"] else {}
    all_shots, counts = manifest["shots"], {name: Counter[str]() for name in manifest["circuits"]}
    per_job = max(1, min(CIRCUITS_PER_JOB, EXECUTIONS_PER_JOB // all_shots))
    for first in range(0, len(counts), per_job):
        names = manifest["circuits"][first : first + per_job]
        circuits = [load(folder / f"{name}.qasm") for name in names]
        compiled = transpile(circuits, backend, optimization_level=1, **layout)
        # A circuit with more shots than one job may have takes several jobs.
        for done in range(0, all_shots, EXECUTIONS_PER_JOB):
            shots = min(all_shots - done, EXECUTIONS_PER_JOB)
            results = sampler(backend).run(compiled, shots=shots).result()
            for name, result in zip(names, results, strict=True):
                counts[name].update(result.join_data().get_counts())
    return {"id": manifest["id"], "counts": counts}


def main(folder: str, output: str, machine: str | None = None) -> None:
    if machine:
        from qiskit_ibm_runtime import QiskitRuntimeService, SamplerV2

        counts = run_bundle(Path(folder), QiskitRuntimeService().backend(machine), SamplerV2)
    else:
        from qiskit.primitives import BackendSamplerV2
        from qiskit_aer import AerSimulator

        counts = run_bundle(Path(folder), AerSimulator(), lambda b: BackendSamplerV2(backend=b))
    Path(output).write_text(json.dumps(counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
