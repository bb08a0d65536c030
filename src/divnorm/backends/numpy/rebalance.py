"""A coarse correction for the errors that sweeps hardly touch.

In a large patch of grating the relative error of z is smooth, and it obeys a diffusion equation
with a faint leak. Solving that on a coarse grid removes it at once, whatever the patch's size.
"""

import numpy as np
import scipy.sparse
from scipy.ndimage import zoom
from scipy.sparse.linalg import splu

from divnorm.backends.numpy.pooling import halve, pool
from divnorm.backends.numpy.window import Floats
from divnorm.backends.stencil import System

_CELL = 8


def rebalanced(system: System, z: Floats) -> Floats:
    """Return a better solution of z = gain · (base + W z), for one image."""
    stencil, weights, gain = system.stencil, system.stencil.weights, system.gain

    def excess(values: Floats) -> Floats:
        """The system in its symmetric form: (1/gain − W) values."""
        own = np.divide(values, gain, out=np.zeros_like(values), where=gain != 0)
        return np.asarray(own - pool(stencil, values))

    inherited = pool(stencil, 0 * z, base=system.base)
    balance = excess(z)
    residual = inherited - balance
    reach = (np.arange(weights.shape[-1]) - weights.shape[-1] // 2) ** 2
    spread = (weights * np.add.outer(reach, reach) / (4 * _CELL**2)).astype(z.dtype)
    conductance = _cells(z * pool(stencil._replace(weights=spread), z)).clip(min=1e-300)
    leak = np.maximum(_cells(z * balance), 1e-3 * _cells(abs(z) * inherited)).clip(min=1e-300)

    matrix = scipy.sparse.diags_array(leak.ravel())
    cells = np.arange(leak.size).reshape(leak.shape)
    identity = scipy.sparse.eye_array(leak.size, format="csr")
    for one, other in (cells[1:], cells[:-1]), (cells[:, 1:], cells[:, :-1]):
        difference = identity[one.ravel()] - identity[other.ravel()]
        series = 2 / (abs(difference) @ (1 / conductance.ravel()))
        matrix = matrix + difference.T @ scipy.sparse.diags_array(series) @ difference
    error = _solve(matrix, _cells(z * residual).ravel()).reshape(leak.shape)
    smooth = zoom(error, _CELL, order=1, mode="nearest", grid_mode=True)
    direction = z * smooth[: z.shape[1], : z.shape[2]].astype(z.dtype)

    # The coarse equation is only approximate; the best step along its answer can do no harm.
    curvature = (direction * excess(direction)).sum(dtype=float)
    if not curvature > 0:
        return z
    return np.asarray(z + float((direction * residual).sum(dtype=float) / curvature) * direction)


def _solve(matrix: scipy.sparse.sparray, rhs: Floats) -> Floats:
    # Scaled to a unit diagonal and nudged, so that cells with no energy leave it regular.
    scale = matrix.diagonal() ** -0.5
    scaling = scipy.sparse.diags_array(scale)
    regular = scaling @ matrix @ scaling + 1e-12 * scipy.sparse.eye_array(len(rhs))
    return np.asarray(scale * splu(regular.tocsc()).solve(scale * rhs))


def _cells(values: Floats) -> Floats:
    total = values.sum(0, dtype=float, keepdims=True)
    for _ in range(_CELL.bit_length() - 1):
        total = halve(total)
    return np.asarray(total[0])
