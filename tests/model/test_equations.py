"""The fast code against the dense, literal equations."""

from dataclasses import replace

import numpy as np
import pytest
from hard_images import camera
from oracle import Oracle

import divnorm as dn
from divnorm.model.objective import cost
from divnorm.model.wiring import wirings

PLUS = [(0, 0, 0, 1), (0, 0, 0, -1), (0, 0, 7, 0), (0, 0, -7, 0), (1, 1, 0, 0), (1, -1, 0, 0)]
CASES = {
    "paper": (dn.SteerablePyramid(), dn.Neighbourhood.squares(), (9, 13)),
    "two levels": (dn.SteerablePyramid(orientations=3), dn.Neighbourhood.squares(), (17, 18)),
    "two bands": (dn.SteerablePyramid(orientations=2), dn.Neighbourhood.squares(), (16, 35)),
    "periodic": (
        dn.SteerablePyramid(orientations=4, edges="periodic"),
        dn.Neighbourhood.squares(),
        (16, 17),
    ),
    "far": (dn.SteerablePyramid(orientations=4), dn.Neighbourhood(PLUS), (16, 16)),
    "parent only": (
        dn.SteerablePyramid(orientations=2),
        dn.Neighbourhood.squares(own=0, adjacent=0, parent=1),
        (16, 16),
    ),
    "wavelet": (dn.WaveletPyramid(), dn.Neighbourhood.squares(), (33, 38)),
    "wavelet 3x3": (
        dn.WaveletPyramid(),
        dn.Neighbourhood.squares(own=3, adjacent=0, parent=0),
        (32, 32),
    ),
}


@pytest.fixture(params=CASES, scope="module")
def case(request):
    pyramid, neighbourhood, shape = CASES[request.param]
    mean, variance = wirings(pyramid, neighbourhood)
    random = np.random.default_rng(1)
    a, c = mean.tied(random.normal(size=mean.shape)), variance.tied(random.random(mean.shape))
    model = dn.Model(
        a=0.6 * a / abs(a).sum(1).max(),
        b=0.3,
        c=c / c.sum(1).max(),
        pyramid=pyramid,
        neighbourhood=neighbourhood,
    )
    image = camera(*shape).astype(float) + 8 * random.normal(size=shape)
    subbands = pyramid.decompose(image)
    return model, image, subbands, Oracle(model, subbands)


def flat(levels):
    return np.concatenate([level.ravel() for level in levels])


def test_forward(case):
    model, image, _, oracle = case
    coefficients = dn.transform(image, model=model, data_range=255)
    np.testing.assert_allclose(flat(coefficients.bands), oracle.forward(), rtol=0, atol=1e-10)


def test_moments(case):
    model, image, _, oracle = case
    moments = dn.moments(image, model=model, data_range=255)
    y, variance = oracle.moments(model.a, model.b, model.c)
    np.testing.assert_allclose(flat(moments.x) - flat(moments.mean), y, rtol=0, atol=1e-10)
    np.testing.assert_allclose(flat(moments.sigma) ** 2, variance, rtol=1e-10)


def test_inverse_of_coefficients_that_no_image_produced(case):
    model, image, subbands, oracle = case
    random = np.random.default_rng(2)
    edited = dn.transform(image, model=model, data_range=255).map(
        lambda r: r * random.uniform(-1, 1, r.shape) * (random.random(r.shape) > 0.1)
    )
    expected = model.pyramid.reconstruct(
        replace(subbands, bands=oracle.inverse(flat(edited.bands)))
    )
    np.testing.assert_allclose(dn.inverse(edited) / 255, expected / 255, rtol=0, atol=1e-10)


def test_fit_gradient(case):
    model, _, subbands, oracle = case
    ours = cost(model, subbands)
    assert ours.value == pytest.approx(oracle.cost(model.a, model.b, model.c), rel=1e-12)
    mean, variance = wirings(model.pyramid, model.neighbourhood)
    random = np.random.default_rng(3)
    directions = {
        "a": mean.tied(random.normal(size=mean.shape)),
        "b": 1.0,
        "c": variance.tied(random.normal(size=mean.shape)),
    }
    for name, direction in directions.items():
        # A step along the imaginary axis differentiates with no cancellation.
        point = {"a": model.a, "b": model.b, "c": model.c}
        point[name] = point[name] + 1e-30j * direction
        slope = oracle.cost(**point).imag / 1e-30
        assert np.sum(getattr(ours, name) * direction) == pytest.approx(slope, rel=1e-10)


def test_the_matrices_are_symmetric_within_a_level(case):
    model, _, _, oracle = case
    finest = slice(oracle.starts[1])
    for matrix in oracle.matrices(model.a, model.c):
        np.testing.assert_allclose(matrix[finest, finest], matrix[finest, finest].T, atol=1e-15)
