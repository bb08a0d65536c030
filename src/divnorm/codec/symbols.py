"""The quantizer's states, and the probability of an index given a network's outputs.

There are two quantizers. Index k stands for 2k steps in the first and for 2k − sign(k) in the
second. The parities of the indices so far in the row decide which one is in force.
"""

import numpy as np

from divnorm.backends.jit import inlined
from divnorm.codec.fixed import ONE, cost, decay, log2, softplus
from divnorm.codec.network import Shorts
from divnorm.codec.simd import four_values

STATES = 64
_FEEDBACK, _INPUT = 0o103 >> 1, 0o24 >> 1
NEXT_STATE = np.array(
    [[s >> 1 ^ s % 2 * _FEEDBACK ^ odd * _INPUT for odd in (0, 1)] for s in range(STATES)]
)
"""By state and parity: Ungerboeck's code for amplitude modulation. Odd states use quantizer 1."""

# A network has eight outputs per quantizer. The last three come once per sign, positive first.
NONZERO, NEGATIVE, ABOVE_ONE, SLOPE, CENTRE = 0, 1, 2, 4, 6
OUTPUTS = 8
QUIET_OUTPUTS = np.array([0, 0, -1024, -1024, 0, 0, 0, 0], np.int16)
"""What stands for the network's outputs in quiet places."""

LARGEST = 32767
"""The greatest magnitude in a sheet."""


@inlined
def is_quiet(work: Shorts, own: int, wake: int, pitch: int) -> bool:
    """Say whether everything near a position is zero, so that no network need run."""
    near = four_values(work, own - 4) | four_values(work, own - pitch - 1)
    near |= four_values(work, own - 2 * pitch - 1) | four_values(work, wake - 1)
    return (near | four_values(work, wake - pitch - 1) | four_values(work, wake + pitch - 1)) == 0


@inlined
def tail_slope(output: int, spread: int) -> int:
    """Return the slope, in Q16, of the logistic tail: 2^output / (σ / step), at most 16."""
    return max(decay(max(1024 - output + 4 * spread, 0) << 8) << 4, 16)


@inlined
def tail_bits(slope: int, centre: int, magnitude: int) -> int:
    """Return −log₂, in Q16, of the logistic's mass from `magnitude` up."""
    return softplus(slope * (magnitude - 2) - (centre << 8))


@inlined
def index_bits(outputs: Shorts, at: int, spread: int, negative: int, magnitude: int) -> int:
    """Return about how many bits an index takes, in Q8."""
    if magnitude == 0:
        return cost(-outputs[at + NONZERO])
    sign, above = outputs[at + NEGATIVE], outputs[at + ABOVE_ONE + negative]
    bits = cost(outputs[at + NONZERO]) + cost(sign if negative else -sign)
    if magnitude == 1:
        return bits + cost(-above)
    slope = tail_slope(outputs[at + SLOPE + negative], spread)
    centre = outputs[at + CENTRE + negative]
    reached = tail_bits(slope, centre, magnitude)
    stop = ONE - decay(max(tail_bits(slope, centre, magnitude + 1) - reached, 0))
    passed = (reached - tail_bits(slope, centre, 2)) >> 8
    return bits + cost(above) + passed + log2(ONE) - log2(max(stop, 1))
