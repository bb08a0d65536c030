"""Damage .dnt files and decode them: python tests/dnt_fuzz.py COUNT [SEED]

Numba checks no bounds by default, so for a long run set NUMBA_BOUNDSCHECK=1, and NUMBA_CACHE_DIR to
an empty folder.
"""

import sys
import time
import zlib
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np

import divnorm as dn
from divnorm.codec import container, decoder, read_metadata
from divnorm.codec.levels import reconstruct, stream_count
from divnorm.codec.model import released_model
from divnorm.codec.rangecoder import Reader
from divnorm.samples import photograph


def sound_files():
    image = photograph()[150:, 250:]
    deep = np.dstack([image, image[..., 0]])[:9, :14] * np.uint16(16)
    return [
        dn.encode(image[:24, :31], quality=60, metadata={"icc": b"profile", "dpi": b"72 72"}),
        dn.encode(image[:37, :18, 0], quality=95, tune="psnr"),
        dn.encode(deep, bpp=60, tune="psnr"),
        dn.encode(image[:1, :50, :2] / 200, linear=True),
        dn.encode(image[:1, :1]),
    ]


def sealed(body):
    return bytes(body) + zlib.crc32(body).to_bytes(4)


def damage(data, rng):
    """Change, cut, insert or repeat some bytes, half of the time in the header."""
    data = bytearray(data)
    for _ in range(rng.geometric(0.6)):
        at = rng.integers(max(len(data), 1) if rng.random() < 0.5 else 56)
        count = rng.geometric(0.3)
        match rng.integers(6):
            case 0 if at < len(data):
                data[at] ^= 1 << rng.integers(8)
            case 1:
                data[at : at + count] = rng.bytes(count)
            case 2:
                data[at : at + count] = bytes([rng.choice([0, 1, 127, 128, 255])] * count)
            case 3:
                del data[at : at + (count if rng.random() < 0.5 else len(data))]
            case 4:
                data[at:at] = rng.bytes(count)
            case _:
                data[at:at] = data[at : at + count]
    return bytes(data)


def run_kernels_on_noise(data, rng):
    """Decode random streams under a random header, with none of the decoder's early exits."""
    header = container.unpack(data).header
    shape = (300, 230) if rng.random() < 0.002 else tuple(rng.integers(1, 40, 2).tolist())
    header = replace(
        header,
        layout=replace(header.layout, shape=shape),
        coarseness=int(rng.integers(10241)),
        tilts=tuple(rng.integers(-128, 128, 8).tolist()),
        masking=int(rng.integers(256)),
        knee=int(rng.integers(256)),
        ceiling=int(rng.integers(8, 129)),
        matrix=tuple(rng.integers(-128, 128, len(header.matrix)).tolist()),
        means=tuple(rng.integers(-(2**23), 2**23, len(header.means)).tolist()),
    )
    # Zeros answer yes to everything, which makes the largest coefficients.
    noise = rng.integers(0, 256, 4000, np.uint8) * (rng.random(4000) < rng.choice([0.02, 0.5, 1]))
    readers = [Reader(noise[: rng.integers(4000)].tobytes()) for _ in range(stream_count(shape))]

    def read_stripe(stripe):
        for plane, orientation in np.ndindex(header.layout.planes, 3):
            stripe.code(stripe.open_band(plane, orientation), readers[stripe.index])

    def write_rows(rows, planes):
        assert np.isfinite(decoder.to_pixels(planes, header.layout, header.matrix)).all()

    reconstruct(header, released_model(), read_stripe, write_rows)


def fuzz(count, seed):
    """Return how often each outcome came up, and the longest time. A wrong picture fails."""
    rng, outcomes, slowest = np.random.default_rng(seed), Counter(), 0
    originals = [(data, dn.decode(data)) for data in sound_files()]
    for index in range(count):
        data, pixels = originals[rng.integers(len(originals))]
        if index % 10 == 0:
            run_kernels_on_noise(data, rng)
            outcomes["noise through the kernels"] += 1
            continue
        kind = "stale checksum" if index % 10 == 1 else "valid checksum"
        damaged = damage(data, rng) if index % 10 == 1 else sealed(damage(data[:-4], rng))
        start = time.process_time()
        with suppress(dn.DivnormError):
            read_metadata(damaged)
        try:
            assert np.array_equal(dn.decode(damaged), pixels), damaged
            outcomes[f"{kind}, right picture"] += 1
        except dn.DivnormError:
            outcomes[f"{kind}, refused"] += 1
        slowest = max(slowest, time.process_time() - start)
    return outcomes, slowest


if __name__ == "__main__":
    outcomes, slowest = fuzz(int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0)
    print(dict(outcomes), f"slowest: {slowest:.3f} s")
