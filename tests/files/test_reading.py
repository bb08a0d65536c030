import io
import os
import struct
import sys

import imagecodecs
import numpy as np
import OpenImageIO as oiio
import pillow_heif
import pytest
import tifffile
from image_files import (
    PROFILES,
    SRGB,
    STORED_AS,
    camera_exif,
    chunk,
    cmyk_profile,
    deep_scene,
    difference,
    giant_png,
    png_with,
    put,
    scene,
    with_alpha,
)
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms

import divnorm as dn
from divnorm import DivnormError, files
from divnorm.files.boxes import jxl_size
from divnorm.files.containers import webp_chunks, webp_size


@pytest.fixture
def read_bytes(tmp_path):
    def read(data):
        (tmp_path / "image").write_bytes(data)
        return files.read(tmp_path / "image")

    return read


def tiff_bytes(pixels, **options):
    stream = io.BytesIO()
    tifffile.imwrite(stream, pixels, **options)
    return stream.getvalue()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif", ".heic"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pixels_come_upright(tmp_path, suffix, orientation):
    pillow_heif.register_heif_opener()
    stored = np.ascontiguousarray(STORED_AS[orientation](scene()))
    options = {} if suffix == ".tif" else {"quality": 98}
    path = put(tmp_path / f"a{suffix}", stored, exif=camera_exif(orientation), **options)
    assert difference(files.read(path).pixels, scene()) < 3


@pytest.mark.parametrize("orientation", range(2, 9))
def test_jpeg_xl_comes_upright(read_bytes, orientation):
    stored = np.ascontiguousarray(STORED_AS[orientation](scene()))
    data = bytes(
        imagecodecs.jpegxl_encode(stored, distance=0.1, lossless=False, usecontainer=False)
    )
    # No encoder here sets an orientation, so the header of defaults is spelled out, with one.
    size = int.from_bytes(data[2:4], "little") % 2**14
    fields = 0b10 | (orientation - 1) << 2 | 0b1_00_111_00_1_000 << 8
    turned = data[:2] + (size | fields << 14).to_bytes(5, "little") + data[4:]
    assert difference(read_bytes(turned).pixels, scene()) < 3


def test_dnt_comes_upright_with_its_metadata(read_bytes):
    metadata = {"exif": camera_exif(6)[6:], "icc": PROFILES["p3"], "dpi": b"300 150"}
    picture = read_bytes(dn.encode(np.rot90(scene()), quality=95, metadata=metadata))
    assert difference(picture.pixels, scene()) < 3
    assert picture.metadata == metadata | {"exif": camera_exif(1)[6:], "dpi": b"150 300"}


def test_exif_after_the_pixels_of_a_png_counts(read_bytes):
    data = png_with(np.rot90(scene()).copy(), late=chunk(b"eXIf", camera_exif(6)[6:]))
    assert_array_equal(read_bytes(data).pixels, scene())


def test_xmp_orientation_is_reset_too(tmp_path):
    path = put(tmp_path / "a.jpg", scene(), exif=camera_exif(6), xmp=b'<x tiff:Orientation="6"/>')
    assert files.read(path).metadata["xmp"] == b'<x tiff:Orientation="1"/>'


def test_damaged_exif_never_costs_the_pixels(read_bytes):
    rng, exif = np.random.default_rng(0), camera_exif()[6:]
    for _ in range(40):
        damaged = np.frombuffer(exif, np.uint8)[: rng.integers(8, len(exif))].copy()
        damaged[rng.integers(4, len(damaged), 2)] = rng.integers(9, 256, 2)
        picture = read_bytes(png_with(scene(), chunk(b"eXIf", damaged.tobytes())))
        assert_array_equal(picture.pixels, scene())


@pytest.mark.parametrize(
    "encode",
    [
        imagecodecs.png_encode,
        lambda pixels: imagecodecs.jpegxl_encode(pixels, lossless=True),
        lambda pixels: tiff_bytes(pixels, photometric="rgb", extrasamples=["unassalpha"]),
        lambda pixels: tiff_bytes(pixels, byteorder=">", tile=(16, 16), compression="zlib"),
        lambda pixels: tiff_bytes(pixels, bigtiff=True),
        lambda pixels: tiff_bytes(pixels, bigtiff=True, byteorder=">"),
    ],
)
def test_sixteen_bits_and_alpha_are_exact(read_bytes, encode):
    pixels = with_alpha(deep_scene())
    assert_array_equal(read_bytes(encode(pixels)).pixels, pixels, strict=True)


@pytest.mark.parametrize(
    "encode",
    [
        lambda pixels: imagecodecs.jpeg_encode(pixels >> 4, 100, bitspersample=12),
        lambda pixels: imagecodecs.avif_encode(pixels >> 6, 100, bitspersample=10, speed=10),
        lambda pixels: b"P6 56 40 4095\n" + (pixels >> 4).astype(">u2").tobytes(),
    ],
)
def test_ten_and_twelve_bits_fill_sixteen(read_bytes, encode):
    assert difference(read_bytes(encode(deep_scene())).pixels, deep_scene()) < 700


