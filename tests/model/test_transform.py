import logging
from dataclasses import replace

import numpy as np
import pytest
from hard_images import AWKWARD, camera, grating, noise

import divnorm as dn
from divnorm.samples import photograph
from divnorm.scores import psnr, ssim

TOLERANCES = {2: 1e-3, 4: 2e-4, 8: 1e-8}


def assert_same_image(result, image):
    assert (result.shape, result.dtype) == (image.shape, image.dtype)
    if image.dtype.kind == "f":
        np.testing.assert_allclose(result, image, rtol=0, atol=TOLERANCES[image.itemsize])
    else:
        np.testing.assert_array_equal(result, image)


@pytest.mark.parametrize("name", AWKWARD)
def test_round_trip(name):
    image = AWKWARD[name]
    before = image.copy()
    coefficients = dn.transform(image)
    assert all(np.isfinite(level).all() for level in coefficients.bands)
    assert_same_image(dn.inverse(coefficients), before)
    assert_same_image(dn.inverse(coefficients, near=image), before)
    np.testing.assert_array_equal(image, before)


def test_round_trip_of_a_long_strip():
    # Rewrapping makes nearly periodic stripes beside strong edges, where a solver may stop early.
    image = np.resize(photograph("coffee")[..., 1], (64, 20000))
    assert_same_image(dn.inverse(dn.transform(image)), image)


@pytest.mark.parametrize("seed", range(12))
def test_round_trip_under_random_shapes_and_pyramids(seed):
    random = np.random.default_rng(seed)
    edges = random.choice(["mirror", "periodic"]).item()
    count = int(random.integers(2, 11))
    pyramid = (
        dn.SteerablePyramid(orientations=count, levels=int(random.integers(1, 7)), edges=edges)
        if seed % 3
        else dn.WaveletPyramid(edges=edges)
    )
    model = dn.Model(a=0, b=0.05, c=1 / 51, pyramid=pyramid)
    image = camera(*random.integers(8, 290, 2)).astype(np.uint16) * 257
    assert_same_image(dn.inverse(dn.transform(image, model=model)), image)


def test_channels_may_come_first():
    image = photograph("coffee")[:40, :56]
    first = dn.transform(np.moveaxis(image, -1, 0), channel_axis=0)
    np.testing.assert_array_equal(first.bands[0][2][1], dn.transform(image[..., 1]).bands[0][2])
    assert_same_image(dn.inverse(first), np.moveaxis(image, -1, 0))


def test_one_picture_in_any_type_has_the_same_coefficients():
    image = camera()
    expected = dn.transform(image / 255).bands[0]
    for twin, options in [
        (image, {}),
        (image.astype(int), {}),
        (image.astype(np.uint16) * 257, {}),
        (image.astype(np.float32), {"data_range": 255}),
        (image.astype(np.int16) * 4 - 500, {"data_range": (-500, 520)}),
    ]:
        np.testing.assert_allclose(dn.transform(twin, **options).bands[0], expected, atol=2e-3)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (camera().astype(float), "data_range"),
        (np.where(np.arange(64).reshape(8, 8) == 19, np.nan, 0), r"1, the first at index \(2, 3\)"),
        (np.full((8, 8), np.inf), "64"),
        (np.zeros((3, 16, 16)), "channel_axis"),
        (np.zeros((0, 5)), "shape"),
        (np.zeros(9), "shape"),
        (np.zeros((8, 8), complex), "complex"),
    ],
)
def test_bad_images_are_explained(image, message):
    with pytest.raises(dn.DivnormError, match=message):
        dn.transform(image)


def test_r_is_close_to_a_unit_gaussian():
    bands = [band for level in dn.transform(photograph("chelsea")).bands[:3] for band in level]
    assert 0.6 < np.median([band.var() for band in bands]) < 1.3
    assert 2.3 < np.median([(band**4).mean() / band.var() ** 2 for band in bands]) < 3.7


