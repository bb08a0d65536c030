import numpy as np
import pytest
from hard_images import noise

import divnorm as dn


@pytest.mark.parametrize("orientations", [1, 2, 3, 8])
def test_periodic_levels_are_those_of_pyrtools_over_four_to_the_level(orientations):
    from pyrtools.pyramids import SteerablePyramidFreq

    image = noise((64, 96), float)
    theirs = SteerablePyramidFreq(image, height=3, order=orientations - 1).pyr_coeffs
    pyramid = dn.SteerablePyramid(orientations=orientations, levels=3, edges="periodic")
    ours = pyramid.decompose(image)
    # pyrtools reads its filters from tables, which limits the agreement.
    for level, band in np.ndindex(3, orientations):
        np.testing.assert_allclose(
            ours.bands[level][band], theirs[level, band] / 4**level, atol=5e-6
        )
    np.testing.assert_allclose(ours.highpass, theirs["residual_highpass"], atol=5e-6)
    np.testing.assert_allclose(ours.lowpass, theirs["residual_lowpass"] / 4**3, atol=5e-6)


@pytest.mark.parametrize("orientations", [1, 4, 5])
def test_mirror_edges_are_periodic_edges_on_the_mirrored_image(orientations):
    image = noise((21, 30), float)
    mirrored = np.pad(image, ((0, 21), (0, 30)), "symmetric")
    periodic = dn.SteerablePyramid(orientations=orientations, edges="periodic").decompose(mirrored)
    ours = dn.SteerablePyramid(orientations=orientations).decompose(image)
    np.testing.assert_allclose(ours.bands[0], periodic.bands[0][:, :21, :30], atol=1e-13)


@pytest.mark.parametrize("edges", ["mirror", "periodic"])
def test_every_small_size_reconstructs(edges):
    pyramid = dn.SteerablePyramid(edges=edges)
    for height in range(1, 36):
        image = noise((height, 50 - height), float)
        np.testing.assert_allclose(pyramid.reconstruct(pyramid.decompose(image)), image, atol=1e-13)


@pytest.mark.parametrize("orientations", [*range(1, 17), 64])
def test_every_number_of_orientations_and_levels_reconstructs(orientations):
    image = noise((2, 37, 66), np.float32)
    for levels in 1, 2, 9:
        pyramid = dn.SteerablePyramid(orientations=orientations, levels=levels)
        subbands = pyramid.decompose(image)
        assert len(subbands.bands) == min(levels, 3)
        np.testing.assert_allclose(pyramid.reconstruct(subbands), image, atol=1e-5)


def test_a_ramp_does_not_leak_from_one_edge_to_the_other():
    ramp = np.tile(np.linspace(0, 1, 256), (32, 1))
    mirror, periodic = (
        dn.SteerablePyramid(edges=e).decompose(ramp) for e in ("mirror", "periodic")
    )
    assert abs(mirror.bands[0]).max() < 1e-3
    assert abs(periodic.bands[0]).max() > 0.1


@pytest.mark.parametrize("kind", [dn.SteerablePyramid, dn.WaveletPyramid])
def test_top_parents_are_the_next_level(kind):
    image = noise((70, 99), float)
    short = kind(levels=2)
    expected = kind(levels=3).decompose(image).bands[2]
    np.testing.assert_allclose(short.top_parents(short.decompose(image)), expected, atol=1e-13)


@pytest.mark.parametrize(
    "options", [{"orientations": 0}, {"orientations": 65}, {"levels": 0}, {"edges": "zero"}]
)
def test_bad_options_are_named(options):
    with pytest.raises(dn.DivnormError, match=next(iter(options))):
        dn.SteerablePyramid(**options)


def test_bands_of_the_wrong_shape_are_refused():
    pyramid = dn.SteerablePyramid()
    subbands = pyramid.decompose(noise((32, 32)))
    subbands.bands[1] = subbands.bands[1][:, :-1]
    with pytest.raises(dn.DivnormError, match="shapes"):
        pyramid.reconstruct(subbands)


def test_too_many_samples_are_refused_before_any_work():
    with pytest.raises(dn.DivnormError, match="limit"):
        dn.SteerablePyramid().decompose(np.broadcast_to(np.uint8(0), (10**6, 10**6)))
