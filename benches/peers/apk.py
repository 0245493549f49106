"""Times qmal's extraction of APKs against androguard, on one core, and compares what both find.

QMAL_SAMPLES=... python benches/peers/apk.py [--short | APK...]

androguard takes its cheapest route to the same facts: it reads the manifest and decodes the
instructions, but builds no analysis. Each side runs in a process of its own. Times are processor
time, without Python's start-up; memory is the process's peak.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

from timing import stopwatch_program

TAGS = ["uses-feature", "uses-permission", "activity", "service", "receiver", "provider", "action"]
CALLS = {*range(0x6E, 0x73), *range(0x74, 0x79), 0xFA, 0xFB}
FAMILIES = {
    "android": "android/",
    "google": "com/google/",
    "java": "java/",
    "javax": "javax/",
    "xml": "org/xml",
    "apache": "org/apache/",
    "junit": "junit/",
    "json": "org/json/",
    "dom": "org/w3c/dom/",
}
# How often the stopwatch extracts the files.
REPEATS = 5


@cache
def family(descriptor: str) -> str:
    """MaMaDroid's state of a class."""
    name = descriptor.lstrip("[").removeprefix("L").removesuffix(";")
    is_short = [len(part) <= 2 for part in name.split("/")]
    other = "obfuscated" if sum(is_short) > len(is_short) / 2 else "self-defined"
    return next((state for state, start in FAMILIES.items() if name.startswith(start)), other)


def facts(path: str) -> dict[str, Any]:
    """What the stopwatch reports of an APK, by androguard."""
    from androguard.core.apk import APK
    from androguard.core.dex import DEX

    app, defined, called, loaded = APK(path), set(), set(), set()
    families: Counter[str] = Counter()
    for code in map(DEX, app.get_all_dex()):
        edges: Counter[tuple[str, int]] = Counter()
        for owner in code.get_classes():
            defined.add(owner.get_name())
            state = family(owner.get_name())
            for step in (it for method in owner.get_methods() for it in method.get_instructions()):
                if (opcode := step.get_op_value()) in CALLS:
                    edges[state, int.from_bytes(step.get_raw()[2:4], "little")] += 1
                elif opcode in (0x1A, 0x1B):
                    loaded.add(code.get_cm_string(step.get_ref_kind()))
        methods = code.get_methods()
        for (state, number), count in edges.items():
            callee = methods[number]
            families[f"{state}>{family(callee.get_class_name())}"] += count
            called.add((callee.get_class_name(), callee.get_name() + callee.get_descriptor()))
    manifest = app.get_android_manifest_xml()
    key, url = (
        "{http://schemas.android.com/apk/res/android}name",
        r"https?://[\w.~:/?#@!$&*+,;=%-]+",
    )
    return {
        "names": [sorted({it.get(key) for it in manifest.iter(tag)} - {None}) for tag in TAGS],
        "external": sorted(f"{a}->{b}".replace(" ", "") for a, b in called if a not in defined),
        "urls": sorted({found for text in loaded for found in re.findall(url, text, re.ASCII)}),
        "families": families,
    }


def measure(*command: object) -> tuple[Any, float, float]:
    """A process's JSON, its processor seconds and its peak in MB."""
    environment = os.environ | {"RAYON_NUM_THREADS": "1"}
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, env=environment)
    assert child.stdout
    output, (_, status, usage) = child.stdout.read(), os.wait4(child.pid, 0)
    assert status == 0
    return json.loads(output), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def compare(paths: list[Any]) -> None:
    """Prints both sides' time and memory, once their facts are known to be equal."""
    # These come first, since a child's peak counts the memory that this process has then.
    sets = ["drebin", "mamadroid", "mamadroid-packages"]
    ours = {it: measure(stopwatch_program(), "apk", "--features", it, *paths) for it in sets}
    (expected, seconds), _, peak = measure(sys.executable, __file__, "--peer", *paths)
    assert measure(stopwatch_program(), "apk", *paths)[0] == expected
    print(f"{len(paths)} APKs, with equal facts: androguard {seconds:.2f} s, {peak:.0f} MB")
    for name, (_, total, memory) in ours.items():
        own = total / REPEATS
        print(
            f"  {name:19}{own:7.3f} s {seconds / own:5.0f}x {memory:5.0f} MB {peak / memory:4.0f}x"
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        import androguard.core.apk  # noqa: F401
        from loguru import logger

        logger.remove()
        start = time.process_time()
        print(json.dumps([list(map(facts, sys.argv[2:])), time.process_time() - start]))
    elif sys.argv[1:] in ([], ["--short"]):
        folder = Path(os.environ["QMAL_SAMPLES"]) / "apk"
        compare(sorted(folder.glob("[su][ei]*.apk" if sys.argv[1:] else "*.apk")))
    else:
        compare(sys.argv[1:])
