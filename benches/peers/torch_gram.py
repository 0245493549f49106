"""The fully entangled ZZ map's Gram matrix (two repetitions) in PyTorch, in double precision.

This is what a competent user would write: batched states, then one matrix product. When the
states do not fit, rows are tiled and some tiles are simulated again.
"""

import math

import numpy as np
import numpy.typing as npt
import torch

GROUP = 5  # qubits whose Hadamard gates are applied by one matrix product
BATCH = 1 << 26  # amplitudes simulated at once


def spins(qubits: int, device: torch.device) -> torch.Tensor:
    """The eigenvalue of each qubit's Z (rows) on each basis state (columns)."""
    index = torch.arange(1 << qubits, device=device)
    return torch.stack([1.0 - 2.0 * (index >> k & 1).double() for k in range(qubits)])


def hadamards(states: torch.Tensor, qubits: int) -> torch.Tensor:
    """Apply an unnormalised H to every qubit, as real products over groups of qubits."""
    real = torch.view_as_real(states)
    gate = real.new_tensor([[1.0, 1.0], [1.0, -1.0]])
    for low in range(0, qubits, GROUP):
        matrix = gate
        for _ in range(min(GROUP, qubits - low) - 1):
            matrix = torch.kron(matrix, gate)
        if low == 0:
            matrix = torch.kron(matrix, torch.eye(2, dtype=real.dtype, device=real.device))
            real = real.reshape(-1, len(matrix)) @ matrix
        else:
            real = matrix @ real.reshape(-1, len(matrix), 2 << low)
    return torch.view_as_complex(real.reshape(len(states), -1, 2))


def simulate(x: torch.Tensor, z: torch.Tensor) -> torch.Tensor:
    """The states D H D H |0> of the scaled rows `x`, up to a global phase."""
    qubits, width = z.shape
    states = torch.empty((len(x), width), dtype=torch.complex128, device=x.device)
    step = max(1, BATCH // width)
    for batch, out in zip(torch.split(x, step), torch.split(states, step), strict=True):
        # The sum of u_j u_k z_j z_k over pairs is half the square of a sum, less a constant.
        angles = torch.addmm(((math.pi - batch) @ z).square_(), batch, z, beta=-0.5, alpha=-1.0)
        diagonal = torch.polar(angles.new_tensor(width**-0.5), angles)
        torch.mul(hadamards(diagonal, qubits), diagonal, out=out)
    return states


def gram(rows: npt.NDArray[np.float64], device: str, budget: int) -> npt.NDArray[np.float64]:
    """The fidelities of all pairs, on the host, with at most `budget` bytes of stored states."""
    count, qubits = rows.shape
    fitting = budget // (16 << qubits)
    tile = count if count <= fitting else fitting // 2
    x = torch.from_numpy(rows).to(device)
    z = spins(qubits, x.device)
    kernel = torch.empty((count, count), dtype=torch.float64, device=x.device)
    for top in range(0, count, tile):
        bras = simulate(x[top : top + tile], z)
        for left in range(top, count, tile):
            kets = bras if left == top else simulate(x[left : left + tile], z)
            block = (bras @ kets.mH).abs().square_()
            kernel[top : top + tile, left : left + tile] = block
            if left != top:
                kernel[left : left + tile, top : top + tile] = block.T
            del kets
        del bras
    return kernel.cpu().numpy()
