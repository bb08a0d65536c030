"""Logarithms and powers of two in fixed point. Qn means that 2ⁿ stands for one.

No table entry is near enough to a tie for its rounding to depend on the maths library.
"""

import numpy as np

from divnorm.backends.jit import inlined
from divnorm.codec.simd import bit_length

ONE = 1 << 16

_STEPS = np.arange(258)
_LOGITS = np.arange(-512, 512) / 32
EXACT_TABLES = (
    256 * np.log2(1 + _STEPS / 256),
    ONE * np.exp2(-_STEPS / 256),
    ONE * np.log2(1 + np.exp2(-_STEPS / 16)),
    np.clip(ONE / (1 + np.exp2(-_LOGITS)), 1, ONE - 1),
    256 * np.log2(1 + np.exp2(-_LOGITS)),
)
_LOG, _DECAY, _SOFT, _CHANCE, _COST = (np.rint(table).astype(np.int64) for table in EXACT_TABLES)


@inlined
def log2(number: int) -> int:
    """Return log₂ of a positive integer below 2⁵⁵, in Q8."""
    whole = bit_length(number) - 1
    return (whole << 8) + int(_LOG[((number << 8) >> whole) & 255])


@inlined
def decay(x: int) -> int:
    """Return 2⁻ˣ for x ≥ 0, both in Q16."""
    index = (x >> 8) & 255
    between = _DECAY[index] + ((_DECAY[index + 1] - _DECAY[index]) * (x & 255) >> 8)
    return int(between) >> min(x >> 16, 31)


@inlined
def softplus(x: int) -> int:
    """Return log₂(1 + 2ˣ), both in Q16."""
    distance = min(abs(x), 16 * ONE)
    index = distance >> 12
    between = _SOFT[index] + ((_SOFT[index + 1] - _SOFT[index]) * (distance & 4095) >> 12)
    return max(x, 0) + int(between)


@inlined
def chance(logit: int) -> int:
    """Return the probability, in Q16, that has this base-2 logit, in Q8."""
    return int(_CHANCE[_logit_index(logit)])


@inlined
def cost(logit: int) -> int:
    """Return the bits, in Q8, of an event that has this base-2 logit, in Q8."""
    return int(_COST[_logit_index(logit)])


@inlined
def _logit_index(logit: int) -> int:
    return min(max(((logit + 4) >> 3) + 512, 0), 1023)
