"""Files as people have them, through every command."""

import os

import imagecodecs
import numpy as np
import pytest
import tifffile
from image_files import (
    PROFILES,
    SRGB,
    STORED_AS,
    camera_exif,
    cmyk_profile,
    deep_scene,
    difference,
    displayed,
    giant_png,
    interlaced_png,
    opened,
    png_with,
    put,
    recoloured,
    scene,
    with_alpha,
)
from numpy.testing import assert_array_equal
from PIL import Image
from PIL.ExifTags import Base

from divnorm import cli, enhance, files

# The ways from an image file to an image file, as the commands to run in turn.
ROUTES = {
    "enhance": [("enhance", "")],
    "tonemap": [("tonemap", "")],
    "transform": [("transform", ".npz"), ("inverse", "")],
    "compress": [("compress", ".dnt"), ("decompress", "")],
}
WRITERS = {
    "enhance": ".png",
    "tonemap": ".png",
    "transform": ".npz",
    "compress": ".dnt",
    "fit": ".npz",
    "inspect": ".png",
}


def run(*arguments):
    return cli.run([str(argument) for argument in arguments])


@pytest.fixture(params=ROUTES)
def route(request):
    return ROUTES[request.param]


@pytest.fixture
def convert(route):
    def convert(source, suffix=".png"):
        for command, between in route:
            target = source.with_name(f"{source.name}.{command}{between or suffix}")
            assert run(command, source, "-o", target, "--overwrite") == 0
            source = target
        return source

    return convert


@pytest.fixture
def plain_result(convert, tmp_path):
    return displayed(convert(put(tmp_path / "plain.png", scene())))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(convert, plain_result, tmp_path, orientation):
    stored = np.ascontiguousarray(STORED_AS[orientation](scene()))
    source = put(tmp_path / "a.png", stored, exif=camera_exif(orientation))
    assert_array_equal(displayed(convert(source)), plain_result)
    assert opened(convert(source)).getexif()[Base.Make] == "Maker"


@pytest.mark.parametrize("suffix", sorted(set(files.WRITABLE) - {".pgm"}))
def test_orientation_in_every_output_format(tmp_path, suffix):
    source = put(tmp_path / "a.png", np.rot90(scene()).copy(), exif=camera_exif(6))
    target = tmp_path / f"b{suffix}"
    assert run("enhance", source, "-o", target, "--gamma", 1) == 0
    if suffix in (".exr", ".hdr", ".pfm", ".jxl"):  # Pillow does not read these.
        shown = files.to_depth(files.read(target), [np.uint8]).pixels
    else:
        shown = displayed(target)
    assert difference(shown, scene()) < 3


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_sixteen_bits_and_alpha(convert, tmp_path, suffix):
    pixels, source = with_alpha(deep_scene()), tmp_path / f"a{suffix}"
    imagecodecs.imwrite(source, pixels) if suffix == ".png" else tifffile.imwrite(source, pixels)
    result = imagecodecs.imread(convert(source, suffix))
    assert result.dtype == np.uint16
    assert len(np.unique(result[..., 0])) > 1000
    assert_array_equal(result[..., 3], pixels[..., 3])


@pytest.mark.parametrize("space", ["p3", "adobe", "prophoto"])
def test_wide_gamut_matches_its_srgb_twin(convert, route, plain_result, tmp_path, space):
    wide = recoloured(scene(), SRGB, PROFILES[space])
    result = convert(put(tmp_path / "a.png", wide, icc_profile=PROFILES[space]))
    if route is ROUTES["compress"]:  # The twins lose different details.
        assert difference(displayed(result), scene()) < 2 + 1.5 * difference(plain_result, scene())
    else:
        assert difference(displayed(result), plain_result) < 1.5
    if route is not ROUTES["tonemap"]:
        assert opened(result).info["icc_profile"] == PROFILES[space]


def test_enhance_keeps_colours_that_srgb_lacks(tmp_path):
    green = (scene() * [0, 1, 0]).astype(np.uint8)
    source = put(tmp_path / "a.png", green, icc_profile=PROFILES["p3"])
    assert run("enhance", source, "-o", tmp_path / "b.png") == 0
    # The nearest green of sRGB would have a red of about half its green.
    assert np.asarray(opened(tmp_path / "b.png"))[..., 0].mean() < 15


def test_cmyk_matches_its_srgb_twin(convert, tmp_path):
    inks = Image.fromarray(scene()).convert("CMYK")
    source = put(tmp_path / "a.tif", inks, icc_profile=cmyk_profile())
    twin = put(tmp_path / "b.png", files.read(source).pixels)
    assert_array_equal(displayed(convert(source)), displayed(convert(twin)))


