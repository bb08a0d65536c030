import os
import struct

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
from PIL.PngImagePlugin import PngInfo

from divnorm import DivnormError, files
from divnorm.files import Picture
from divnorm.files.colour import to_linear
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


@pytest.mark.parametrize("pixels", [deep_scene(), with_alpha(deep_scene())])
def test_a_deep_avif_keeps_both_its_depth_and_its_metadata(written, pixels):
    metadata = {"exif": camera_exif()[6:], "icc": PROFILES["p3"], "xmp": b"<x/>"}
    path = written(Picture(pixels, metadata), ".avif")
    back, image = files.read(path).pixels, opened(path)
    assert back.dtype == np.uint16
    assert difference(back, pixels) < 2.5 * 257
    assert (image.info["icc_profile"], image.info["xmp"]) == (PROFILES["p3"], b"<x/>")
    assert image.getexif()[Base.Make] == "Maker"


@pytest.mark.parametrize("suffix", [".png", ".avif", ".heic"])
def test_hdr_codes_survive(written, suffix):
    first = files.read(written(Picture(deep_scene(), {"cicp": bytes([9, 16, 0, 1])}), ".png"))
    assert files.read(written(first, suffix)).metadata == first.metadata


@pytest.mark.parametrize("between", [".jpg", ".png", ".tif"])
def test_iptc_survives(tmp_path, written, between):
    iptc = b"\x1c\2\x74\0\x08(c) Mine"
    resources = b"8BIM\4\x0c\2ab\0\0\0\0\5thumb\0" + b"8BIM\4\4\0\0\0\0\0\x0d" + iptc + b"\0"
    segment = b"\xff\xed" + (16 + len(resources)).to_bytes(2) + b"Photoshop 3.0\0" + resources
    picture = files.read(put(tmp_path / "a.jpg", scene(), extra=segment))
    image = opened(written(files.read(written(picture, between)), ".jpg"))
    assert image.info["photoshop"] == {0x0404: iptc}


@pytest.mark.parametrize("options", [{"byteorder": "<"}, {"byteorder": ">", "bigtiff": True}])
def test_tiff_keeps_iptc_that_is_declared_as_numbers(tmp_path, written, options):
    iptc = b"\x1c\2\x74\0\x07(c) You"
    words = np.frombuffer(iptc, options["byteorder"] + "u4").tolist()
    extra = [(33723, 4, 3, words), (315, 2, 0, "Ann")]
    tifffile.imwrite(tmp_path / "a.tif", deep_scene(), extratags=extra, **options)
    with tifffile.TiffFile(written(files.read(tmp_path / "a.tif"), ".tif")) as file:
        assert (file.pages[0].tags[33723].value, file.pages[0].tags[315].value) == (iptc, "Ann")
        assert_array_equal(file.asarray(), deep_scene())


def test_tiff_keeps_the_types_of_exif_tags():
    signed_bias = struct.pack("<HHII", Base.ExposureBiasValue, 10, 1, 44)
    exif = b"II*\0" + struct.pack("<IHHHIIIH", 8, 1, IFD.Exif, 4, 1, 26, 0, 1) + signed_bias
    exif += struct.pack("<I2i", 0, 1, 3)
    assert signed_bias[:8] in files.encode(Picture(scene(), {"exif": exif}), ".tif")


def test_damaged_exif_never_stops_a_picture(tmp_path, written):
    rng = np.random.default_rng(0)
    for _ in range(100):
        exif = np.frombuffer(camera_exif()[6:], np.uint8).copy()
        exif[rng.integers(4, len(exif), 6)] = rng.integers(0, 256, 6)
        damaged = Picture(scene(), {"exif": exif[: rng.integers(4, 2 * len(exif))].tobytes()})
        path = written(files.read(written(damaged, ".png")), ".tif")
        assert_array_equal(tifffile.imread(path), scene())


def test_texts_survive(tmp_path, written):
    texts = PngInfo()
    texts.add_text("Copyright", "© 写真")
    texts.add_text("Comment", "café")
    picture = files.read(put(tmp_path / "a.png", scene(), pnginfo=texts))
    assert opened(written(picture, ".png")).text == {"Copyright": "© 写真", "Comment": "café"}
    by_jpeg = files.read(written(picture, ".jpg"))
    assert opened(written(by_jpeg, ".png")).text == {"Comment": "café"}


@pytest.mark.parametrize("unit", ["none", "centimeter"])
def test_tiff_keeps_a_microscopes_scale(tmp_path, written, unit):
    scale = {"resolution": (6.25, 6.25), "resolutionunit": unit, "metadata": {"unit": "um"}}
    tifffile.imwrite(tmp_path / "a.tif", deep_scene()[..., 0], imagej=True, **scale)
    path = written(files.read(tmp_path / "a.tif"), ".tif")
    with tifffile.TiffFile(tmp_path / "a.tif") as before, tifffile.TiffFile(path) as after:
        assert after.pages[0].resolution == (6.25, 6.25)
        assert after.pages[0].resolutionunit == before.pages[0].resolutionunit
        assert after.imagej_metadata["unit"] == "um"


@pytest.mark.parametrize("dtype", ["u1", "u2", "i4", "f2", "f8"])
def test_tiff_is_compressed_in_strips_that_others_read(written, dtype):
    pixels = photograph().astype(dtype)
    path = written(Picture(pixels), ".tif")
    assert path.stat().st_size < 0.8 * pixels.nbytes
    for read in (tifffile.imread, imagecodecs.imread, lambda path: files.read(path).pixels):
        assert_array_equal(read(path), pixels, strict=True)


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
@pytest.mark.parametrize("tag", [files.to_radiance, lambda untagged: untagged])
def test_radiance_survives_in_float_formats(written, suffix, tag):
    light = np.geomspace(1e-3, 1e3, 60, dtype=np.float32).reshape(6, 10, 1).repeat(3, axis=-1)
    back = files.read(written(tag(Picture(light)), suffix))
    assert_allclose(files.to_radiance(back).pixels, light, rtol=0.01)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(9, 7), (9, 7, 2), (9, 7, 3), (9, 7, 4)])
def test_integers_are_the_light_that_their_floats_are(dtype, shape):
    white = np.iinfo(dtype).max
    pixels = np.random.default_rng(0).integers(0, white, shape, dtype, endpoint=True)
    through_profile = to_linear(Picture(pixels / np.float32(white)))
    light = files.to_radiance(Picture(pixels))
    assert_allclose(light.pixels, through_profile.pixels, atol=1e-4, strict=True)
    assert light.metadata == through_profile.metadata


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
