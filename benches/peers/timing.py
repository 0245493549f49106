"""What the comparisons share: one clock for the peers, and the way to qmal's."""

import json
import subprocess
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any


def best_seconds(run: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of several runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


@cache
def program(name: str, package: str, features: str = "") -> str:
    """Builds one of qmal's programs with the default release settings, and returns its path."""
    build = ["cargo", "build", "--release", "--bin", name, "-p", package, f"--features={features}"]
    messages = subprocess.check_output(
        [*build, "--message-format=json-render-diagnostics"], cwd=Path(__file__).parent
    )
    programs = [json.loads(line).get("executable") for line in messages.splitlines()]
    return next(str(path) for path in programs if path)


def stopwatch_program() -> str:
    """The path of qmal's side of most comparisons."""
    return program("stopwatch", "qmal-benches")


def stopwatch(*arguments: object) -> dict[str, Any]:
    """Runs one of qmal's timed jobs. The result has `seconds`, and what else the job reports."""
    report: dict[str, Any] = json.loads(
        subprocess.check_output([stopwatch_program(), *map(str, arguments)])
    )
    return report
