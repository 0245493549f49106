"""Times EMBER2024's vector of PE files against thrember's, on one core, and compares the values.

python benches/peers/pe.py FOLDER [--short]

thrember is not on PyPI: install it from FutureComputing4AI/EMBER2024, with signify 0.7.1.
"""

import argparse
from pathlib import Path

import numpy as np
from thrember import PEFeatureExtractor
from timing import best_seconds, stopwatch

SHORT_BYTES = 1_000_000


def compare(paths: list[Path]) -> None:
    """Prints each value that differs, and then both sides' times."""
    files, extractor = [path.read_bytes() for path in paths], PEFeatureExtractor()
    vectors: list[np.ndarray] = []
    seconds = best_seconds(lambda: vectors.extend(map(extractor.feature_vector, files)), 1)
    ours = stopwatch("pe", *paths)

    shares = []
    for path, theirs, own in zip(paths, vectors, ours["vectors"], strict=True):
        agrees = np.isclose(own, theirs[: len(own)], rtol=1e-6, atol=0)
        shares.append(agrees.mean())
        for column in np.flatnonzero(~agrees):
            print(f"{path.name}, {ours['names'][column]}: {own[column]} against {theirs[column]}")
    print(f"{len(files)} files, {sum(map(len, files)) / 1e6:.1f} MB")
    print(f"At least {min(shares):.2%} of each file's values agree")
    times = f"thrember {seconds:.2f} s   qmal {ours['seconds']:.3f} s"
    print(f"{times}   {seconds / ours['seconds']:.0f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of harmless PE files")
    parser.add_argument("--short", action="store_true", help="only the files under 1 MB")
    arguments = parser.parse_args()
    found = sorted(path for path in arguments.folder.rglob("*") if path.is_file())
    compare([path for path in found if not arguments.short or path.stat().st_size < SHORT_BYTES])