@pytest.mark.parametrize("dtype", [np.int16, np.uint32, np.float16, np.float32, np.float64])
def test_scientific_tiffs_keep_their_type(read_bytes, dtype):
    pixels = scene()[..., 0].astype(dtype)
    assert_array_equal(read_bytes(tiff_bytes(pixels)).pixels, pixels, strict=True)


def test_white_is_zero_and_planar_tiffs(read_bytes):
    gray, planes = scene()[..., 0], np.moveaxis(scene(), -1, 0)
    assert_array_equal(read_bytes(tiff_bytes(255 - gray, photometric="miniswhite")).pixels, gray)
    planar = tiff_bytes(planes, photometric="rgb", planarconfig="separate")
    assert_array_equal(read_bytes(planar).pixels, scene())


def test_padding_in_a_bmp_is_not_alpha(tmp_path):
    path = put(tmp_path / "a.bmp", np.dstack([scene(), np.zeros((40, 56), np.uint8)]))
    assert_array_equal(files.read(path).pixels, scene())


def test_a_run_length_bmp(read_bytes):
    header = struct.pack("<2s8xIIiiHHI12xI4x", b"BM", 62, 40, 3, 1, 1, 8, 1, 2)
    palette, runs = bytes([0, 0, 0, 0, 30, 20, 10, 0]), bytes([3, 1, 0, 0, 0, 1])
    assert read_bytes(header + palette + runs).pixels.tolist() == [[[10, 20, 30]] * 3]


def test_a_profile_in_a_bmp(read_bytes):
    header = bytearray(struct.pack("<2s8xIIiiHH", b"BM", 138, 124, 4, 1, 1, 24).ljust(138, b"\0"))
    header[70:74], header[126:134] = b"DEBM", struct.pack("<II", 136, len(PROFILES["adobe"]))
    assert read_bytes(header + bytes(12) + PROFILES["adobe"]).metadata["icc"] == PROFILES["adobe"]


def test_premultiplied_tiff_is_divided_out(read_bytes):
    pixels = np.full((4, 4, 4), (100, 50, 0, 128), np.uint8)
    picture = read_bytes(tiff_bytes(pixels, photometric="rgb", extrasamples=["assocalpha"]))
    assert picture.pixels[0, 0].tolist() == [199, 100, 0, 128]


def test_a_scanners_thumbnail_is_not_a_page(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(scene())
        file.write(scene()[::4, ::4], subfiletype=1)
    assert_array_equal(files.read(tmp_path / "a.tif").pixels, scene())


def test_a_raw_files_preview_is_not_taken_for_the_photograph(read_bytes):
    with pytest.raises(DivnormError, match="camera raw"):
        read_bytes(tiff_bytes(scene(), subfiletype=1))


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_cmyk_goes_through_its_profile(tmp_path, suffix):
    inks = Image.fromarray(scene()).convert("CMYK")
    profiles = (ImageCms.ImageCmsProfile(io.BytesIO(icc)) for icc in (cmyk_profile(), SRGB))
    expected = np.asarray(ImageCms.profileToProfile(inks, *profiles, outputMode="RGB"))
    options = {"quality": 100} if suffix == ".jpg" else {}
    tagged = files.read(put(tmp_path / f"a{suffix}", inks, icc_profile=cmyk_profile(), **options))
    assert difference(tagged.pixels, expected) < 1.5 < 10 < difference(expected, scene())
    assert "icc" not in tagged.metadata
    assert difference(files.read(put(tmp_path / f"b{suffix}", inks, **options)).pixels, scene()) < 1


@pytest.mark.parametrize(
    ("chunks", "shown"),
    [
        (chunk(b"gAMA", struct.pack(">I", 100000)), 188),
        (chunk(b"gAMA", struct.pack(">I", 45455)), 128),
        (chunk(b"cICP", bytes([1, 8, 0, 1])), 188),
        (chunk(b"cICP", bytes([12, 13, 0, 1])), 128),
        (chunk(b"cICP", bytes([9, 18, 0, 1])), 82),
        (chunk(b"cICP", bytes([9, 16, 0, 1])), 154),
    ],
)
def test_colour_stated_without_a_profile(read_bytes, chunks, shown):
    picture = read_bytes(png_with(np.full((4, 4, 3), 128, np.uint8), chunks))
    assert picture.pixels.max() == 128
    np.testing.assert_allclose(files.to_srgb(picture), shown, atol=1)


def test_an_rgb_profile_on_gray_pixels_is_ignored(tmp_path):
    path = put(tmp_path / "a.jpg", scene()[..., 0], icc_profile=PROFILES["adobe"])
    assert "icc" not in files.read(path).metadata


def test_a_damaged_profile_is_named():
    picture = files.Picture(scene(), {"icc": PROFILES["adobe"][:200]})
    with pytest.raises(DivnormError, match="ICC profile is damaged"):
        files.to_srgb(picture)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp", ".gif", ".avif", ".heic", ".mpo"])
def test_several_frames_are_refused(tmp_path, suffix):
    pillow_heif.register_heif_opener()
    more = [Image.fromarray(255 - scene())]
    path = put(tmp_path / f"a{suffix}", scene(), save_all=True, append_images=more)
    with pytest.raises(DivnormError, match="several pages or frames"):
        files.read(path)


def test_an_animated_jpeg_xl_is_refused(read_bytes):
    with pytest.raises(DivnormError, match="several pages or frames"):
        read_bytes(imagecodecs.jpegxl_encode(np.stack([scene(), 255 - scene()])))


@pytest.mark.parametrize(("shrink", "xmp"), [(2, b""), (1, b"<x hdrgm:Version='1.0'/>")])
def test_a_phones_preview_or_gain_map_is_not_a_frame(tmp_path, shrink, xmp):
    more = [Image.fromarray(255 - scene()).reduce(shrink)]
    path = put(tmp_path / "a.mpo", scene(), save_all=True, append_images=more, xmp=xmp)
    assert difference(files.read(path).pixels, scene()) < 8


@pytest.mark.parametrize("suffix", sorted(set(files.WRITABLE) - {".pgm"}))
@pytest.mark.parametrize("kept", [0.03, 0.5, 0.95])
def test_truncated_files_are_refused_quietly(tmp_path, capfd, suffix, kept):
    data, path = files.encode(files.Picture(scene()), suffix), tmp_path / f"a{suffix}"
    path.write_bytes(data[: int(kept * len(data))])
    with pytest.raises(DivnormError, match=r"a\.\w+: .*(truncated|not an image)"):
        files.read(path)
    assert capfd.readouterr().err == ""


def test_a_png_with_a_wrong_byte_is_refused_quietly(read_bytes, capfd):
    data = bytearray(png_with(scene()))
    data[2000] ^= 1
    with pytest.raises(DivnormError, match="damaged"):
        read_bytes(data)
    assert capfd.readouterr().err == ""


def test_a_jpeg_with_a_hole_is_refused(read_bytes):
    data = bytes(imagecodecs.jpeg_encode(scene(), 95))
    with pytest.raises(DivnormError, match="damaged"):
        read_bytes(data[:-700] + data[-2:])


def giant_jpeg():
    data = bytearray(imagecodecs.jpeg_encode(scene()))
    struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, 30000, 30000)
    return bytes(data)


