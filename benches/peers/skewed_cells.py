"""The cells of made-up sparse tensors."""

import numpy as np
from numpy.typing import NDArray


def random_cells(shape: tuple[int, ...], cells: int, skewed: bool) -> NDArray[np.uint32]:
    """Distinct cells in random order. Skewed indices follow Zipf's law, under shuffled names."""
    rng = np.random.default_rng(0)

    def draw(size: int) -> NDArray[np.int64]:
        shares = rng.random(3 * cells)
        indices = (size + 1) ** shares - 1 if skewed else size * shares
        return rng.permutation(size)[indices.astype(int)]

    drawn = np.ravel_multi_index([draw(size) for size in shape], shape)
    first_seen = np.sort(np.unique(drawn, return_index=True)[1])
    return np.array(np.unravel_index(drawn[first_seen[:cells]], shape), dtype=np.uint32)
