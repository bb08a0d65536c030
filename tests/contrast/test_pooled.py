"""What the default method does to edges, ramps, noise and copies of other sizes."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import divnorm as dn
from divnorm import samples


def enhance(image, **options):
    return dn.enhance(image, data_range=255, **options)


@pytest.mark.parametrize("scale", [1, 4])
@pytest.mark.parametrize("gamma", [0.6, 0.4])
def test_weak_steps_grow_and_strong_ones_stay_without_halos(scale, gamma):
    levels, width = np.array([200.0, 70, 100, 106, 96]), 90 * scale
    chart = np.tile(gaussian_filter(levels.repeat(width), 0.8), (200 * scale, 1))
    row = enhance(chart, gamma=gamma)[100 * scale]
    gains = []
    for index, step in enumerate(np.diff(levels), 1):
        slope = np.diff(row[index * width - 20 * scale : index * width + 20 * scale]) / step
        gains.append(slope.sum())
        assert -slope[slope < 0].sum() < 0.05 * slope[slope > 0].sum()
    assert 0.9 < gains[0] < 1.05
    assert min(gains[2:]) > 1.8


@pytest.mark.parametrize("size", [64, 256, 1000])
@pytest.mark.parametrize("ends", [(0, 255), (50, 200), (120, 135)])
@pytest.mark.parametrize("dtype", [float, np.uint8])
def test_a_ramp_gets_no_response(size, ends, dtype):
    ramp = np.tile(np.linspace(*ends, size), (size // 2, 1)).astype(dtype)
    change = enhance(ramp) - ramp.astype(float)
    assert abs(change).max() <= 2
    assert abs(np.diff(change)).max() <= 1


@pytest.mark.parametrize(("size", "clump"), [(128, 0), (600, 0), (400, 0.7), (600, 1.2), (1000, 1)])
@pytest.mark.parametrize("spread", [0.5, 1, 2, 5, 8])
def test_noise_in_a_sky_grows_little(size, clump, spread):
    rng = np.random.default_rng(0)
    grain = gaussian_filter(rng.normal(size=(size, size)), clump)
    image = np.linspace(140, 190, size)[:, None] + spread * grain / grain.std()
    image[-size // 4 :] = rng.integers(30, 120, (size // 4, size))
    image = image.round().astype(np.uint8)

    def noise(picture):
        sky = picture[: size // 2].astype(float)
        return (sky - gaussian_filter(sky, 6))[12:].std()

    assert noise(dn.enhance(image)) < 1.5 * noise(image)


def test_a_half_size_copy_gets_the_same_look():
    def half(image):
        return (image[::2, ::2] + image[1::2, ::2] + image[::2, 1::2] + image[1::2, 1::2]) / 4

    photo = samples.photograph()[:256, :384] * 1.0
    effect = half(enhance(photo)) - half(photo)
    assert (enhance(half(photo)) - half(photo) - effect).std() < 0.25 * effect.std()


def test_low_contrast_in_a_photograph_grows_more_than_high():
    def contrast(image):
        detail = gaussian_filter(image, 1) - gaussian_filter(image, 3)
        return np.sqrt(gaussian_filter(detail * detail, 5))

    photo = samples.photograph()[..., 1] * 1.0
    before = contrast(photo)
    gain = contrast(enhance(photo)) / before
    assert np.median(gain[before < np.median(before)]) > 1.5
    assert np.median(gain[before > np.quantile(before, 0.95)]) < 1.1


def test_fine_texture_is_spared_by_default_but_reached_by_a_strong_setting():
    texture = 128 + 10 * gaussian_filter(np.random.default_rng(0).normal(size=(200, 200)), 0.7)
    assert enhance(texture).std() < 1.5 * texture.std()
    assert enhance(texture, gamma=0.2).std() > 2 * texture.std()
