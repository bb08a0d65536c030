"""`enhance` on arrays as people have them."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage.color import rgb2lab

import divnorm as dn
from divnorm import samples
from divnorm.contrast.rgb_space import RGBSpace, linear_to_srgb, srgb_to_linear

P3_TO_SRGB = np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0982]])


@pytest.fixture(scope="module")
def photo():
    return samples.photograph()[:240, :320].copy()


@pytest.fixture(scope="module")
def enhanced(photo):
    return dn.enhance(photo)


def difference(first, second):
    return np.abs(np.asarray(first, float) - second)


def test_strength_grows_as_gamma_falls(photo):
    changes = [
        difference(dn.enhance(photo, gamma=g), photo).mean() for g in (1, 0.999, 0.8, 0.6, 0)
    ]
    assert changes[0] == 0
    assert changes[1] < 0.05
    assert 1 < changes[2] < changes[3] < changes[4]


@pytest.mark.parametrize("method", ["pooled", "paper"])
@pytest.mark.parametrize(
    "shape", [(1, 1), (2, 2), (1, 64), (64, 1, 3), (33, 33, 1), (129, 255, 2), (300, 451, 4)]
)
def test_any_shape_and_alpha(shape, method):
    image = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
    result = dn.enhance(image, method=method)
    assert (result.shape, result.dtype) == (image.shape, image.dtype)
    if shape[2:] in ((2,), (4,)):
        assert np.array_equal(result[..., -1], image[..., -1])


@pytest.mark.parametrize("shape", [(256, 20000), (20000, 256), (1, 200_000)])
def test_long_pictures_take_memory_in_proportion(shape):
    image = np.resize(np.arange(100, 131, dtype=np.uint8), shape)
    dn.enhance(image[:8, :8])
    tracemalloc.start()
    result = dn.enhance(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.std() >= image.std()
    assert peak < 16 * image.size + 20e6


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "i8", "f2", "f4", "f8", "?"])
@pytest.mark.parametrize("colour", [(0, 0, 0), (1, 1, 1), (0.3, 0.3, 0.3), (1, 0.02, 0.5)])
def test_constant_pictures_stay(dtype, colour):
    white = np.iinfo(dtype).max // 2 * 2 if np.dtype(dtype).kind in "iu" else 1
    image = np.full((250, 230, 3), np.multiply(colour, min(white, 2**40))).astype(dtype)
    assert np.array_equal(dn.enhance(image, gamma=0.2), image)


def test_every_code_survives_a_change_of_nothing():
    codes = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    assert np.array_equal(dn.enhance(codes, gamma=1 - 1e-12), codes)


def test_degenerate_pictures():
    rng = np.random.default_rng(0)
    flat = 0.5 + 1e-9 * rng.random((64, 64))
    assert difference(dn.enhance(flat), flat).max() < 1e-4
    spike = np.full((300, 300), 0.25)
    spike[150, 150] = 1
    assert difference(dn.enhance(spike), spike).max() < 0.01
    far_below_zero = np.full((3, 3), -(2**62))
    assert np.array_equal(dn.enhance(far_below_zero), far_below_zero)


@pytest.mark.parametrize("size", [14, 60])
def test_black_and_white_text_stays(size):
    page = Image.new("1", (600, 600), "white")
    lines = "\n".join("The quick brown fox jumps. " * (1 + line % 3) for line in range(20))
    ImageDraw.Draw(page).text((70, 70), lines, "black", font_size=size)
    text = np.asarray(page.convert("L"))
    for picture in (text, 255 - text):
        assert difference(dn.enhance(picture), picture).max() <= 1


@pytest.mark.parametrize(("dtype", "unit"), [("f2", 60), ("f4", 1), ("f8", 1e30)])
def test_radiance_keeps_its_shadows_and_hues_beside_a_lamp(photo, dtype, unit):
    light = srgb_to_linear(photo / 255) + 0.01
    light[:8, :8] = 1000
    light = (unit * light).astype(dtype)
    result = dn.enhance(light, rgb_space=RGBSpace([0, 1]))
    assert result.dtype == light.dtype
    gain = result.astype(float) / light
    assert 0.25 < gain.min() < gain.max() < 4
    assert np.allclose(gain[..., 0], gain[..., 2], rtol=2e-3)
    before, after = (np.median(abs(np.diff(np.log(x[..., 1] * 1.0)))) for x in (light, result))
    assert after > 1.1 * before


def test_types_agree(photo, enhanced):
    assert difference(dn.enhance(photo.astype(np.uint16) * 257) / 257, enhanced).max() < 0.6
    for dtype in "f4", "f8":
        assert difference(dn.enhance((photo / 255).astype(dtype)) * 255, enhanced).max() < 0.6
    assert difference(dn.enhance(photo * 1.0, data_range=255), enhanced).max() < 0.6
    assert difference(dn.enhance(photo.astype(int)), enhanced).max() <= 1


def test_a_dark_picture_widened_to_16_bits_is_not_taken_for_14(photo):
    dark = photo // 5
    assert difference(dn.enhance(dark.astype(np.uint16) * 257) / 257, dn.enhance(dark)).max() < 0.6


@pytest.mark.parametrize(
    ("dtype", "black", "white"),
    [("u2", 0, 1023), ("u2", 0, 4095), (">u2", 0, 4095), ("i2", -1000, 3000), ("i4", 0, 65535)],
)
def test_microscope_ranges_need_no_option(photo, enhanced, dtype, black, white):
    step = (white - black) / 255
    image = np.rint(black + step * photo).astype(dtype)
    result = dn.enhance(image)
    assert result.dtype == image.dtype
    assert (
        difference((result - black) / step, enhanced).mean()
        < 0.1 * difference(photo, enhanced).mean()
    )


def test_an_rgb_space_fixes_what_white_is(photo):
    dark, space = photo * np.uint16(15), RGBSpace([0, 1])
    expected = dn.enhance(dark, rgb_space=space, data_range=65535)
    assert np.array_equal(dn.enhance(dark, rgb_space=space), expected)


def test_memory_layout_does_not_matter(photo, enhanced):
    strided = np.asfortranarray(photo[::-1])[::-1]
    strided.flags.writeable = False
    assert np.array_equal(dn.enhance(strided), enhanced)
    first = np.moveaxis(photo, 2, 0).copy()
    assert np.array_equal(dn.enhance(first, channel_axis=0), np.moveaxis(enhanced, 2, 0))
    assert np.array_equal(first, np.moveaxis(samples.photograph()[:240, :320], 2, 0))


def test_gray_equals_its_rgb_copy(photo):
    gray = photo[..., 1]
    assert difference(dn.enhance(np.dstack([gray] * 3)), dn.enhance(gray)[..., None]).max() <= 1


def test_floats_outside_the_range_are_not_clipped(photo):
    image = photo / 255 * 1.6 - 0.3
    result = dn.enhance(image)
    assert result.min() < -0.25
    assert result.max() > 1.25
    assert result[image > 1.05].std() > 0.02


def test_a_range_wider_than_the_type_does_not_wrap(photo, enhanced):
    assert np.array_equal(dn.enhance(photo, data_range=(-100, 1000)), enhanced)


def test_hue_stays_and_no_channel_clips(photo):
    result = dn.enhance(photo / 255, gamma=0.3)
    before, after = (lab[..., 1] + 1j * lab[..., 2] for lab in (rgb2lab(photo), rgb2lab(result)))
    coloured = (abs(before) > 15) & (abs(after) > 15)
    assert np.quantile(abs(np.angle(after[coloured] / before[coloured], deg=True)), 0.95) < 3
    inside = (photo > 2) & (photo < 253)
    assert np.mean(inside & (abs(result * 255 - 127.5) > 127)) < 1e-4


def test_saturated_uint16_does_not_wrap():
    image = np.zeros((64, 64, 3), np.uint16)
    image[..., 0] = 65535
    image[16:48, 16:48, 1] = 9000
    assert dn.enhance(image, gamma=0.1)[..., 0].min() > 50000


@pytest.mark.parametrize("power", [1, 1.8, 2.2])
def test_a_wide_gamut_copy_gets_the_same_colours(photo, enhanced, power):
    space = RGBSpace(np.linspace(0, 1, 4096) ** power, P3_TO_SRGB)
    light = srgb_to_linear(photo / 255) @ np.linalg.inv(P3_TO_SRGB).T
    result = dn.enhance(light.clip(0, 1) ** (1 / power), rgb_space=space)
    back = linear_to_srgb((result**power @ P3_TO_SRGB.T).clip(0, 1))
    assert difference(255 * back, enhanced).max() < 1


def test_threads_and_strips_leave_no_seams(photo, monkeypatch):
    image = photo.repeat(3, 0).repeat(3, 1)
    try:
        dn.set_threads(3)
        in_strips = dn.enhance(image)
        dn.set_threads(1)
        monkeypatch.setattr("divnorm.contrast.pyramid._STRIP", 10**8)
        assert np.array_equal(dn.enhance(image), in_strips)
    finally:
        dn.set_threads(None)


def test_turning_the_picture_turns_the_result(photo, enhanced):
    assert difference(dn.enhance(np.rot90(photo)), np.rot90(enhanced)).mean() < 0.2


def test_the_papers_method_boosts_and_takes_a_model(photo):
    gray = photo[:96, :96, 1] // 4 + 96
    result = dn.enhance(gray, method="paper")
    assert np.diff(result * 1.0).std() > 1.2 * np.diff(gray * 1.0).std()
    other = dn.enhance(gray, method="paper", model=dn.Model(a=0, b=0.1, c=1 / 51))
    assert difference(other, result).max() > 1
    assert difference(dn.enhance(gray, method="paper", gamma=0.9999), gray).max() <= 1


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.full((4, 4), 200.0), {}, "data_range"),
        (np.array([[0, np.nan]]), {}, r"1, the first at index \(0, 1\)"),
        (np.zeros((4, 4)), {"gamma": 1.5}, "gamma"),
        (np.zeros((4, 4)), {"gamma": np.nan}, "gamma"),
        (np.zeros((4, 4)), {"method": "clahe"}, "pooled"),
        (np.zeros((4, 4)), {"model": object()}, "paper"),
    ],
)
def test_errors_name_the_fix(image, options, message):
    with pytest.raises(dn.DivnormError, match=message):
        dn.enhance(image, **options)


@pytest.mark.parametrize("fields", [{"curve": [1, 0]}, {"curve": [0, 1], "to_srgb": np.eye(2)}])
def test_bad_rgb_spaces_are_refused(fields):
    with pytest.raises(dn.DivnormError, match="RGB space"):
        RGBSpace(**fields)