def giant_tiff():
    stream = io.BytesIO(tiff_bytes(scene()))
    with tifffile.TiffFile(stream) as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages[0].tags[tag].overwrite(30000)
    return stream.getvalue()


def giant_avif():
    data = bytearray(imagecodecs.avif_encode(scene(), speed=10))
    struct.pack_into(">II", data, data.index(b"ispe") + 8, 30000, 30000)
    return bytes(data)


@pytest.mark.parametrize(
    ("make", "suffix"),
    [
        (giant_png, ".png"),
        (giant_jpeg, ".jpg"),
        (giant_tiff, ".tif"),
        (giant_avif, ".avif"),
        (lambda: b"P5 30000 30000 255 " + bytes(100), ".pgm"),
        (
            lambda: bytes([0xFF, 0x0A]) + (2 << 1 | 29999 << 3 | 1 << 21).to_bytes(10, "little"),
            ".jxl",
        ),
    ],
)
def test_a_giant_header_is_refused(tmp_path, make, suffix):
    (tmp_path / f"a{suffix}").write_bytes(make())
    with pytest.raises(DivnormError, match="limit of 250 megapixels"):
        files.read(tmp_path / f"a{suffix}")


def test_jpeg_xl_sizes_are_read_from_the_header():
    sizes = [(8, 8), (16, 24), (90, 160), (600, 9), (1, 9000)]
    for container, (height, width) in enumerate(sizes):
        pixels = np.zeros((height, width), np.uint8)
        data = imagecodecs.jpegxl_encode(pixels, effort=1, usecontainer=container % 2)
        assert jxl_size(bytes(data)) == (width, height)


@pytest.mark.parametrize("options", [{}, {"lossless": True}, {"xmp": b"<x/>"}])
def test_webp_sizes_are_read_from_the_header(tmp_path, options):
    data = put(tmp_path / "a.webp", scene(), **options).read_bytes()
    assert webp_size(dict(webp_chunks(data))) == (56, 40)


def test_exr_layers_are_not_mistaken_for_alpha(tmp_path):
    spec = oiio.ImageSpec(4, 4, 4, "float")
    spec.channelnames, spec.alpha_channel = ("R", "G", "B", "Z"), -1
    oiio.ImageBuf(spec).write(str(tmp_path / "a.exr"))
    with pytest.raises(DivnormError, match="channels R, G, B, Z"):
        files.read(tmp_path / "a.exr")


def test_heic_names_its_extra(monkeypatch, read_bytes):
    data = files.encode(files.Picture(scene()), ".heic")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(DivnormError, match=r"extra .heic.*\.\[heic\]"):
        read_bytes(data)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have only Unicode names")
def test_a_name_that_is_not_utf8(tmp_path):
    path = put(tmp_path / os.fsdecode(b"caf\xe9.png"), scene())
    assert_array_equal(files.read(path).pixels, scene())
