"""Writing and reading one band of a stripe."""

from typing import NamedTuple

import numpy as np

from divnorm.backends.jit import inlined, kernel
from divnorm.codec.fixed import ONE, chance, decay
from divnorm.codec.network import BATCH, SPREAD, STRIDE, Longs, Network, Shorts, predict
from divnorm.codec.rangecoder import DIGEST, TALLIES, Digits, code_bit
from divnorm.codec.simd import quotient
from divnorm.codec.symbols import (
    ABOVE_ONE,
    CENTRE,
    LARGEST,
    NEGATIVE,
    NEXT_STATE,
    NONZERO,
    OUTPUTS,
    QUIET_OUTPUTS,
    SLOPE,
    is_quiet,
    tail_bits,
    tail_slope,
)
from divnorm.codec.wavelet import Planes

_LAG = 3
_WIDEST_BUCKET = 1 << 17
# How unlikely a decision may be; this bounds what a coefficient costs when the network is wrong.
_BUCKET_MARGIN, _HALVING_MARGIN = 64, 4096


class Band(NamedTuple):
    """Where a band lies in the flattened workspace."""

    rows: int
    columns: int
    pitch: int
    origin: int
    """The position of its first coefficient, within any sheet."""
    own: int
    wake: int
    energy: int
    """The offsets of its own sheet, and of WAKE and ENERGY."""
    tallies: int
    """The first of its quiet contexts."""
    network: Network
    values: Planes
    """Its coefficients, laid out like a sheet."""
    quiet_outputs: Shorts = QUIET_OUTPUTS


@kernel
def code_band(work: Shorts, band: Band, scratch: Shorts, state: Longs, digits: Digits) -> None:
    """Write the band's values to the stream, or fill them in from the stream.

    BATCH rows advance together, each _LAG columns behind the one above. No position of such a
    wavefront is a neighbour of another, so the network takes them all at once.
    """
    network, values, used = band.network, band.values, False
    for at in range(len(values)):
        used |= values[at] != 0
    if not code_bit(state, digits, ONE // 2, used):
        return
    positions, slots = np.empty(BATCH, np.int64), np.empty(BATCH, np.int64)
    for top in range(0, band.rows, BATCH):
        lanes = min(BATCH, band.rows - top)
        states = np.zeros(BATCH, np.int64)
        for time in range(band.columns + _LAG * (lanes - 1)):
            first = max((time - band.columns + _LAG) // _LAG, 0)
            last = min(time // _LAG + 1, lanes)
            front = band.origin + top * band.pitch + time
            count = 0
            for lane in range(first, last):
                at = front + lane * (band.pitch - _LAG)
                quiet = is_quiet(work, at + band.own, at + band.wake, band.pitch)
                slots[lane], positions[count] = -1 if quiet else count, at
                count += not quiet
            outputs = predict(work, network, positions, count, scratch) if count else 0
            for lane in range(first, last):
                at = front + lane * (band.pitch - _LAG)
                quantizer, value = states[lane] & 1, values[np.uint64(at)]
                row = slots[lane] * STRIDE
                given = outputs + row + quantizer * OUTPUTS
                if row < 0:
                    context = band.tallies + 2 * work[np.uint64(at + band.energy)] + quantizer
                    nonzero = _code_quiet(state, digits, TALLIES + 2 * context, value != 0)
                else:
                    nonzero = code_bit(state, digits, chance(scratch[given + NONZERO]), value != 0)
                index = 0
                if nonzero:
                    source, spread = scratch, scratch[max(row, 0) + SPREAD]
                    if row < 0:
                        source, given, spread = band.quiet_outputs, 0, 0
                    step = work[at + network.step]
                    index = (quotient(abs(value), step) + 1) >> 1
                    index = _code_index(state, digits, source, given, spread, index, value < 0)
                    value = (2 * index - (quantizer if index > 0 else -quantizer)) * step
                    store(work, band.own, values, at, value)
                    digest = state[DIGEST] * 1000003 + value + (time << 5) + lane
                    state[DIGEST] = digest & 0xFFFFFFFF
                states[lane] = NEXT_STATE[states[lane], index & 1]


@inlined
def store(work: Shorts, own: int, values: Planes, at: int, value: int) -> None:
    """Keep a coefficient in full, and as far as it fits in the sheet that the networks see."""
    values[np.uint64(at)] = value
    work[np.uint64(own + at)] = min(max(value, -LARGEST), LARGEST)


@inlined
def _code_index(
    state: Longs,
    digits: Digits,
    outputs: Shorts,
    at: int,
    spread: int,
    magnitude: int,
    negative: bool,
) -> int:
    """Code the sign and magnitude of an index that is not zero, and return the index."""
    negative = code_bit(state, digits, chance(outputs[at + NEGATIVE]), negative)
    at += negative
    if code_bit(state, digits, chance(outputs[at + ABOVE_ONE]), magnitude > 1):
        slope = tail_slope(outputs[at + SLOPE], spread)
        magnitude = _code_tail(state, digits, slope, outputs[at + CENTRE], magnitude)
    else:
        magnitude = 1
    return -magnitude if negative else magnitude


@inlined
def _code_quiet(state: Longs, digits: Digits, tally: int, nonzero: bool) -> bool:
    """Code whether an index is nonzero, by how often that was so in like places."""
    seen, total = state[tally], state[tally + 1]
    nonzero = code_bit(state, digits, min(quotient(seen << 15, total) + 1, ONE - 1), nonzero)
    seen, total = seen + 2 * nonzero, total + 1
    if total == 1 << 15:
        seen, total = (seen + 1) >> 1, total >> 1
    state[tally], state[tally + 1] = seen, total
    return nonzero


@inlined
def _code_tail(state: Longs, digits: Digits, slope: int, centre: int, magnitude: int) -> int:
    """Code a magnitude of 2 or more: find its bucket among ever wider ones, then halve that."""
    low, width = 2, 1
    start = tail_bits(slope, centre, low)
    while True:
        end = tail_bits(slope, centre, low + width)
        beyond = _bounded(decay(max(end - start, 0)), _BUCKET_MARGIN)
        if width == _WIDEST_BUCKET or not code_bit(state, digits, beyond, magnitude >= low + width):
            break
        low, start = low + width, end
        width = low - 2
    while width > 1:
        width >>= 1
        middle = tail_bits(slope, centre, low + width)
        upper, beyond = decay(max(middle - start, 0)), decay(max(end - start, 0))
        share = ((upper - beyond + 1) << 16) // (ONE - beyond + 2)
        if code_bit(state, digits, _bounded(share, _HALVING_MARGIN), magnitude >= low + width):
            low, start = low + width, middle
        else:
            end = middle
    return low


@inlined
def _bounded(probability: int, margin: int) -> int:
    return min(max(probability, margin), ONE - margin)
