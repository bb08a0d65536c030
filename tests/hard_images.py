"""Arrays of the kinds that break image tools."""

import numpy as np

from divnorm.samples import photograph


def noise(shape, dtype=np.uint8, seed=0):
    values = np.random.default_rng(seed).random(shape)
    if np.dtype(dtype).kind == "f":
        return values.astype(dtype)
    return (values * (np.iinfo(dtype).max + 1)).astype(dtype)


def camera(height=96, width=128):
    return photograph("camera")[100 : 100 + height, 160 : 160 + width]


def grating(period, angle=0.0, size=96):
    y, x = np.mgrid[:size, :size] + 0.5
    return 0.5 + 0.5 * np.cos(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / period)


def _spike():
    image = np.full((48, 64), 0.25, np.float32)
    image[20, 30] = 1
    return image


def _read_only():
    image = camera().copy()
    image.flags.writeable = False
    return image


AWKWARD = {
    **{
        f"{height}x{width}": noise((height, width))
        for height, width in [(1, 1), (2, 2), (1, 64), (8, 8), (33, 33), (64, 96), (96, 64)]
    },
    "129x255": camera(129, 255),
    "300x451": photograph("coffee")[:300, :451],
    "black": np.zeros((40, 40), np.uint8),
    "white": np.full((40, 40), 65535, np.uint16),
    "gray": np.full((40, 41), 0.5, np.float32),
    "nearly constant": 0.5 + 1e-7 * noise((40, 40), np.float64),
    "spike": _spike(),
    "text": np.kron(noise((20, 30)) > 170, np.full((3, 2), 255, np.uint8)),
    "bool": noise((32, 32)) > 128,
    "one channel": camera()[..., None],
    "gray and alpha": noise((24, 40, 2)),
    "colour and alpha": noise((24, 40, 4), np.uint16),
    "12 bits": camera().astype(np.uint16) * 16,
    "int16": (camera() * 15.68 - 1000).astype(np.int16),
    "int64": camera().astype(np.int64),
    "big-endian": (camera().astype(np.uint16) * 257).astype(">u2"),
    "big-endian float": (camera() / 255).astype(">f4"),
    "read-only": _read_only(),
    "strided": photograph("coffee")[200:0:-3, :240:2],
    "saturated": (noise((32, 32, 3)) > 128) * np.uint16(65535),
    "float16": (camera() / 255).astype(np.float16),
    "float32": noise((70, 50), np.float32),
    "float64": camera() / 255,
    "grating": grating(8).astype(np.float32),
    "fine oblique grating": grating(3.7, 0.5).astype(np.float32),
    "grid": ((np.indices((64, 96)) % 8 == 0).any(0) * 255).astype(np.uint8),
    "faint grating": (0.35 + 0.3 * grating(8)).astype(np.float32),
    "checkerboard": np.kron(np.indices((32, 32)).sum(0) % 2, np.full((2, 2), 255)).astype(np.uint8),
}