def test_noise_in_r_hides_better_than_noise_in_pixels():
    image = camera(192, 256).astype(np.float32) / 255
    random = np.random.default_rng(0)
    noisy = dn.transform(image).map(lambda r: r + random.normal(size=r.shape))
    errors = dn.inverse(noisy, near=image) - image, random.normal(size=image.shape)
    in_r, in_pixels = (255 * (image + error / error.std() * 10**-1.25) for error in errors)
    assert psnr(in_r, 255 * image) == pytest.approx(25, abs=0.1)
    assert 1 - ssim(in_r, 255 * image) < 0.4 * (1 - ssim(in_pixels, 255 * image))


@pytest.mark.parametrize("gain", [1.1, 1.5, 100, 1e12])
def test_enlarged_coefficients_have_only_an_anchored_inverse(gain):
    image = camera().astype(np.float32) / 255
    edited = dn.transform(image).map(lambda r: gain * r)
    with pytest.raises(dn.NoInverseError, match="near="):
        dn.inverse(edited)
    result = dn.inverse(edited, near=image)
    assert np.isfinite(result).all()
    assert result.std(dtype=float) > image.std()


def test_coupling_runs_from_keeping_sigma_to_the_exact_inverse():
    image = camera(48, 48) / 255
    edited, moments = dn.transform(image).map(lambda r: 0.9 * r), dn.moments(image)
    exact = dn.inverse(edited)
    gaps = [
        abs(dn.inverse(edited, near=moments, coupling=c) - exact).max() for c in (0, 0.7, 0.995)
    ]
    assert gaps[0] > gaps[1] > 10 * gaps[2]

    no_mean = replace(dn.Model.default(), a=0)
    subbands = no_mean.pyramid.decompose(image)
    scaled = no_mean.pyramid.reconstruct(replace(subbands, bands=[x / 2 for x in subbands.bands]))
    halved = dn.transform(image, model=no_mean).map(lambda r: r / 2)
    np.testing.assert_allclose(dn.inverse(halved, near=image, coupling=0), scaled, atol=1e-12)


@pytest.mark.parametrize("near", [None, camera()])
def test_nan_in_the_coefficients_is_reported(near):
    coefficients = dn.transform(camera())
    coefficients.bands[1][3, 4, 5] = np.nan
    with pytest.raises(dn.DivnormError, match=r"NaN.*\(3, 4, 5\)"):
        dn.inverse(coefficients, near=near)


def test_near_must_match():
    with pytest.raises(dn.DivnormError, match="near must have the shape"):
        dn.inverse(dn.transform(camera()), near=camera(64, 64))


def test_map_copies_even_if_the_function_works_in_place():
    coefficients = dn.transform(camera())
    before = coefficients.bands[0].copy()
    edited = coefficients.map(lambda r: np.multiply(r, 0, out=r))
    edited.lowpass[...] = 0
    assert not edited.bands[0].any()
    assert coefficients.lowpass.any()
    np.testing.assert_array_equal(coefficients.bands[0], before)


def most_passes(image, caplog):
    caplog.clear()
    with caplog.at_level(logging.DEBUG, "divnorm.inverse"):
        assert_same_image(dn.inverse(dn.transform(image)), image)
    return max(record.args[1] for record in caplog.records)


def test_the_passes_do_not_grow_with_the_image(caplog):
    small, large = (most_passes(noise((size, size)), caplog) for size in (128, 512))
    assert large < 1.2 * small


def test_the_coarse_correction_bounds_the_passes_on_a_grating(caplog):
    assert most_passes(grating(8, size=192).astype(np.float32), caplog) < 500


def test_reprs_summarize():
    assert "level 1  8 bands of 48×64, variance" in repr(dn.transform(camera()))
    assert "51, 9 of them in the parent level" in repr(dn.Model.default())


def test_a_mean_that_predicts_perfectly_has_no_inverse():
    above_and_below = dn.Neighbourhood([(0, 0, -1, 0), (0, 0, 1, 0)])
    model = dn.Model(a=0.5, b=1, c=0.1, neighbourhood=above_and_below)
    with pytest.raises(dn.NoInverseError, match="constrained fit"):
        dn.inverse(dn.transform(camera(16, 16), model=model))
