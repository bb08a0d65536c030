import numpy as np
import pytest
from hard_images import noise

import divnorm as dn


@pytest.mark.parametrize(
    ("edges", "their_edges"), [("mirror", "reflect1"), ("periodic", "circular")]
)
def test_levels_are_those_of_pyrtools_over_powers_of_two(edges, their_edges):
    from pyrtools.pyramids import WaveletPyramid

    image = noise((64, 96), float)
    theirs = WaveletPyramid(image, 2, "qmf9", their_edges).pyr_coeffs
    ours = dn.WaveletPyramid(levels=2, edges=edges).decompose(image)
    for level, band in np.ndindex(2, 3):
        expected = theirs[level, band] / 2 ** (level + 1)
        np.testing.assert_allclose(ours.bands[level][band], expected, atol=1e-12)
    np.testing.assert_allclose(ours.lowpass, theirs["residual_lowpass"] / 4, atol=1e-12)


@pytest.mark.parametrize("edges", ["mirror", "periodic"])
@pytest.mark.parametrize("name", ["qmf9", "cdf97"])
def test_every_small_size_reconstructs(name, edges):
    pyramid = dn.WaveletPyramid(filter=name, edges=edges)
    for height in range(1, 36):
        image = noise((2, height, 50 - height), float)
        np.testing.assert_allclose(pyramid.reconstruct(pyramid.decompose(image)), image, atol=1e-13)


def test_the_9_7_pair_sends_a_cubic_to_the_low_pass_band():
    cubic = np.tile(np.linspace(-1, 1, 64) ** 3, (16, 1))
    details = dn.WaveletPyramid(filter="cdf97").decompose(cubic).bands[0]
    assert abs(details[..., 3:-3]).max() < 1e-10
