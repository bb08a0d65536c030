import numpy as np
import pytest
from hard_images import AWKWARD, camera, noise
from scipy.ndimage import gaussian_filter

import divnorm as dn
from divnorm.samples import photograph

COLOUR = photograph("coffee")[100:196, 200:328] / 255
GRAY = COLOUR.mean(-1)
DAMAGE = {
    "noise": lambda image, n: image + 0.01 * n * (noise(image.shape, float) - 0.5),
    "blur": lambda image, n: gaussian_filter(image, 0.2 + 0.2 * n, axes=(0, 1)),
    "banding": lambda image, n: np.round(image * 128 / n) * n / 128,
    "brightness": lambda image, n: image + 0.01 * n,
    "contrast": lambda image, n: image + 0.02 * n * (image.mean() - image),
    "finest stripes": lambda image, n: (image.T + 0.004 * n * (-1) ** np.arange(len(image))).T,
}


@pytest.mark.parametrize("image", [GRAY, COLOUR], ids=["gray", "colour"])
@pytest.mark.parametrize("kind", DAMAGE)
def test_it_rises_with_damage(kind, image):
    distances = [dn.distance(image, DAMAGE[kind](image, amount)) for amount in (1, 2, 4, 8, 16)]
    assert distances[0] > 1e-3
    assert np.diff(distances).min() > 0


def test_it_sees_a_tint_that_keeps_the_brightness():
    tint = np.array([0.587, -0.299, 0])
    assert (
        0.1 < dn.distance(COLOUR, COLOUR + 0.02 * tint) < dn.distance(COLOUR, COLOUR + 0.1 * tint)
    )


@pytest.mark.parametrize("name", AWKWARD)
def test_zero_symmetry_and_the_map(name):
    image = AWKWARD[name]
    other = image[::-1, ::-1]
    assert dn.distance(image, image) == 0
    distance, where = dn.distance(image, other), dn.distance_map(image, other)
    assert distance == dn.distance(other, image)
    assert where.shape == image.shape[:2]
    assert np.sqrt((where**2).mean()) == pytest.approx(distance, rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_triangle_inequality(seed):
    a, b, c = (GRAY + 0.1 * n * noise(GRAY.shape, float, seed + 10 * n) for n in range(3))
    assert dn.distance(a, c) <= dn.distance(a, b) + dn.distance(b, c)


def test_texture_masks_noise():
    image = np.full((64, 128), 0.5)
    image[:, 64:] = noise((64, 64), float, seed=1)
    where = dn.distance_map(image, image + 0.05 * (noise(image.shape, float) - 0.5))
    assert where[:, :48].mean() > 2 * where[:, 80:].mean()


def test_the_form_of_a_picture_does_not_matter():
    a, b = camera(), camera() // 16 * 16
    expected = dn.distance(a, b)
    assert dn.distance(a / 255, b.astype(np.uint16) * 257) == pytest.approx(expected, rel=1e-4)
    assert dn.distance(np.dstack([a] * 3), np.dstack([b] * 3)) == pytest.approx(expected, rel=1e-4)
    assert dn.distance((a.astype(int) - 128).astype(np.int8), b) == pytest.approx(
        expected, rel=1e-4
    )


def test_hidden_pixels_do_not_count():
    a, b = noise((32, 32, 4)), noise((32, 32, 4), seed=1)
    a[..., 3] = b[..., 3] = 0
    assert dn.distance(a, b) == 0


def test_shapes_must_match():
    with pytest.raises(dn.DivnormError, match="differ in shape"):
        dn.distance(GRAY, COLOUR)


def test_wide_integers_are_taken_for_what_they_hold():
    a, b = camera(), camera() // 16 * 16
    assert dn.distance(a.astype(int), b.astype(int)) == pytest.approx(dn.distance(a, b), rel=1e-4)
    with pytest.raises(dn.DivnormError, match="data_range"):
        dn.distance(a.astype(int), a.astype(int) + 100)
