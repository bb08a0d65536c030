"""Files for the tests, written and read without divnorm's own code."""

import io
import itertools
import struct
import zlib

import imagecodecs
import numpy as np
from PIL import Image, ImageOps
from PIL.ExifTags import GPS, IFD, Base

from divnorm.samples import photograph

SRGB = imagecodecs.cms_profile("srgb")
_D65, _D50 = (0.3127, 0.329), (0.3457, 0.3585)
_CODES = np.linspace(0, 1, 1024, dtype=np.float32)
_SRGB_CURVE = np.where(_CODES > 0.04045, ((_CODES + 0.055) / 1.055) ** 2.4, _CODES / 12.92)
PROFILES = {
    name: imagecodecs.cms_profile("rgb", primaries=primaries, whitepoint=white, **curve)
    for name, primaries, white, curve in [
        ("p3", (0.68, 0.32, 0.265, 0.69, 0.15, 0.06), _D65, {"transferfunction": _SRGB_CURVE}),
        ("adobe", (0.64, 0.33, 0.21, 0.71, 0.15, 0.06), _D65, {"gamma": 2.2}),
        ("prophoto", (0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001), _D50, {"gamma": 1.8}),
        ("linear", (0.708, 0.292, 0.17, 0.797, 0.131, 0.046), _D65, {"gamma": 1.0}),
    ]
}

# How to store an upright picture so that each EXIF orientation displays it upright.
STORED_AS = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def scene():
    """A 40×56 RGB photograph with no symmetry and muted colours."""
    small = Image.fromarray(photograph()).resize((56, 40), Image.Resampling.BICUBIC)
    return (np.asarray(small) * 0.6 + 50).astype(np.uint8)


def deep_scene():
    """The scene with 16 bits in real use."""
    noise = np.random.default_rng(0).integers(0, 256, (40, 56, 3))
    return (scene().astype(np.uint16) * 256 + noise).astype(np.uint16)


def with_alpha(pixels):
    """Add an alpha that runs from clear at the left to opaque at the right."""
    ramp = np.linspace(0, np.iinfo(pixels.dtype).max, pixels.shape[1]).astype(pixels.dtype)
    return np.dstack([pixels, np.broadcast_to(ramp, pixels.shape[:2])])


def put(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(path, **options)
    return path


def opened(path):
    import pillow_heif

    pillow_heif.register_heif_opener()
    # From memory, because Pillow reads a TIFF's tags only when they are asked for.
    image = Image.open(io.BytesIO(path.read_bytes()))
    image.load()
    return image


def displayed(path):
    """The RGB values that a colour-managed viewer shows."""
    image = opened(path)
    pixels = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
    icc = image.info.get("icc_profile")
    return recoloured(pixels, icc, SRGB) if icc else pixels


def recoloured(pixels, source, target):
    return imagecodecs.cms_transform(
        pixels, source, target, colorspace="rgb", outcolorspace="rgb", intent=1, flags=0x100
    )


def difference(first, second):
    """The mean absolute difference of two arrays of one shape."""
    assert first.shape == second.shape
    return np.abs(first.astype(float) - second).mean()


def camera_exif(orientation=1):
    exif = Image.Exif()
    exif[Base.Make], exif[Base.Orientation] = "Maker", orientation
    exif[IFD.Exif] = {Base.FNumber: 2.5, Base.DateTimeOriginal: "2020:01:02 03:04:05"}
    exif[IFD.GPSInfo] = {GPS.GPSLatitudeRef: "N"}
    return exif.tobytes()


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png_with(pixels, early=b"", late=b""):
    """A PNG with more chunks before and after its pixels."""
    data = bytes(imagecodecs.png_encode(pixels))
    return data[:33] + early + data[33:-12] + late + data[-12:]


def interlaced_png(pixels):
    starts_and_steps = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4)]
    starts_and_steps += [(2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
    rows = [row for y, x, dy, dx in starts_and_steps for row in pixels[y::dy, x::dx]]
    header = struct.pack(">IIBBBBB", *pixels.shape[1::-1], 8, 2, 0, 0, 1)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b"")
    )


def giant_png():
    """A PNG whose header claims 900 megapixels."""
    data = png_with(scene())
    return data[:8] + chunk(b"IHDR", struct.pack(">II", 30000, 30000) + data[24:29]) + data[33:]


def cmyk_profile():
    """A profile of dull inks, far from what a conversion without a profile assumes."""
    grid = bytes(
        int(value)
        for c, m, y, k in itertools.product((0, 1), repeat=4)
        for value in (
            (255 - 60 * c - 70 * m - 20 * y) * (1 - k),
            128 + (-20 * c + 30 * m) * (1 - k),
            128 + (-25 * c + 35 * y) * (1 - k),
        )
    )
    identity = struct.pack(">9i", *(65536 * np.eye(3, dtype=int).ravel()))
    ramp = bytes(range(256))
    table = b"mft1" + bytes(4) + bytes([4, 3, 2, 0]) + identity + ramp * 4 + grid + ramp * 3
    header = struct.pack(">I4x4s12s12x4s", 144 + len(table), b"\2\x10", b"prtrCMYKLab ", b"acsp")
    header = header.ljust(68, b"\0") + struct.pack(">3i", 63190, 65536, 54061)
    return header.ljust(128, b"\0") + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table
