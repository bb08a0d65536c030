"""Arrays as people have them, through `encode` and `decode`."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import divnorm as dn
from divnorm.codec import read_metadata
from divnorm.samples import photograph

TUNES = ("perceptual", "psnr")
COLOUR = photograph()[100:260, 200:400]
GRAY = COLOUR[..., 1]


def psnr(first, second, peak=255):
    return -10 * np.log10(np.mean((first.astype(float) - second) ** 2) / peak**2 + 1e-30)


def round_trip(image, **options):
    decoded = dn.decode(dn.encode(image, **options))
    assert (decoded.shape, decoded.dtype) == (image.shape, image.dtype.newbyteorder("="))
    return decoded


@pytest.mark.parametrize(
    "shape", [(1, 1), (2, 2), (1, 64), (3, 5), (33, 33), (129, 255), (300, 451), (64, 96)]
)
@pytest.mark.parametrize("tune", TUNES)
def test_any_size_comes_back(shape, tune):
    image = photograph()[: shape[0], : shape[1]]
    for each in (image, image.swapaxes(0, 1), image[..., 0]):
        assert psnr(each, round_trip(each, quality=100, tune=tune)) > 43


def test_every_small_size_of_noise_comes_back_exactly_at_the_finest_step():
    rng = np.random.default_rng(0)
    for height, width in np.ndindex(9, 9):
        image = rng.integers(0, 256, (height + 1, width + 1), np.uint8)
        assert_array_equal(round_trip(image, bpp=1e4, tune="psnr"), image)


def test_a_long_strip_comes_back():
    strip = np.tile(GRAY[:16], 100)
    assert psnr(strip, round_trip(strip)) > 33


@pytest.mark.parametrize("tune", TUNES)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_flat_pictures_come_back_unchanged_and_tiny(tune, dtype):
    white = np.iinfo(dtype).max
    for value in (0, white, white // 3, (white, 0, 0), (3, white - 1, white // 2), (white,) * 3):
        image = np.full((70, 131, *np.shape(value)), value, dtype)
        data = dn.encode(image, quality=10, tune=tune)
        assert len(data) < 100
        assert_array_equal(dn.decode(data), image)


@pytest.mark.parametrize("tune", TUNES)
def test_the_harshest_pictures_do_not_wrap_around(tune):
    rng = np.random.default_rng(1)
    spike = np.zeros((40, 40, 3), np.uint16)
    spike[20, 20] = 65535
    saturated = rng.integers(0, 2, (48, 48, 3), np.uint16) * 65535
    for image in (spike, saturated, saturated.repeat(2, 0).repeat(2, 1)):
        assert psnr(image, round_trip(image, bpp=1e4, tune=tune), 65535) > 72
        assert psnr(image, round_trip(image, quality=90, tune=tune), 65535) > 30


def test_black_and_white_text_as_bool_comes_back_exactly():
    text = GRAY > 128
    assert_array_equal(round_trip(text), text)


def test_nearly_constant_floats_stay_so():
    image = 0.5 + 1e-9 * np.random.default_rng(0).random((20, 30))
    assert np.abs(round_trip(image) - image).max() < 1 / 65535


def test_a_ramp_stays_smooth_up_to_its_edges():
    ramp = np.tile(np.linspace(0, 1, 200, dtype=np.float32), (50, 1))
    assert np.abs(round_trip(ramp) - ramp).max() < 3 / 255


def test_the_rows_where_stripes_meet_are_hardly_worse_than_others():
    # Refinement sees no details past a stripe's edge, which matters most in white noise.
    image = np.random.default_rng(0).normal(128, 20, (512, 256)).astype(np.uint8)
    errors = np.mean((round_trip(image, quality=50, tune="psnr") - image.astype(float)) ** 2, 1)
    assert errors[254:258].mean() < 1.3 * errors.mean()


@pytest.mark.parametrize("tune", TUNES)
def test_channels_keep_their_order_and_gray_stays_gray(tune):
    means = round_trip(COLOUR, quality=30, tune=tune).mean((0, 1))
    assert means == pytest.approx(COLOUR.mean((0, 1)), abs=1)
    assert np.ptp(round_trip(np.dstack([GRAY] * 3), quality=30, tune=tune), axis=2).max() == 0


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32, ">u2"])
@pytest.mark.parametrize("channels", [2, 4])
def test_alpha_is_exact(dtype, channels):
    image = np.random.default_rng(2).random((21, 34, channels))
    image = (image if dtype == np.float32 else image * np.iinfo(dtype).max).astype(dtype)
    assert_array_equal(round_trip(image, quality=5)[..., -1], image[..., -1])


def test_opaque_alpha_costs_almost_nothing():
    opaque = np.dstack([COLOUR, np.full_like(GRAY, 255)])
    assert len(dn.encode(opaque)) - len(dn.encode(COLOUR)) < 16
    assert round_trip(opaque)[..., 3].min() == 255


def test_channel_axes():
    assert_array_equal(round_trip(GRAY[..., None])[..., 0], round_trip(GRAY))
    data = dn.encode(COLOUR.transpose(2, 0, 1), channel_axis=0)
    assert data == dn.encode(COLOUR)
    assert dn.decode(data, channel_axis=0).shape == (3, *GRAY.shape)


@pytest.mark.parametrize(
    ("dtype", "black", "white", "options"),
    [
        (np.uint16, 0, 65535, {}),
        (">u2", 0, 65535, {}),
        (np.uint16, 0, 4095, {}),
        (np.int16, -1000, 3000, {}),
        (np.int64, 0, 255, {}),
        (np.float16, 0, 1, {}),
        (np.float32, 0, 1, {}),
        (np.float64, 0, 255, {"data_range": 255}),
        (np.float32, -1, 1, {"data_range": (-1, 1)}),
    ],
)
def test_every_form_of_a_picture_fares_like_the_plain_one(dtype, black, white, options):
    image = (black + COLOUR * ((white - black) / 255)).astype(dtype)
    image.flags.writeable = False
    assert len(dn.encode(image, **options)) == pytest.approx(len(dn.encode(COLOUR)), rel=0.04)
    score = psnr(image, round_trip(image, **options), white - black)
    assert score == pytest.approx(psnr(COLOUR, round_trip(COLOUR)), abs=0.4)


def test_a_dark_picture_widened_to_16_bits_fares_like_the_plain_one():
    dark = COLOUR // 8
    assert len(dn.encode(dark * np.uint16(257))) == pytest.approx(len(dn.encode(dark)), rel=0.04)


def test_wide_integers_fit_by_their_span():
    far = GRAY.astype(np.int32) + 1_000_000
    assert psnr(far, round_trip(far), 255) == pytest.approx(psnr(GRAY, round_trip(GRAY)), abs=0.4)
    with pytest.raises(dn.DivnormError, match="16 bits"):
        dn.encode(np.array([[-(2**31), 2**31 - 1]], np.int32))


def test_sixteen_bits_can_be_kept_far_finer_than_eight():
    image = COLOUR * np.uint16(256) + np.random.default_rng(0).integers(
        0, 256, COLOUR.shape, np.uint16
    )
    assert psnr(image, round_trip(image, bpp=48, tune="psnr"), 65535) > 72


def test_floats_that_overshoot_are_not_clipped():
    image = GRAY / 255 * 1.6 - 0.3
    assert np.abs(round_trip(image, quality=100) - image).max() < 0.03


@pytest.mark.parametrize("tune", TUNES)
def test_quality_rises_steadily(tune):
    files = [dn.encode(COLOUR, quality=quality, tune=tune) for quality in range(0, 101, 5)]
    scores = [psnr(COLOUR, dn.decode(data)) for data in files]
    assert np.all(np.diff([len(data) for data in files]) > 0)
    assert np.all(np.diff(scores) > 0)
    assert scores[-1] > 46


@pytest.mark.parametrize("tune", TUNES)
@pytest.mark.parametrize("bpp", [0.06, 0.25, 1, 4])
def test_bpp_is_met_with_metadata_counted(tune, bpp):
    for image in (COLOUR, GRAY):
        data = dn.encode(image, bpp=bpp, tune=tune, metadata={"xmp": bytes(range(60))})
        assert 8 * len(data) / GRAY.size == pytest.approx(bpp, rel=0.03)


def test_the_psnr_tuning_earns_its_name():
    scores = [psnr(COLOUR, round_trip(COLOUR, bpp=0.5, tune=tune)) for tune in TUNES]
    assert scores[1] > scores[0] + 0.3


def test_metadata_comes_back():
    metadata = {"icc": bytes(range(256)) * 300, "exif": b"II*\0", "note": b""}
    assert read_metadata(dn.encode(GRAY, metadata=metadata)) == metadata
    assert read_metadata(dn.encode(GRAY)) == {}


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (GRAY, {"quality": 101}, "quality must be"),
        (GRAY, {"quality": np.nan}, "quality must be"),
        (GRAY, {"quality": "75"}, "quality must be"),
        (GRAY, {"bpp": 0}, "bpp must be"),
        (GRAY, {"bpp": 1, "quality": 50}, "not both"),
        (GRAY, {"bpp": 0.001}, "ask for a bpp of"),
        (GRAY, {"tune": "ssim"}, "'perceptual' or 'psnr'"),
        (GRAY, {"metadata": {"icc": "text"}}, "names to bytes"),
        (GRAY, {"metadata": {"icc": bytes(1 << 24)}}, "limited to"),
        (GRAY * 1.0, {}, "data_range"),
        (np.array([[0.0, np.nan]]), {}, r"NaN or infinite values: 1, the first at index \(0, 1\)"),
        (np.array([[0, 1 << 20]]), {}, "holds 16 bits"),
        (np.zeros((1, 65536), np.uint8), {}, "past the limit"),
        (np.broadcast_to(np.uint8(0), (16000, 16000)), {}, "past the limit"),
        (np.zeros((4, 4, 5), np.uint8), {}, "channel_axis"),
    ],
)
def test_bad_input_gets_an_error_that_names_the_cause(image, options, message):
    with pytest.raises(dn.DivnormError, match=message):
        dn.encode(image, **options)
