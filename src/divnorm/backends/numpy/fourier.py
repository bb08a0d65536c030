"""A direct solver for (I − W) v = rhs, however near singular: one small matrix per frequency."""

import numpy as np
import scipy.fft

from divnorm.backends.numpy.window import Floats
from divnorm.backends.stencil import Stencil
from divnorm.errors import NoInverseError


def solve_by_fourier(stencil: Stencil, rhs: Floats) -> Floats:
    weights, edges = np.array(stencil.weights.tolist()), stencil.edges
    height, width = rhs.shape[-2:]
    if not edges.periodic:
        for axis, mirror in (-2, edges.mirrors[1, 0]), (-1, edges.mirrors[0, 1]):
            beyond = (np.flip(rhs[mirror[:, 0]], axis).T * mirror[:, 1].astype(rhs.dtype)).T
            rhs = np.concatenate([rhs, beyond], axis)
    spectrum = scipy.fft.rfft2(rhs.reshape(len(rhs), -1, *rhs.shape[-2:]))
    reach = 2 * np.pi * (np.arange(weights.shape[-1]) - weights.shape[-1] // 2)
    across = np.exp(1j * np.outer(scipy.fft.rfftfreq(rhs.shape[-1]), reach))
    for row, frequency in enumerate(scipy.fft.fftfreq(rhs.shape[-2])):
        down = np.exp(1j * frequency * reach)
        # Real, because mirror symmetry makes the weights even.
        response = np.einsum("kjx,fx->fkj", down @ weights, across).real
        lines = spectrum[:, :, row].transpose(2, 0, 1)
        try:
            lines[...] = np.linalg.solve(np.eye(len(weights)) - response, lines)
        except np.linalg.LinAlgError:
            raise NoInverseError(
                "this model's mean predicts some patterns perfectly, so r keeps nothing of them;"
                " use a constrained fit"
            ) from None
    solution = scipy.fft.irfft2(spectrum, rhs.shape[-2:]).reshape(rhs.shape)
    return np.ascontiguousarray(solution[..., :height, :width])
