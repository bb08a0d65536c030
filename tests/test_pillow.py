import io

import numpy as np
import pytest
from image_files import camera_exif
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

import divnorm as dn
import divnorm.pillow
from divnorm import cli
from divnorm.samples import photograph

PIXELS = photograph()[100:148, 200:264]
IMAGE = Image.fromarray(PIXELS)


def reopened(image, **options):
    stream = io.BytesIO()
    image.save(stream, "DNT", **options)
    return Image.open(stream)


def test_saving_and_opening_agree_with_the_functions(tmp_path):
    path = tmp_path / "a.dnt"
    IMAGE.save(path, quality=40, tune="psnr")
    assert path.read_bytes() == dn.encode(PIXELS, quality=40, tune="psnr")
    with Image.open(path) as image:
        assert isinstance(image, divnorm.pillow.DntImageFile)
        assert_array_equal(image, dn.decode(path.read_bytes()))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "RGB", "RGBA", "I;16", "I", "F"])
def test_modes_come_back(mode):
    image = IMAGE.convert("L").convert(mode) if mode == "I;16" else IMAGE.convert(mode)
    result = reopened(image, quality=100)
    assert (result.mode, result.size) == (mode, image.size)
    assert np.abs(np.asarray(result, float) - np.asarray(image, float)).mean() < 1


def test_a_palette_keeps_its_colours_and_transparency():
    image = IMAGE.quantize(16)
    image.info["transparency"] = 3
    result, expected = (
        np.asarray(reopened(image, quality=100), int),
        np.asarray(image.convert("RGBA")),
    )
    assert_array_equal(result[..., 3], expected[..., 3])
    assert np.abs(result - expected).mean() < 1


@pytest.mark.parametrize(
    "pixels", [PIXELS * np.uint16(257), PIXELS / 255, PIXELS.astype(int), PIXELS[..., :1] / 255]
)
def test_arrays_that_pillow_has_no_mode_for_still_open(pixels):
    image = Image.open(io.BytesIO(dn.encode(pixels, quality=100)))
    expected = PIXELS if image.mode == "RGB" else pixels[..., 0]
    assert np.abs(np.asarray(image, float) - expected).mean() < 1


def test_metadata_survives_saving_again():
    options = {"icc_profile": b"profile", "exif": camera_exif(6), "xmp": b"<x/>", "dpi": (300, 150)}
    image = reopened(reopened(IMAGE, **options))
    assert all(image.info[name] == options[name] for name in ("icc_profile", "xmp", "dpi"))
    assert ImageOps.exif_transpose(image).size == IMAGE.size[::-1]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".png", ".bmp"])
def test_the_command_shows_what_pillow_saved_the_same_way_up(tmp_path, orientation, suffix):
    source, target = tmp_path / "a.dnt", tmp_path / f"a{suffix}"
    IMAGE.save(source, exif=camera_exif(orientation))
    assert cli.run(["decompress", str(source), "-o", str(target)]) == 0
    with Image.open(source) as saved, Image.open(target) as written:
        assert_array_equal(ImageOps.exif_transpose(written), ImageOps.exif_transpose(saved))


def test_errors_are_the_kind_that_pillow_users_catch():
    with pytest.raises(OSError, match="truncated or altered"):
        Image.open(io.BytesIO(dn.encode(PIXELS)[:-1]))
    with pytest.raises(OSError, match="convert it to RGB"):
        reopened(IMAGE.convert("CMYK"))
