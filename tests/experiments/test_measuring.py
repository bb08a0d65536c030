"""The instruments behind the experiments, against known answers."""

from itertools import product

import numpy as np
import pytest
import scipy.stats

import divnorm as dn
from divnorm.experiments import statistics
from divnorm.experiments.coders import WaveletCoders
from divnorm.experiments.perturbations import Fourier, Normalized, Pixels, Subbands
from divnorm.experiments.quantizers import Allocation, Option, dead_zone, lloyd_max, uniform
from divnorm.samples import photograph
from divnorm.scores import psnr, psnr_of_error


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def image():
    return photograph("camera")[100:197, 180:309].astype(np.float32)


def test_kurtosis_is_scipys(random):
    values = random.laplace(5, 2, 1000)
    assert statistics.kurtosis(values) == pytest.approx(scipy.stats.kurtosis(values) + 3)


@pytest.mark.parametrize("correlation", [0, 0.4, 0.7])
def test_mutual_information_of_gaussians(random, correlation):
    first, second = random.multivariate_normal(
        [0, 0], [[1, correlation], [correlation, 1]], 50_000
    ).T
    expected = -np.log2(1 - correlation**2) / 2
    found = statistics.mutual_information(first, second)
    assert found == pytest.approx(expected, rel=0.1, abs=0.002)


def test_the_conditional_fit_finds_a_planted_model(random):
    given = random.laplace(size=400_000)
    fit = statistics.conditional(random.normal(0.6 * given, np.sqrt(1 + given**2 / 4)), given)
    assert fit.fitted_mean == pytest.approx(0.6 * fit.given, abs=0.1)
    assert fit.fitted_variance == pytest.approx(1 + fit.given**2 / 4, rel=0.1)


@pytest.mark.parametrize(
    "domain",
    [
        Pixels,
        Fourier,
        lambda image: Subbands(image, dn.WaveletPyramid(), True),
        lambda image: Subbands(image, dn.SteerablePyramid(), False),
        lambda image: Normalized(image, False),
        lambda image: Normalized(image, True),
    ],
)
def test_noisy_images_can_be_displayed_and_have_the_psnr_asked_for(image, random, domain):
    at = domain(image).draw(random)
    for target in 30, 15:
        noisy = at(target)
        assert psnr(image, noisy) == pytest.approx(target, abs=0.01)
        assert 0 <= noisy.min() < noisy.max() <= 255


def test_fourier_noise_has_the_spectrum_of_the_image(random):
    frequency = np.hypot(np.fft.fftfreq(256)[:, None], np.fft.rfftfreq(256))
    amplitude = (1e-3 + frequency**2.5) ** -0.5
    image = np.fft.irfft2(np.fft.rfft2(random.normal(size=(256, 256))) * amplitude)
    assert Fourier(image).amplitude[1:] == pytest.approx(amplitude[1:], rel=0.2)


def test_lloyd_max_reaches_the_published_errors_for_a_gaussian(random):
    """Max (1960), for 1, 3 and 5 levels."""
    values = random.normal(size=200_000)
    errors = {len(np.unique(q)): np.mean((q - values) ** 2) for _, q in lloyd_max(values)}
    assert [errors[1], errors[3], errors[5]] == pytest.approx([1, 0.1902, 0.07994], rel=0.015)


@pytest.mark.parametrize("quantize", [uniform, dead_zone])
def test_bits_are_the_entropy_of_the_decoded_values(random, quantize):
    cost, values = quantize(random.laplace(size=(40, 50)), 0.7)
    counts = np.unique(values, return_counts=True)[1]
    assert cost == pytest.approx(values.size * scipy.stats.entropy(counts, base=2))


def test_no_choice_of_options_beats_the_equal_slope_curve(random):
    bands = [
        [Option(bits, scale * 4.0**-bits * random.uniform(1, 3), None) for bits in range(5)]
        for scale in (1, 10, 300)
    ]
    allocation = Allocation(bands)
    spent, errors = np.array([np.sum([o[:2] for o in each], 0) for each in product(*bands)]).T
    assert (allocation.error(spent) <= errors + 1e-9).all()
    assert allocation.error([0, 12]) == pytest.approx([errors[0], errors.min()])
    for budget in range(13):
        assert sum(option.bits for option in allocation.choose(budget)) <= budget


def test_summed_band_errors_are_those_of_the_decoded_image():
    image = photograph("camera")[100:228, 180:308].astype(np.float32)
    coders = WaveletCoders(image)
    for options in coders.lloyd_max(), coders.dead_zone(), coders.repaired(uniform):
        chosen = Allocation(options).choose(image.size)
        summed = psnr_of_error(sum(option.error for option in chosen) / image.size)
        assert psnr(image, coders.decode(chosen)) == pytest.approx(summed, abs=0.3)


def test_the_repair_decodes_fine_steps_to_the_image(image):
    coders = WaveletCoders(image)
    assert psnr(image, coders.decode([band[-1] for band in coders.repaired(uniform)])) > 55
