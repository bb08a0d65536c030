import os

import imagecodecs
import numpy as np
import OpenImageIO as oiio
import pytest
import tifffile
from image_files import (
    PROFILES,
    SRGB,
    camera_exif,
    deep_scene,
    difference,
    displayed,
    opened,
    put,
    recoloured,
    scene,
    with_alpha,
)
from numpy.testing import assert_allclose, assert_array_equal
from PIL.ExifTags import GPS, IFD, Base

from divnorm import DivnormError, files
from divnorm.files import Picture
from divnorm.files.picture import rescale
from divnorm.samples import photograph

WITH_METADATA = [".jpg", ".png", ".tif", ".webp", ".avif", ".heic"]


@pytest.fixture
def written(tmp_path):
    def write(picture, suffix, **options):
        files.write(tmp_path / f"out{suffix}", picture, overwrite=True, **options)
        return tmp_path / f"out{suffix}"

    return write


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jxl"])
def test_lossless_formats_are_exact_for_random_pictures(written, suffix):
    rng = np.random.default_rng(0)
    for dtype in (np.uint8, np.uint16):
        for channels in [(), (2,), (3,), (4,)]:
            shape = (*rng.integers(1, 20, 2), *channels)
            pixels = rng.integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)
            expected = pixels[..., [0, 0, 0, 1]] if (suffix, channels) == (".jxl", (2,)) else pixels
            back = files.read(written(Picture(pixels), suffix))
            assert_array_equal(back.pixels, expected, strict=True)


@pytest.mark.parametrize("suffix", sorted(set(files.WRITABLE) - {".pgm"}))
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32, np.float64])
def test_every_type_looks_the_same_in_every_format(written, suffix, dtype):
    for pixels in (scene(), scene()[..., 1]):
        back = files.to_srgb(files.read(written(Picture(rescale(pixels, dtype)), suffix)))
        assert (
            np.abs(np.atleast_3d(rescale(back, np.uint8)) - np.atleast_3d(pixels * 1.0)).mean() < 3
        )


@pytest.mark.parametrize(
    ("suffix", "decode"),
    [(".png", imagecodecs.png_decode), (".tif", imagecodecs.tiff_decode)],
)
def test_other_readers_see_sixteen_bits_and_straight_alpha(suffix, decode):
    pixels = with_alpha(deep_scene())
    assert_array_equal(decode(files.encode(Picture(pixels), suffix)), pixels, strict=True)


def test_webp_is_lossless_under_its_alpha_too(written):
    pixels = with_alpha(scene())
    assert_array_equal(files.read(written(Picture(pixels), ".webp")).pixels, pixels, strict=True)


@pytest.mark.parametrize("suffix", [".ppm", ".avif", ".heic"])
def test_depth_survives_as_far_as_the_format_goes(written, suffix):
    pixels = files.read(written(Picture(deep_scene()), suffix)).pixels
    assert pixels.dtype == np.uint16
    assert len(np.unique(pixels)) > 256


@pytest.mark.parametrize("suffix", WITH_METADATA)
def test_metadata_survives(tmp_path, written, suffix):
    options = {"exif": camera_exif(6), "icc_profile": PROFILES["p3"], "xmp": b"<rating>5</rating>"}
    image = opened(written(files.read(put(tmp_path / "a.jpg", scene(), **options)), suffix))
    exif = image.getexif()
    assert (exif[Base.Make], exif.get(Base.Orientation, 1)) == ("Maker", 1)
    assert exif.get_ifd(IFD.Exif)[Base.FNumber] == 2.5
    assert exif.get_ifd(IFD.GPSInfo)[GPS.GPSLatitudeRef] == "N"
    assert (image.info["icc_profile"], image.info["xmp"]) == (PROFILES["p3"], options["xmp"])


