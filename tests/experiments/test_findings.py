"""Each experiment on small images, and what it finds."""

from copy import copy

import numpy as np
import pytest
from PIL import Image

import divnorm as dn
from divnorm.experiments import report
from divnorm.experiments.photos import Photo
from divnorm.experiments.study import Study, Verdict, judge
from divnorm.samples import photograph

HOLDS, CHANGED, FAILS = Verdict


def small(name, factor):
    pixels = np.asarray(Image.fromarray(photograph(name)).reduce(factor), np.float32)
    return Photo(name, pixels[:128, :128])


@pytest.fixture(scope="module")
def study():
    return Study([small("coffee", 3)], draws=2)


def verdicts(result):
    return [claim.verdict for claim in result.claims]


@pytest.mark.parametrize(
    ("as_written", "changes", "verdict", "change"),
    [
        (True, [("small", False)], HOLDS, None),
        (False, [("small", True), ("large", True)], CHANGED, "small"),
        (False, [("small", False), ("large", True)], CHANGED, "large"),
        (False, [("small", False)], FAILS, None),
    ],
)
def test_a_verdict_names_the_smallest_change_that_passes(as_written, changes, verdict, change):
    claim = judge("", test="", measured="", as_written=as_written, changes=changes)
    assert (claim.verdict, claim.change) == (verdict, change)


def test_mean_and_variance_follow_the_neighbour_in_a_photograph_but_not_in_noise():
    photo = Photo("astronaut", photograph("astronaut").astype(np.float32))
    assert verdicts(report.figure_1(Study([photo]))) == [HOLDS, HOLDS]
    noise = Photo("noise", np.random.default_rng(0).normal(128, 20, (256, 256)))
    assert verdicts(report.figure_1(Study([noise]))) == [HOLDS, FAILS]


def test_normalized_bands_are_gaussian_less_dependent_and_invertible(study):
    result = report.figure_2(study)
    medians = result.numbers["medians"]
    assert medians["linear"]["kurtosis"] > 6
    assert medians["default_model"]["kurtosis"] == pytest.approx(3, abs=0.7)
    assert verdicts(result) == [HOLDS] * 3


def test_noise_in_r_gathers_at_edges_and_linear_noise_does_not(study):
    numbers = report.figure_3(study).numbers
    *linear, normalized = numbers["gathering"].values()
    assert normalized > 1.3 > max(linear)
    assert numbers["ssim"]["DNT"] > numbers["ssim"]["Pixels"] + 0.1


def test_noise_in_r_has_the_highest_ssim_but_not_as_written(study):
    result = report.figure_4(study)
    *linear, normalized = result.numbers["ssim"]["oriented_bands"].values()
    assert len(linear) == 4
    assert (normalized > np.max(linear, 0)).all()
    assert result.claims[0].verdict == CHANGED


def test_noise_depends_on_the_seed_and_not_on_threads_or_what_ran_before(study):
    def scores(seed, threads):
        dn.set_threads(threads)
        again = copy(study)  # It shares the slow trial of the exact inverse.
        again.seed = seed
        return report.figure_4(again).numbers["ssim"]["residuals_too"]["DNT"]

    try:
        first, other, second = scores(0, 1), scores(1, 1), scores(0, 2)
    finally:
        dn.set_threads(None)
    assert second == pytest.approx(first, abs=1e-5)
    assert other != pytest.approx(first, abs=1e-4)


def test_the_dnt_codes_well_only_when_repaired_and_no_better_than_a_dead_zone(study):
    result = report.figure_5(study)
    rates = result.numbers["bpp"]
    psnr = {name: np.interp(1, rates, curve) for name, curve in result.numbers["psnr"].items()}
    assert psnr["Wavelet, dead zone"] > psnr["DNT repaired"] > psnr["Wavelet, Lloyd-Max"]
    assert psnr["Wavelet, Lloyd-Max"] > psnr["Pixels, Lloyd-Max"] + 5
    assert psnr["Wavelet, Lloyd-Max"] > psnr["DNT as written"] + 5
    assert result.numbers["bands_inverted"] < result.numbers["bands_tried"] / 2
    assert verdicts(result) == [CHANGED, FAILS]


def test_the_pictures_cost_the_same_and_the_one_as_written_is_worst(study):
    (scores,) = report.figure_6(study).numbers["by_image"]
    written = scores.pop("DNT as written")
    assert written["bpp"] <= 0.06
    for score in scores.values():
        assert 0.055 < score["bpp"] <= 0.06
        assert score["ssim"] > written["ssim"]


def test_only_the_default_method_boosts_weak_steps_without_ripple(study):
    result = report.figure_7(study)
    chart, unsharp, local, eq_15, default = result.numbers.values()
    for method in unsharp, local, eq_15, default:
        assert method["steps"][3] == pytest.approx(2.5 * chart["steps"][3], rel=0.02)
    assert unsharp["steps"][0] > 2.4 * chart["steps"][0]
    assert max(eq_15["steps"][0], default["steps"][0]) < 1.3 * chart["steps"][0]
    assert default["ripple"] < 0.1 < min(unsharp["ripple"], local["ripple"], eq_15["ripple"])
    assert verdicts(result) == [CHANGED, CHANGED]


def test_photographs_gain_low_contrast_but_have_no_exact_inverse(study):
    result = report.figure_8(study)
    for low, high in result.numbers["low_and_high_contrast_gains"][0].values():
        assert low > high > 0.9
    assert result.claims[1].verdict == FAILS