def unusual_and_plain(kind, folder):
    image, odd, plain = Image.fromarray(scene()), folder / "odd.png", folder / "plain.png"
    match kind:
        case "palette":
            return put(odd, image.quantize()), put(plain, image.quantize().convert("RGB"))
        case "1-bit":
            return put(odd, image.convert("1")), put(plain, image.convert("1").convert("L"))
        case "interlaced":
            odd.write_bytes(interlaced_png(scene()))
            return odd, put(plain, image)
        case "gray with alpha":
            return put(odd, image.convert("LA")), put(plain, image.convert("L"))
        case "progressive":
            return put(folder / "odd.jpg", image, progressive=True), put(folder / "b.jpg", image)
        case "capitals":
            return put(folder / "ODD.JPG", image), put(folder / "b.jpg", image)
        case "misnamed":
            return put(folder / "odd.jpg", image, format="png"), put(plain, image)
        case "markup":
            return put(folder / "[a] <b>$x$ 写真 ?%s.png", image), put(plain, image)


@pytest.mark.parametrize(
    "kind",
    [
        "palette",
        "1-bit",
        "interlaced",
        "gray with alpha",
        "progressive",
        "capitals",
        "misnamed",
        "markup",
    ],
)
def test_unusual_forms_equal_the_plain_one(convert, tmp_path, capsys, kind):
    odd, plain = unusual_and_plain(kind, tmp_path)
    first, second = (files.read(convert(path)).colour for path in (odd, plain))
    assert_array_equal(first, second)
    assert odd.name in capsys.readouterr().err


@pytest.mark.parametrize("suffix", [".jpg", ".bmp", ".ppm"])
def test_hidden_pixels_stay_hidden(convert, tmp_path, suffix):
    pixels = np.dstack([scene(), np.full((40, 56), 255, np.uint8)])
    pixels[:, :16, 3] = 0
    shown = displayed(convert(put(tmp_path / "a.png", pixels), suffix))
    assert shown[:, :16].min() >= 253
    assert shown[:, 16:].mean() < 200


def bad_file(kind, folder):
    path = folder / "bad.png"
    contents = {
        "truncated": lambda: png_with(scene())[:2000],
        "empty": lambda: b"",
        "not an image": lambda: b"<html>404</html>",
        "limit of 250 megapixels": giant_png,
    }
    if kind in contents:
        path.write_bytes(contents[kind]())
    elif kind == "several pages":
        put(path, scene(), save_all=True, append_images=[Image.fromarray(255 - scene())])
    return path


@pytest.mark.parametrize("command", [*WRITERS, "compare", "reproduce"])
@pytest.mark.parametrize(
    "cause",
    [
        "truncated",
        "empty",
        "not an image",
        "No such file",
        "several pages",
        "limit of 250 megapixels",
    ],
)
def test_bad_input_gets_one_line_and_no_output(tmp_path, capsys, command, cause):
    source, target = bad_file(cause, tmp_path), tmp_path / f"out{WRITERS.get(command, '')}"
    more = [source] if command == "compare" else ["-o", target]
    assert run(command, source, *more) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line.partition(f"{source}: ")[2]
    assert set(tmp_path.iterdir()) <= {source}


@pytest.mark.parametrize(("first", "second"), [ROUTES["transform"], ROUTES["compress"]])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cut_file_of_our_own_gets_one_line(tmp_path, capsys, first, second, kept):
    stored = tmp_path / f"a{first[1]}"
    assert run(first[0], put(tmp_path / "a.png", scene()), "-o", stored) == 0
    os.truncate(stored, int(kept * stored.stat().st_size))
    capsys.readouterr()
    assert run(second[0], stored, "-o", tmp_path / "b.png") == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.count(str(stored)) == 1
    assert "Error" not in line
    assert not (tmp_path / "b.png").exists()


@pytest.mark.parametrize("command", WRITERS)
def test_unwritable_output(tmp_path, capsys, command):
    source = put(tmp_path / "a.png", scene())
    assert run(command, source, "-o", source / f"out{WRITERS[command]}") == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "not a writable folder" in line


@pytest.mark.parametrize("command", WRITERS)
def test_nothing_is_replaced_unless_asked(tmp_path, capsys, command):
    source = put(tmp_path / f"a{WRITERS[command]}", scene(), format="png")
    other, original = tmp_path / f"b{WRITERS[command]}", source.read_bytes()
    other.write_text("mine")
    for target in (source, other):
        assert run(command, source, "-o", target) == 1
        assert "--overwrite" in capsys.readouterr().err
    assert (source.read_bytes(), other.read_text()) == (original, "mine")
    assert run(command, source, "-o", other, "--overwrite") == 0
    assert other.read_bytes() != b"mine"


