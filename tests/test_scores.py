import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from divnorm import DivnormError
from divnorm.samples import photograph
from divnorm.scores import psnr, ssim


def noisy(image, spread=12):
    noise = np.random.default_rng(0).normal(0, spread, image.shape)
    return (image + noise).clip(0, 255).astype(image.dtype)


@pytest.mark.parametrize("name", ["camera", "chelsea", "coffee"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32, ">f8"])
def test_scores_match_scikit_image(name, dtype):
    a = photograph(name).astype(dtype)
    b = noisy(a)
    expected = structural_similarity(
        a.astype(float),
        b.astype(float),
        data_range=255,
        gaussian_weights=True,
        use_sample_covariance=False,
        channel_axis=-1 if a.ndim == 3 else None,
    )
    assert ssim(a, b) == pytest.approx(expected, abs=1e-6)
    expected = peak_signal_noise_ratio(a.astype(float), b.astype(float), data_range=255)
    assert psnr(a, b) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (1, 64), (64, 7), (10, 10, 3)])
def test_images_smaller_than_the_window_are_ranked(shape):
    a = np.random.default_rng(1).uniform(60, 190, shape)
    assert ssim(a, a) == pytest.approx(1)
    assert 1 > ssim(a, noisy(a, 10)) > ssim(a, noisy(a, 40))
    assert ssim(a, noisy(a)) == pytest.approx(ssim(noisy(a), a))
    assert psnr(a, a) == np.inf


@pytest.mark.parametrize("score", [psnr, ssim])
def test_unusable_pairs_are_refused(score):
    with pytest.raises(DivnormError, match="differ in shape"):
        score(np.zeros((8, 8)), np.zeros((8, 9)))
    with pytest.raises(DivnormError, match="NaN"):
        score(np.zeros((8, 8)), np.full((8, 8), np.nan))
