"""The light pyramid and the integration against dense versions."""

import numpy as np
import pytest

from divnorm.contrast import pyramid
from divnorm.contrast.integrate import integrate

SHAPES = [(1, 1), (1, 7), (2, 2), (5, 1), (9, 12), (24, 31)]


def random_plane(shape, seed=0):
    return np.random.default_rng(seed).uniform(0.1, 1, shape).astype(np.float32)


def halving(size):
    matrix = np.zeros(((size + 1) // 2, size))
    for row in range(len(matrix)):
        np.add.at(matrix[row], np.clip(2 * row + np.arange(-1, 3), 0, size - 1), [1, 3, 3, 1])
    return matrix / 8


def doubling(size):
    coarse = np.arange((size + 1) // 2)
    places = np.arange(size) / 2 - 0.25
    return np.transpose([np.interp(places, coarse, unit) for unit in np.eye(len(coarse))])


@pytest.mark.parametrize("shape", SHAPES)
def test_shrink_and_grow(shape):
    plane = random_plane(shape)
    coarse = pyramid.shrink(plane)
    np.testing.assert_allclose(coarse, halving(shape[0]) @ plane @ halving(shape[1]).T, atol=1e-6)
    expected = doubling(shape[0]) @ coarse @ doubling(shape[1]).T
    np.testing.assert_allclose(pyramid.grow(coarse, shape), expected, atol=1e-6)


@pytest.mark.parametrize("shape", [*SHAPES, (301, 1500)])
def test_shrunk_energy(shape):
    plane = random_plane(shape)
    bands = pyramid.slopes(plane)
    expected = pyramid.shrink(pyramid.product(bands, bands))
    np.testing.assert_allclose(pyramid.shrink(plane, energy=True), expected, atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_integrate_solves_its_least_squares(shape):
    across, down, anchor, mass, *stiffness = (random_plane(shape, seed) for seed in range(6))
    wanted, mass = (20 * across, -20 * down), mass / 100
    stiffness[0][:, -1] = stiffness[1][-1] = 0
    units = np.eye(mass.size).reshape(-1, *shape)
    matrix = np.array([np.ravel([*pyramid.slopes(unit), unit]) for unit in units]).T
    weights = np.sqrt(np.ravel([*stiffness, mass]))
    exact = np.linalg.lstsq(weights[:, None] * matrix, weights * np.ravel([*wanted, anchor]))[0]
    np.testing.assert_allclose(integrate(wanted, stiffness, anchor, mass).ravel(), exact, atol=0.3)