def test_like_names_in_a_batch_keep_their_own_results(route, tmp_path):
    names = {"x/a.png": 40, "x/a.jpg": 48, "y/a.png": 56}
    inputs = [put(tmp_path / name, scene()[:, :width]) for name, width in names.items()]
    for command, _ in route:
        assert run(command, *inputs, "-o", tmp_path / command) == 0
        inputs = [tmp_path / command]
    assert sorted(opened(path).width for path in inputs[0].rglob("a*.*")) == [40, 48, 56]


def test_a_compressed_file_is_an_image_like_any_other(tmp_path):
    source = put(tmp_path / "a.png", scene(), icc_profile=PROFILES["p3"])
    assert run("compress", source, "-o", tmp_path / "a.dnt") == 0
    assert run("decompress", tmp_path / "a.dnt", "-o", tmp_path / "b.png") == 0
    assert run("enhance", tmp_path / "a.dnt", "-o", tmp_path / "c.png", "--gamma", 1) == 0
    assert (tmp_path / "c.png").read_bytes() == (tmp_path / "b.png").read_bytes()


def test_tonemap_shows_both_ends_of_the_range(tmp_path):
    light = scene().astype(np.float32) / 255
    light[:, :28] *= 1e-2
    light[:, 28:] *= 1e2
    tifffile.imwrite(tmp_path / "a.tif", light, photometric="rgb")
    files.write(tmp_path / "a.exr", files.to_radiance(files.Picture(light)))
    assert run("tonemap", tmp_path / "a.tif", tmp_path / "a.exr", "-o", tmp_path / "out") == 0
    shown = displayed(tmp_path / "out/a.exr.jpg")
    assert 5 < shown[:, :28].mean() < shown[:, 28:].mean() < 250
    assert_array_equal(displayed(tmp_path / "out/a.tif.jpg"), shown)


@pytest.mark.parametrize("suffix", [".exr", ".tif"])
def test_floats_far_above_one_are_not_clipped(tmp_path, suffix):
    source, light = tmp_path / f"a{suffix}", scene().astype(np.float32)
    files.write(source, files.to_radiance(files.Picture(light)))
    assert run("enhance", source, "-o", tmp_path / f"b{suffix}") == 0
    assert 0 < difference(files.read(tmp_path / f"b{suffix}").pixels, light) < 20
    assert run("transform", source, "-o", tmp_path / "c.npz") == 0
    assert run("inverse", tmp_path / "c.npz", "-o", tmp_path / f"c{suffix}") == 0
    assert difference(files.read(tmp_path / f"c{suffix}").pixels, light) < 0.05


@pytest.mark.parametrize(("dtype", "black", "step"), [("u2", 0, 16), ("i2", -1000, 4)])
def test_instrument_data_keeps_its_scale_in_tiff_and_fills_a_jpeg(tmp_path, dtype, black, step):
    gray, source = scene()[..., 1], tmp_path / "a.tif"
    gray[0, :2] = 0, 255
    tifffile.imwrite(source, black + step * gray.astype(dtype))
    assert run("enhance", source, "-o", tmp_path / "b.tif", "--compare") == 0
    assert run("enhance", source, "-o", tmp_path / "b.jpg") == 0
    result = (tifffile.imread(tmp_path / "b.tif") - black) / step
    assert 0 < difference(result, gray) < 15
    assert difference(displayed(tmp_path / "b.jpg")[..., 0], result) < 2
    assert difference(displayed(tmp_path / "b.tif.compare.jpg")[:, :56, 0], gray) < 2


def test_a_dark_16_bit_file_tagged_srgb_is_not_taken_for_14_bits(tmp_path):
    dark = deep_scene() // 4
    files.write(tmp_path / "a.png", files.Picture(dark, {"icc": SRGB}))
    assert run("enhance", tmp_path / "a.png", "-o", tmp_path / "b.png") == 0
    assert_array_equal(imagecodecs.imread(tmp_path / "b.png"), enhance(dark, data_range=65535))


def test_a_fitted_model_serves_transform_and_enhance(tmp_path):
    source, model = put(tmp_path / "a.png", scene()), tmp_path / "model.npz"
    assert run("fit", source, "-o", model) == 0
    assert run("transform", source, "-o", tmp_path / "own.npz", "--model", model) == 0
    assert run("transform", source, "-o", tmp_path / "default.npz") == 0
    assert (tmp_path / "own.npz").read_bytes() != (tmp_path / "default.npz").read_bytes()
    for name, more in [("exact.png", []), ("near.png", ["--near", source])]:
        assert run("inverse", tmp_path / "own.npz", "-o", tmp_path / name, *more) == 0
        assert_array_equal(displayed(tmp_path / name), scene())
    assert (
        run("enhance", source, "-o", tmp_path / "b.png", "--method", "paper", "--model", model) == 0
    )
