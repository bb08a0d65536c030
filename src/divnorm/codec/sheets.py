"""Kernels that fill a workspace's sheets from what is already decoded. Sheets have a MARGIN."""

import numpy as np

from divnorm.backends.jit import bare_kernel, inlined, kernel
from divnorm.codec.fixed import ONE, decay, log2, softplus
from divnorm.codec.neighbourhood import MARGIN
from divnorm.codec.network import BATCH, FINEST_STEP, STRIDE, Longs, Network, Shorts, predict
from divnorm.codec.simd import bit_length, four_values, quotient
from divnorm.codec.symbols import LARGEST
from divnorm.codec.wavelet import Planes

_SLOPE_FLOOR = 1024
_STEEPEST = 512
_TABLE_SIZE = 192


@bare_kernel
def load_low(sheet: Shorts, low: Planes, top: int, unit: int) -> None:
    """Copy the low-pass band from row `top` on, in the sheets' unit, repeating its edges."""
    rows, columns = low.shape
    inverse = np.int32((1 << 32) // unit)
    for y in range(len(sheet)):
        source, row = low[min(max(top + y - MARGIN, 0), rows - 1)], sheet[y]
        inside = row[MARGIN:]
        for x in range(columns):
            inside[x] = (np.int64(source[x]) * inverse + (1 << 31)) >> 32
        for x in range(MARGIN):
            row[x], inside[columns + x] = inside[0], inside[columns - 1]


@bare_kernel
def load_parents(sheets: Shorts, parents: Shorts, top: int) -> None:
    """Enlarge the magnitudes of the coarser level's three bands, out to one beyond the stripe."""
    columns = parents.shape[2]
    for band in range(3):
        for y in range(-1, sheets.shape[1] - 2 * MARGIN + 1):
            if 0 <= (top + y) >> 1 < parents.shape[1]:
                source, row = parents[band, (top + y) >> 1], sheets[band, y + MARGIN, MARGIN:]
                for x in range(columns):
                    row[2 * x] = row[2 * x + 1] = abs(source[x])


@kernel
def gradient_products(first: Shorts, second: Shorts) -> Longs:
    """Return the product of two sheets' gradients, summed around each position with weights 1 2 1.

    The result has a margin of one.
    """
    rows, columns = first.shape[0] - 2 * MARGIN + 2, first.shape[1] - 2 * MARGIN + 2
    products, sums = np.empty(columns + 2, np.int64), np.zeros((rows + 4, columns), np.int64)
    for y in range(rows + 2):
        top = y + MARGIN - 2
        a, a_below = first[top, MARGIN - 2 :], first[top + 1, MARGIN - 2 :]
        b, b_below = second[top, MARGIN - 2 :], second[top + 1, MARGIN - 2 :]
        for x in range(columns + 2):
            across = np.int64(np.int16(a[x + 1] - a[x])) * np.int16(b[x + 1] - b[x])
            down = np.int64(np.int16(a_below[x] - a[x])) * np.int16(b_below[x] - b[x])
            products[x] = across + down
        for dy in range(3):
            row, shift = sums[y + dy], dy & 1
            for x in range(columns):
                row[x] += (products[x] + 2 * products[x + 1] + products[x + 2]) << shift
    return sums[2:-2]


@kernel
def masking_tables(masking: int, knee: int, ceiling: int) -> Planes:
    """Return the two tables that `set_steps` reads, each by eighths of an octave.

    The first turns energy into visibility, 1 / (1 + energy / knee). The second turns a sum of nine
    visibilities into a step, which grows as their mean to the power of −masking / 256.
    """
    tables = np.empty((2, _TABLE_SIZE), np.int32)
    for index in range(_TABLE_SIZE):
        tables[0, index] = decay(softplus((index - knee) << 13)) + 1
        dimming = max((log2(9 * ONE) >> 5) - index, 0)
        step = ((FINEST_STEP << 17) // max(decay(dimming * masking << 5), 1) + 1) >> 1
        tables[1, index] = min(step, ceiling)
    return tables


@kernel
def set_steps(steps: Shorts, classes: Shorts, energy: Longs, tables: Planes, unit: int) -> None:
    """Let the step follow the local contrast, and class the energy by its size in those steps.

    Averaging visibility rather than energy keeps the step fine where an edge meets a flat area.
    """
    offset = 2 * log2(unit) - 32 * 256
    rows, columns = energy.shape
    visible = np.empty((3, columns), np.int32)
    for y in range(rows):
        source, row = energy[y], visible[y % 3]
        for x in range(columns):
            index = min(max((log2(source[x] + 1) + offset) >> 5, 0), _TABLE_SIZE - 1)
            row[x] = tables[0, np.uint64(index)]
        if y >= 2:
            source, top = energy[y - 1, 1:], y - 2 + MARGIN
            chosen, ranks = steps[top, MARGIN:], classes[top, MARGIN:]
            for x in range(columns - 2):
                total = 0
                for dy in range(3):
                    total += visible[dy, x] + visible[dy, x + 1] + visible[dy, x + 2]
                chosen[x] = step = tables[1, np.uint64(log2(total) >> 5)]
                ranks[x] = min(
                    max((bit_length(source[x]) - bit_length(step * step) + 1) >> 1, 0), 4
                )


@kernel
def guess_chroma(guesses: Shorts, luma: Shorts, covariance: Longs, energy: Longs) -> None:
    """Guess that chroma's details follow luma's as its low-pass band follows luma's."""
    rows, columns = energy.shape[0] - 2, energy.shape[1] - 2
    slopes = np.empty(columns, np.int32)
    for y in range(rows):
        for x in range(columns):
            shared, total = covariance[y + 1, x + 1], energy[y + 1, x + 1] + _SLOPE_FLOOR
            slope = min(quotient(abs(shared) << 8, total), _STEEPEST)
            slopes[x] = slope if shared > 0 else -slope
        for band in range(3):
            source, row = luma[band, y + MARGIN, MARGIN:], guesses[band, y + MARGIN, MARGIN:]
            for x in range(columns):
                row[x] = min(max((source[x] * slopes[x] + 128) >> 8, -LARGEST), LARGEST)


@bare_kernel
def mark_wakeful(wake: Shorts, work: Shorts, offsets: Longs, thresholds: Longs) -> None:
    """Mark where the magnitude in any of some sheets reaches its threshold. All are flat."""
    wake[:] = 0
    for index in range(len(offsets)):
        source, threshold = work[offsets[index] :], np.int16(thresholds[index])
        for at in range(len(wake)):
            wake[at] |= (source[at] >= threshold) | (source[at] <= -threshold)


@inlined
def list_unsettled(
    work: Shorts,
    start: int,
    columns: int,
    pitch: int,
    offsets: tuple[int, int, int],
    positions: Longs,
) -> int:
    """List the positions of a row that are near a detail or on a slope, and return how many."""
    wake, low, steps = offsets
    count = 0
    for at in range(start, start + columns):
        near = four_values(work, wake + at - pitch - 1) | four_values(work, wake + at - 1)
        near |= four_values(work, wake + at + pitch - 1)
        here = work[np.uint64(low + at)]
        across = abs(np.int64(np.int16(work[np.uint64(low + at + 1)] - here)))
        down = abs(np.int64(np.int16(work[np.uint64(low + at + pitch)] - here)))
        positions[count] = at
        count += (near != 0) | (3 * (across + down) > work[np.uint64(steps + at)])
    return count


@kernel
def refine(
    bands: Planes,
    top: int,
    low: Planes,
    work: Shorts,
    details: Planes,
    offsets: tuple[int, int, int],
    unit: int,
    network: Network,
    scratch: Shorts,
) -> None:
    """Fill a plane's four bands from row `top` on, correcting the errors that can be guessed."""
    pitch, columns = details.shape[2], bands.shape[2]
    positions = np.empty(columns, np.int64)
    for y in range(details.shape[1] - 2 * MARGIN):
        for x in range(columns):
            bands[0, top + y, x] = low[top + y, x]
        for band in range(3):
            source, row = details[band, y + MARGIN, MARGIN:], bands[band + 1, top + y]
            for x in range(columns):
                row[x] = source[x] * unit
        start = (y + MARGIN) * pitch + MARGIN
        total = list_unsettled(work, start, columns, pitch, offsets, positions)
        for first in range(0, total, BATCH):
            count = min(BATCH, total - first)
            outputs = predict(work, network, positions[first:], count, scratch)
            for index in range(count):
                at = positions[first + index]
                step = work[at + network.step] * unit
                for band in range(4):
                    error = scratch[outputs + index * STRIDE + band]
                    bands[band, top + y, at - start] += error * step >> 10