@pytest.mark.parametrize("suffix", [*WITH_METADATA, ".jxl"])
@pytest.mark.parametrize("quality", [None, 90])
def test_metadata_reads_back(written, suffix, quality):
    wide = recoloured(scene(), SRGB, PROFILES["prophoto"])
    metadata = {"exif": camera_exif()[6:], "icc": PROFILES["prophoto"], "xmp": b"<x/>"}
    back = files.read(written(Picture(wide, metadata), suffix, quality=quality))
    assert b"2020:01:02 03:04:05" in back.metadata["exif"]
    assert back.metadata["xmp"] == b"<x/>"
    assert difference(files.to_srgb(back), scene()) < 4.5 < 6 < difference(wide, scene())


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_print_resolution_survives(tmp_path, written, suffix):
    picture = files.read(put(tmp_path / f"a{suffix}", scene(), dpi=(300, 150)))
    assert_allclose(np.array(opened(written(picture, suffix)).info["dpi"], float), (300, 150), 1e-3)


@pytest.mark.parametrize("suffix", [".bmp", ".ppm"])
def test_formats_without_profiles_get_srgb(written, suffix):
    wide = Picture(recoloured(scene(), SRGB, PROFILES["adobe"]), {"icc": PROFILES["adobe"]})
    assert difference(displayed(written(wide, suffix)), scene()) < 0.6


def test_linear_light_does_not_band_in_eight_bits(written):
    dark = scene() // 5
    linear = recoloured(dark.astype(np.uint16) * 257, SRGB, PROFILES["linear"])
    path = written(Picture(linear, {"icc": PROFILES["linear"]}), ".webp")
    assert difference(displayed(path), dark) < 0.6


@pytest.mark.parametrize("suffix", [".exr", ".hdr", ".pfm", ".tif", ".jxl"])
def test_radiance_survives_in_float_formats(written, suffix):
    light = np.geomspace(1e-3, 1e3, 60, dtype=np.float32).reshape(6, 10, 1).repeat(3, axis=-1)
    back = files.read(written(files.to_radiance(Picture(light)), suffix))
    assert_allclose(files.to_radiance(back).pixels, light, rtol=0.01)


def test_radiance_is_never_clipped_silently():
    with pytest.raises(DivnormError, match="divnorm tonemap"):
        files.encode(Picture(np.full((4, 4), 20, np.float32)), ".png")


def test_exr_holds_premultiplied_linear_light(written):
    path = written(Picture(np.full((2, 2, 4), (188, 188, 188, 51), np.uint8)), ".exr")
    assert_allclose(oiio.ImageBuf(str(path)).getpixel(0, 0), (0.1, 0.1, 0.1, 0.2), atol=2e-3)
    assert_allclose(files.read(path).pixels[0, 0], (0.5, 0.5, 0.5, 0.2), atol=5e-3)


def test_tiff_keeps_signed_values(written):
    pixels = np.arange(-1000, 3000, dtype=np.int16).reshape(40, 100)
    assert_array_equal(tifffile.imread(written(Picture(pixels), ".tif")), pixels, strict=True)


def test_jpeg_loses_little_by_default_and_less_with_more_quality(written):
    low, default, high = (
        difference(displayed(written(Picture(photograph()), ".jpg", quality=quality)), photograph())
        for quality in (60, None, 100)
    )
    assert low > 3 > 2.5 > default > high


@pytest.mark.parametrize(
    ("pixels", "suffix", "message"),
    [
        (np.zeros((1, 20000), np.uint8), ".webp", "16383 pixels a side"),
        (scene(), ".pgm", "write .ppm"),
        (scene(), ".xyz", "choose from .jpg"),
    ],
)
def test_what_a_format_cannot_hold_is_named(tmp_path, pixels, suffix, message):
    with pytest.raises(DivnormError, match=message):
        files.write(tmp_path / f"a{suffix}", Picture(pixels))
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "a").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(DivnormError, match="a: No space left"):
        files.save(tmp_path / "a", b"new", overwrite=True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_private_file_stays_private_when_replaced(tmp_path):
    (tmp_path / "a").touch(0o600)
    files.save(tmp_path / "a", b"new", overwrite=True)
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600
