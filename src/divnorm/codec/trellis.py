"""Choosing a band's indices for the least distortion plus weighted rate, by Viterbi's algorithm."""

from typing import Any

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from divnorm.backends.jit import kernel
from divnorm.codec.bands import Band, store
from divnorm.codec.network import BATCH, SPREAD, STRIDE, Shorts, predict
from divnorm.codec.simd import Vectors, operation, quotient
from divnorm.codec.symbols import LARGEST, NEXT_STATE, OUTPUTS, STATES, index_bits, is_quiet

_ARRIVALS = np.array([np.argwhere(state == NEXT_STATE) for state in range(STATES)])
"""By state, the two (state, parity) pairs that lead to it."""

_PERIOD = STATES - 1


def _states_before_zeros() -> NDArray[np.int64]:
    earlier = [np.arange(STATES)]
    for _ in range(_PERIOD - 1):
        earlier.append(np.argsort(NEXT_STATE[:, 0])[earlier[-1]])
    return np.array(earlier)


_BEFORE_ZEROS = _states_before_zeros()
"""By the length of a run of zeros, modulo _PERIOD, and the state after it: the state before."""

_UNREACHABLE = 1 << 28
_DEAREST = 1 << 22
# Magnitudes are in steps and rates in bits, both in Q8.
_QUIET_BITS = 256 * np.array([0, 9, 12, 15, 18])
_DEAD_ZONE, _QUIET_DEAD_ZONE = 250, 300
# The squared error that a bit is worth, and the bits that a nonzero index adds to its neighbours.
_PRICE, _SURCHARGE = 66, 160


@operation
def _advance(v: Vectors, costs: Any, *branches: Any) -> Any:
    """Extend the best path into each state, given a cost for each (quantizer, parity).

    Return which of its two arrivals each state took, one bit each.
    """
    start = ir.IntType(64)(0)
    before, branch = v.read(costs, start, STATES), v.pack(branches, ir.IntType(32))
    first, second = (
        v.add(
            v.pick(before, states),
            v.pick(branch, [s % 2 * 2 + p for s, p in zip(states, odd, strict=True)]),
        )
        for states, odd in _ARRIVALS.transpose(1, 2, 0).tolist()
    )
    took_second = v.icmp_signed("<", second, first)
    after = v.select(took_second, second, first)
    v.write(costs, start, v.sub(after, v.pick(after, [0] * STATES)))
    return v.zext(v.bitcast(took_second, ir.IntType(STATES)), start.type)


@kernel
def quantize_band(
    work: Shorts,
    band: Band,
    scratch: Shorts,
    targets: NDArray[np.int32],
    unit: int,
) -> None:
    """Fill the band with quantized `targets`, of which `unit` makes one in the sheet."""
    columns, network = band.columns, band.network
    sizes, chosen = np.empty(columns, np.int64), np.empty(columns, np.int64)
    candidates = np.empty((columns, 4), np.int64)
    visited = np.empty(columns, np.int64)
    positions, slots = np.empty(BATCH + 1, np.int64), np.empty(columns, np.int64)
    costs, moved = np.empty(STATES, np.int32), np.empty(STATES, np.int32)
    branches = np.empty(4, np.int64)
    inverse = (1 << 40) // unit
    for y in range(band.rows):
        start = band.origin + y * band.pitch
        # The rates need the neighbours to the left, which plain rounding stands in for.
        for x in range(columns):
            step = work[np.uint64(start + x + network.step)]
            size = quotient(abs(targets[y, x]) * inverse >> 32, step)
            sizes[x] = size
            rough = min(((size + 128) >> 8) * step, LARGEST) if size >= _DEAD_ZONE else 0
            work[np.uint64(start + x + band.own)] = -rough if targets[y, x] < 0 else rough

        costs[:] = _UNREACHABLE
        costs[0] = 0
        stages, previous, x = 0, -1, 0
        while x < columns:
            count, first = 0, stages
            while x < columns and count < BATCH:
                at = start + x
                quiet = is_quiet(work, at + band.own, at + band.wake, band.pitch)
                visited[stages], slots[stages], positions[count] = x, -1 if quiet else count, at
                stages += not quiet or sizes[x] >= _QUIET_DEAD_ZONE
                count += not quiet
                x += 1
            outputs = predict(work, network, positions, count, scratch)
            for stage in range(first, stages):
                here, row = visited[stage], slots[stage] * STRIDE
                if here > previous + 1:
                    zeros = (here - previous - 1) % _PERIOD
                    for state in range(STATES):
                        moved[state] = costs[_BEFORE_ZEROS[zeros, state]]
                    for state in range(STATES):
                        costs[state] = moved[state]
                previous = here
                size, negative = sizes[here], int(targets[y, here] < 0)
                for quantizer in range(2):
                    below, given = (
                        (size + (quantizer << 8)) >> 9,
                        outputs + row + quantizer * OUTPUTS,
                    )
                    for magnitude in range(below, below + 2):
                        bits = _QUIET_BITS[min(magnitude, len(_QUIET_BITS) - 1)]
                        if row >= 0:
                            spread = scratch[row + SPREAD]
                            bits = index_bits(scratch, given, spread, negative, magnitude)
                        steps = max(2 * magnitude - quantizer, 0)
                        error = size - (steps << 8)
                        bits += _SURCHARGE if magnitude else 0
                        total = (error * error + bits * _PRICE) >> 6
                        branch = 2 * quantizer + (magnitude & 1)
                        branches[branch] = min(total, _DEAREST)
                        candidates[stage, branch] = -steps if negative else steps
                chosen[stage] = _advance(costs, branches[0], branches[1], branches[2], branches[3])

        for x in range(columns):
            work[np.uint64(start + x + band.own)] = 0
        state = 0
        for other in range(STATES):
            if costs[other] < costs[state]:
                state = other
        for stage in range(stages - 1, -1, -1):
            arrival = (chosen[stage] >> state) & 1
            state, odd = _ARRIVALS[state, arrival, 0], _ARRIVALS[state, arrival, 1]
            at = start + visited[stage]
            value = candidates[stage, state % 2 * 2 + odd] * work[at + network.step]
            store(work, band.own, band.values, at, value)
            zeros = visited[stage] - (visited[stage - 1] if stage else -1) - 1
            state = _BEFORE_ZEROS[zeros % _PERIOD, state]
