"""What the benchmarks share: clocks, peak memory, and photographs of a given size."""

import ctypes
import re
import time
from pathlib import Path

import numpy as np
from PIL import Image


def seconds(function, budget=0.5, most=9):
    """Return the best of as many runs as fit in the budget."""
    times = []
    while len(times) < most and sum(times) < budget:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def side_by_side(functions, rounds=5):
    """Return each function's best time over alternating runs, after one to warm up."""
    times = [[seconds(function, most=1) for function in functions] for _ in range(rounds + 1)]
    return np.min(times[1:], axis=0)


def with_peak_memory(function):
    """Return the function's result, and the megabytes by which it raised the peak (Linux)."""

    def megabytes(field):
        return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = megabytes("VmRSS")
    return function(), megabytes("VmHWM") - before


def photographs(folder, mode):
    return [np.asarray(Image.open(path).convert(mode)) for path in sorted(Path(folder).iterdir())]


def mosaic(photos, height, width):
    """Tile photographs at their own scale; enlarging them would make the picture too easy."""
    side = min(min(photo.shape[:2]) for photo in photos)
    rows, columns = -(-height // side), -(-width // side)
    tiles = [photos[index % len(photos)][:side, :side] for index in range(rows * columns)]
    whole = np.vstack([np.hstack(tiles[row * columns :][:columns]) for row in range(rows)])
    return whole[:height, :width].copy()
