"""Synthetic tables shaped like EMBER's: a quarter continuous columns, the rest sparse counts."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.float32]
Signal = Callable[[Rows, Rows, np.random.Generator], NDArray[np.floating]]


def additive(dense: Rows, counts: Rows, rng: np.random.Generator) -> NDArray[np.floating]:
    """A weighted sum of twenty columns and ten counts, with a wave and one product."""
    weighted = dense[:, :20] @ rng.normal(size=20) + counts[:, :10] @ rng.normal(size=10)
    signal: NDArray[np.floating] = weighted + 2 * np.sin(2 * dense[:, 20])
    return signal + 1.5 * dense[:, 21] * dense[:, 22]


def products(dense: Rows, counts: Rows, _: np.random.Generator) -> NDArray[np.floating]:
    """A few columns, of which four matter only in pairs."""
    x = dense.T
    alone = x[0] + np.sin(2 * x[1]) + 0.5 * (x[2] ** 2 - 1) + np.log1p(counts[:, :4]).sum(axis=1)
    signal: NDArray[np.floating] = alone + x[3] * x[4] + 0.7 * x[5] * x[6]
    return signal


def network(dense: Rows, counts: Rows, rng: np.random.Generator) -> NDArray[np.floating]:
    """A small random neural network on twelve columns and six counts."""
    inputs = np.hstack([dense[:, :12], counts[:, :6]])
    hidden = np.tanh(inputs @ rng.normal(size=(18, 8)) / 2.5 + rng.normal(size=8))
    signal: NDArray[np.floating] = hidden @ rng.normal(size=8)
    return signal


def diffuse(dense: Rows, counts: Rows, rng: np.random.Generator) -> NDArray[np.floating]:
    """A weighted sum of all columns, whose weights fall off slowly."""
    weights = [
        rng.normal(size=n) / np.arange(3, n + 3) ** 0.7 for n in (len(dense.T), len(counts.T))
    ]
    signal: NDArray[np.floating] = dense @ weights[0] + counts @ weights[1]
    return signal


def rules(dense: Rows, counts: Rows, rng: np.random.Generator) -> NDArray[np.floating]:
    """Forty rules, each on three of sixty columns and twenty counts. Nothing is smooth."""
    inputs, signal = np.hstack([dense[:, :60], counts[:, :20]]), np.zeros(len(dense))
    for _ in range(40):
        above = inputs[:, rng.choice(80, size=3, replace=False)] > rng.uniform(0, 0.8, size=3)
        signal += rng.normal() * (above == (rng.random(3) < 0.5)).all(axis=1)
    return signal


def families(dense: Rows, counts: Rows, rng: np.random.Generator) -> NDArray[np.floating]:
    """A hundred families of unequal size and one class each, which shift columns of their own."""
    sizes = 1 / np.arange(4, 104)
    family = rng.choice(100, size=len(dense), p=sizes / sizes.sum())
    for number in range(100):
        rows = np.flatnonzero(family == number)[:, None]
        dense[rows, rng.choice(dense.shape[1], size=12, replace=False)] += 1.5 * rng.normal(size=12)
        counts[rows, rng.choice(counts.shape[1], size=6)] += rng.random((len(rows), 6)) < 0.5
    return (family % 2).astype(float)


# Each signal, the mean share of counts that are not 0, and the noise in units of the signal.
SIGNALS: dict[str, tuple[Signal, float, float]] = {
    "additive": (additive, 0.05, 0.2),
    "products": (products, 0.1, 0.25),
    "network": (network, 0.03, 0.2),
    "diffuse": (diffuse, 0.2, 0.3),
    "rules": (rules, 0.05, 0.2),
    "families": (families, 0.05, 0.2),
}


def wide(
    name: str, rows: int, columns: int = 2381, seed: int = 0
) -> tuple[Rows, NDArray[np.int64]]:
    """Rows with one of the `SIGNALS` in shuffled columns, and labels of two equal classes."""
    signal, density, noise = SIGNALS[name]
    rng, dense_count = np.random.default_rng(seed), columns // 4
    rates = density * rng.uniform(0.2, 1.8, size=columns - dense_count).astype(np.float32)
    table = np.zeros((rows, columns), np.float32)
    for block in np.array_split(table, rows // 5000 + 1):
        block[:, :dense_count] = rng.standard_normal((len(block), dense_count), np.float32)
        present = rng.random((len(block), len(rates)), np.float32) < rates
        block[:, dense_count:][present] = rng.geometric(0.5, size=present.sum())
    score = signal(table[:, :dense_count], table[:, dense_count:], rng)
    score += noise * score.std() * rng.normal(size=rows)
    order = rng.permutation(columns)
    for block in np.array_split(table, rows // 5000 + 1):
        block[:] = block[:, order]
    return table, (score > np.median(score)).astype(np.int64)
