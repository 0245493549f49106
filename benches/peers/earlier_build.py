"""Times the whole command `qmal simulate` on a statevector, against an earlier build of qmal.

usage: earlier_build.py EARLIER_QMAL [--qubits N] [--families NAME...] [--program QMAL]
"""

import argparse
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from circuits import FAMILIES, qasm
from timing import best_seconds, program


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", help="a release build to compare with")
    parser.add_argument("--qubits", type=int, default=23)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES)[:4])
    parser.add_argument("--program", help="a build of qmal [default: a new release build]")
    options = parser.parse_args()
    qmal = options.program or program("qmal", "qmal-cli")

    print("| Family | Earlier, ms | Statevector | Automatic |\n|---|---|---|---|")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for family in options.families:
            path = Path(folder, f"{family}.qasm")
            path.write_text(qasm(family, options.qubits))
            job = ["simulate", str(path), "--shots", "1000"]
            commands = [
                [options.earlier, *job],
                [qmal, *job, "--method", "statevector"],
                [qmal, *job],
            ]
            earlier, *times = (
                best_seconds(partial(subprocess.check_output, it)) for it in commands
            )
            ratios.append([earlier / time for time in times])
            cells = " | ".join(f"{ratio:.2f}x" for ratio in ratios[-1])
            print(f"| `{family}` | {earlier * 1e3:.0f} | {cells} |", flush=True)
    means = " | ".join(f"{geometric_mean(column):.2f}x" for column in zip(*ratios, strict=True))
    print(f"| Geometric mean | | {means} |")


if __name__ == "__main__":
    main()
