from collections.abc import Callable
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Rows: TypeAlias = Floats | tuple[Floats, NDArray[np.uint32], NDArray[np.uintp], int]
Run: TypeAlias = tuple[int, int | None]
Settings: TypeAlias = dict[str, Any]
Answers: TypeAlias = tuple[NDArray[np.int64], Floats]
Given: TypeAlias = Settings | tuple[str, Callable[[Data], Callable[[Rows], Answers]]]

class Data:
    classes: list[str]
    def __new__(
        cls,
        rows: Rows,
        labels: NDArray[np.int64],
        classes: list[str],
        *,
        positive: str | None = None,
        columns: list[str] | None = None,
        weights: Floats | None = None,
        times: tuple[list[str], NDArray[np.uintp]] | None = None,
        groups: NDArray[np.uintp] | None = None,
    ) -> Data: ...
    def parts(self) -> tuple[Rows, NDArray[np.int64], Floats]: ...

class Model:
    kind: str
    classes: list[str]
    columns: list[str]
    diagnostics: str
    def __new__(cls, file: bytes) -> Model: ...
    @staticmethod
    def load(path: str | PathLike[str]) -> Model: ...
    def save(self, path: str | PathLike[str]) -> None: ...
    def predict(self, rows: Rows, run: Run) -> Answers: ...

class Tiling:
    blocks: list[list[int]]
    tiles: list[tuple[int, int]]
    def __new__(cls, rows: Rows, side: int) -> Tiling: ...
    def merge(self, settings: Settings, tiles: list[Floats], run: Run) -> Floats: ...

class ForestFit:
    training: Data
    seed: int
    grove_count: int
    def __new__(cls, settings: Settings, data: Data, run: Run) -> ForestFit: ...
    def merge(self, groves: list[str], run: Run) -> Model: ...

def fit(settings: Settings, data: Data, run: Run) -> Model: ...
def select(method: str, data: Data, run: Run) -> list[int]: ...
def resample(method: str, data: Data, run: Run) -> tuple[Data, str]: ...
def evaluate(
    model: Given,
    baseline: Given | None,
    as_usual: bool,
    data: Data,
    design: Settings,
    cell: tuple[int, str],
    run: Run,
) -> list[str]: ...
def merge_grid(cells: list[str]) -> str: ...
def write_text(path: str | PathLike[str], text: str) -> None: ...
def kernel(settings: Settings, left: Rows, right: Rows | None, run: Run) -> Floats: ...
def gram_tile(settings: Settings, left: Rows, right: Rows, run: Run) -> Floats: ...
def fit_grove(settings: Settings, training: Data, number: int, run: Run) -> str: ...
def cp_als(
    tensor: Floats | tuple[list[int], list[NDArray[np.uint32]], Floats],
    settings: tuple[int, int, float],
    run: Run,
) -> tuple[Floats, list[Floats], float, int]: ...
def statevector(text: str, run: Run) -> NDArray[np.complex128]: ...
def expectation(text: str, paulis: str, device: str | None, run: Run) -> float: ...
def sample(text: str, shots: int, device: str | None, run: Run) -> str: ...
