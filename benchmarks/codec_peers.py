"""The codecs and scores that the codec benchmarks compare."""

import io
from functools import partial

import imagecodecs
import numpy as np
from PIL import Image
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter

import divnorm as dn

MS_SSIM_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)


def with_pillow(pixels, kind, **options):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, kind, **options)
    return stream.getvalue()


def from_pillow(data, gray):
    return np.asarray(Image.open(io.BytesIO(data)).convert("L" if gray else "RGB"))


def avif(pixels, quality, speed=6, tune=None):
    options = {"advanced": {"tune": tune}} if tune else {}
    options["subsampling"] = "4:0:0" if pixels.ndim == 2 else "4:4:4"
    return with_pillow(
        pixels, "AVIF", quality=quality, speed=speed, max_threads=dn.get_threads(), **options
    )


def jpeg_2000(pixels, bpp):
    colour = pixels.ndim == 3
    ratio = (24 if colour else 8) / bpp
    options = {"irreversible": True, "no_jp2": True, "mct": int(colour)}
    return with_pillow(pixels, "JPEG2000", quality_layers=[ratio], **options)


def divnorm(tune):
    def encode(pixels, quality):
        return dn.encode(pixels, quality=quality, tune=tune)

    return encode, lambda data, gray: dn.decode(data), range(0, 101, 10)


AVIF_QUALITIES = (0, 10, 20, 32, 44, 56, 68, 80, 88, 94, 98)
# Each has encode(pixels, setting), decode(data, gray), and its settings from small to large.
CODECS = {
    "divnorm psnr": divnorm("psnr"),
    "divnorm perceptual": divnorm("perceptual"),
    "JPEG": (
        lambda pixels, quality: with_pillow(pixels, "JPEG", quality=quality, optimize=True),
        from_pillow,
        (2, 5, 10, 20, 35, 55, 75, 87, 94, 98),
    ),
    "JPEG 2000": (jpeg_2000, from_pillow, (0.09, 0.15, 0.25, 0.42, 0.7, 1.2, 2.1)),
    "WebP": (
        lambda pixels, quality: with_pillow(pixels, "WEBP", quality=quality, method=6),
        from_pillow,
        (0, 4, 15, 35, 60, 78, 88, 94, 99),
    ),
    "JPEG XL": (
        lambda pixels, distance: imagecodecs.jpegxl_encode(pixels, distance=distance, effort=7),
        lambda data, gray: imagecodecs.jpegxl_decode(data),
        (24, 16, 10, 6.5, 4, 2.5, 1.5, 0.9, 0.5, 0.3),
    ),
    "AVIF psnr": (partial(avif, tune="psnr"), from_pillow, AVIF_QUALITIES),
    "AVIF": (avif, from_pillow, AVIF_QUALITIES),
    "AVIF psnr, speed 2": (
        partial(avif, speed=2, tune="psnr"),
        from_pillow,
        (4, 30, 58, 86),
    ),
    "AVIF, speed 2": (partial(avif, speed=2), from_pillow, (4, 30, 58, 86)),
}


def psnr(original, decoded):
    return 10 * np.log10(255**2 / np.mean((original.astype(np.float64) - decoded) ** 2))


def ms_ssim(original, decoded):
    """Wang, Simoncelli and Bovik's score of the luma, as −10 log₁₀(1 − score)."""
    if original.ndim == 3:
        original, decoded = (image @ [0.299, 0.587, 0.114] for image in (original, decoded))
    x, y, score = np.float32(original) - 128, np.float32(decoded) - 128, 1.0
    for scale, weight in enumerate(MS_SSIM_WEIGHTS):
        moments = gaussian_filter([x, y, x * x + y * y, (x - y) ** 2], 1.5, radius=5, axes=(1, 2))
        mean_x, mean_y, power, error = moments[:, 5:-5, 5:-5]
        offset = (mean_x - mean_y) ** 2
        similarity = 1 - (error - offset) / (power - mean_x**2 - mean_y**2 + (0.03 * 255) ** 2)
        if scale == len(MS_SSIM_WEIGHTS) - 1:
            similarity *= 1 - offset / (
                (mean_x + 128) ** 2 + (mean_y + 128) ** 2 + (0.01 * 255) ** 2
            )
        score *= similarity.mean(dtype=np.float64) ** weight
        x, y = (halved(image) for image in (x, y))
    return -10 * np.log10(1 - score)


def halved(image):
    even = image[: len(image) // 2 * 2, : image.shape[1] // 2 * 2]
    return (even[::2, ::2] + even[::2, 1::2] + even[1::2, ::2] + even[1::2, 1::2]) / 4


def bd_rate(curve, anchor, lowest=0.1, highest=2.0):
    """Return the mean change in size at equal score, in %, from two arrays of (bpp, score).

    It spans the scores that both reach, as far as the anchor spends `lowest` to `highest` bpp.
    """

    def rising(points):
        points = np.array(sorted(map(tuple, points)))
        best = np.maximum.accumulate(points[:, 1])
        return points[np.diff(best, prepend=-np.inf) > 0]

    curve, anchor = rising(curve), rising(anchor)
    low, high = np.interp(np.log([lowest, highest]), np.log(anchor[:, 0]), anchor[:, 1])
    scores = np.linspace(max(low, curve[0, 1]), min(high, curve[-1, 1]), 100)
    ours, theirs = (PchipInterpolator(c[:, 1], np.log(c[:, 0]))(scores) for c in (curve, anchor))
    return 100 * np.expm1(np.mean(ours - theirs))
