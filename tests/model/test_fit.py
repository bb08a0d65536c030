import numpy as np
import pytest
from hard_images import camera, noise

import divnorm as dn
from divnorm.model.objective import cost
from divnorm.model.sampling import pool_samples, sample_image
from divnorm.model.search import LEAST_B, MEAN_BOUND

IMAGE = camera(64, 96)


@pytest.fixture(scope="module")
def fits():
    return dn.fit([IMAGE]), dn.fit([IMAGE], constrained=False)


def test_freer_fits_reach_lower_costs(fits):
    subbands = dn.SteerablePyramid().decompose(IMAGE.astype(float))
    plain, constrained, free = (
        cost(model, subbands).value for model in (dn.Model(a=0, b=0.01, c=1 / 51), *fits)
    )
    assert plain > constrained > free


def test_the_constrained_fit_keeps_its_bounds(fits):
    model = fits[0]
    assert 0.9 * MEAN_BOUND < abs(model.a).sum(1).max() <= MEAN_BOUND
    assert model.b >= LEAST_B
    assert model.c.min() > 0.2 / 51


def test_the_unconstrained_mean_predicts_nearly_everything(fits):
    moments = dn.moments(IMAGE, model=fits[1])
    assert (moments.x[0] - moments.mean[0]).std() < 0.02 * moments.x[0].std()
    assert dn.transform(IMAGE, model=fits[1]).bands[0].var() == pytest.approx(1, abs=0.1)


def test_both_fits_invert(fits):
    image = camera(32, 40)
    for model in fits:
        np.testing.assert_array_equal(dn.inverse(dn.transform(image, model=model)), image)


@pytest.mark.parametrize("constrained", [True, False])
def test_white_noise_in_an_orthogonal_wavelet_has_no_mean(constrained):
    model = dn.fit(
        [noise((128, 128))],
        constrained=constrained,
        pyramid=dn.WaveletPyramid(levels=1),
        neighbourhood=dn.Neighbourhood.squares(own=3, adjacent=0, parent=0),
    )
    assert abs(model.a).max() < 0.1
    assert dn.transform(noise((128, 128), seed=1), model=model).bands[0].var() == pytest.approx(
        1, abs=0.1
    )


def test_the_type_of_the_pixels_does_not_matter(fits):
    twin = dn.fit(iter([IMAGE / 255]))
    np.testing.assert_allclose(twin.c, fits[0].c, rtol=0.02)


def test_a_corpus_is_sampled_evenly_in_bounded_memory():
    images = (np.full((256, 256), 20 * n, np.uint8) + noise((256, 256)) // 32 for n in range(10))
    (tiles,) = pool_samples(map(sample_image, images), 10)
    assert sorted(tiles.min((1, 2))) == list(range(0, 200, 20))


@pytest.mark.parametrize(
    "images", [[], [np.zeros((64, 64))], [np.ones((64, 64, 3))], [noise((4, 64))]]
)
def test_nothing_to_fit(images):
    with pytest.raises(dn.DivnormError, match="nothing to fit"):
        dn.fit(images)


def test_one_bare_image_is_not_taken_for_a_list_of_rows():
    with pytest.raises(dn.DivnormError, match=r"\[image\]"):
        dn.fit(noise((32, 32, 3)))
