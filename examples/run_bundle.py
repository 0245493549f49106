"""Runs a folder from `qmal export` or `qmal kernel --export` on any Qiskit back end.

python examples/run_bundle.py FOLDER COUNTS.json [IBM_BACKEND]
Without the name of one of IBM's machines, it runs on Aer's noiseless simulator.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qiskit import QuantumCircuit, transpile
from qiskit.providers import BackendV2

# Services limit the circuits in one job.
CIRCUITS_PER_JOB = 300
Sampler = Callable[[BackendV2], Any]


def run_bundle(folder: Path, backend: BackendV2, sampler: Sampler) -> dict[str, object]:
    """What `qmal import` takes: the bundle's id, and the counts of each circuit by its name."""
    manifest = json.loads((folder / "manifest.json").read_text())
    layout = {"layout_method": "trivial"} if manifest["compiled_for"] else {}
    counts = {}
    for first in range(0, len(manifest["circuits"]), CIRCUITS_PER_JOB):
        names = manifest["circuits"][first : first + CIRCUITS_PER_JOB]
        circuits = [QuantumCircuit.from_qasm_file(folder / f"{name}.qasm") for name in names]
        compiled = transpile(circuits, backend, optimization_level=1, **layout)
        results = sampler(backend).run(compiled, shots=manifest["shots"]).result()
        for name, result in zip(names, results, strict=True):
            counts[name] = result.join_data().get_counts()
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
