import numpy as np
import pytest
from scipy.sparse import eye_array, random_array

from divnorm.backends.edges import Edges
from divnorm.backends.numpy.banded import solver
from divnorm.backends.numpy.pooling import correlate, pool
from divnorm.backends.stencil import Stencil

SAME = (0, 1), (1, 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("reach", [0, 1, 2, 3, 7])
def test_sums_are_right_at_the_ends_of_vectors_and_strips(dtype, periodic, reach):
    random, side = np.random.default_rng(reach), 2 * reach + 1
    for width in 1, 31, 62, 63, 64, 65, 190, 511, 512, 515:
        height = random.integers(1, 36)
        used = random.random((2, 2, side, side)) < 0.6
        weights = (used * random.normal(size=used.shape)).astype(dtype)
        bands, upstream = random.normal(size=(2, 2, height, width)).astype(dtype)
        rim = (0, 0), (reach, reach), (reach, reach)
        padded = np.pad(bands, rim, "wrap" if periodic else "symmetric")
        windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side), (1, 2))
        stencil = Stencil(weights, used, Edges(periodic, SAME, SAME))

        sums = np.einsum("kjvu,jyxvu->kyx", weights, windows)
        np.testing.assert_allclose(pool(stencil, bands), sums, atol=1e-3)
        gradient = used * np.einsum("kyx,jyxvu->kjvu", upstream, windows)
        np.testing.assert_allclose(correlate(stencil, upstream, bands), gradient, atol=1e-2)


@pytest.mark.parametrize("size", [2, 9, 200])
def test_the_sparse_solver_undoes_its_matrix(size):
    random = np.random.default_rng(size)
    dominant = random_array((size, size), density=0.1, rng=random) + size * eye_array(size)
    matrix = dominant.tocsr()[random.permutation(size)]
    expected = random.normal(size=(size, 700))
    np.testing.assert_allclose(solver(matrix)(matrix @ expected), expected, atol=1e-12)
