"""A binary range coder whose one routine both writes and reads, so the two cannot drift apart."""

import numpy as np
from numpy.typing import NDArray

from divnorm.backends.jit import inlined
from divnorm.codec.network import Longs

Digits = NDArray[np.uint16]

# A coder's state is one array. TALLIES starts the counts of zeros and others in quiet places.
READING, VALUE, RANGE, CURSOR, DIGEST, TALLIES = range(6)
QUIET_CONTEXTS = 32
_PRIOR_TALLY = (1, 256)
_WINDOW = 4
# An index takes at most three decisions of 16 bits and 35 that add up to 250.
_MOST_DIGITS_PER_INDEX = 40


@inlined
def code_bit(state: Longs, digits: Digits, chance: int, bit: bool) -> bool:
    """Write `bit`, or read one, which is true with probability `chance` / 2¹⁶. Return it."""
    value, size = state[VALUE], state[RANGE]
    split = (size * chance) >> 16
    reading = state[READING]
    if reading:
        bit = value < split
    passed = 0 if bit else split
    value += -passed if reading else passed
    size = split if bit else size - split
    while size < 1 << 24:
        cursor = state[CURSOR]
        if reading:
            value = value << 8 | (digits[cursor] if cursor < len(digits) else 0)
        else:
            # A digit keeps its carry, for `Writer.finish` to pass on.
            digits[cursor] = value >> 24
            value = (value & 0xFFFFFF) << 8
        state[CURSOR] = cursor + 1
        size <<= 8
    state[VALUE], state[RANGE] = value, size
    return bit


class Coder:
    """The state of one stream."""

    def __init__(self) -> None:
        self.state = np.array([0, 0, 1 << 32, 0, 0, *_PRIOR_TALLY * QUIET_CONTEXTS], np.int64)
        self.digits: Digits = np.empty(0, np.uint16)

    @property
    def digest(self) -> int:
        """A hash of the coefficients so far."""
        return int(self.state[DIGEST])


class Writer(Coder):
    """Collects one stream."""

    def __init__(self) -> None:
        super().__init__()
        self._written: list[Digits] = []

    def make_room(self, indices: int) -> None:
        """Put aside what is written, and make sure that so many more indices fit."""
        self._written.append(self.digits[: self.state[CURSOR]].copy())
        self.digits = np.empty(_MOST_DIGITS_PER_INDEX * (indices + 1), np.uint16)
        self.state[CURSOR] = 0

    def finish(self) -> bytes:
        """Return the stream. One last byte is enough, as a reader supplies zeros after it."""
        self.make_room(0)
        last = np.array([-(-self.state[VALUE] >> 24)], np.uint16)
        digits = np.concatenate([*self._written, last])
        low, carries = (int.from_bytes(part.astype(np.uint8)) for part in (digits, digits >> 8))
        return (low + (carries << 8)).to_bytes(len(digits))


class Reader(Coder):
    """Reads one stream."""

    def __init__(self, stream: bytes) -> None:
        super().__init__()
        self.digits = np.frombuffer(stream, np.uint8).astype(np.uint16)
        self.state[READING], self.state[CURSOR] = 1, _WINDOW
        self.state[VALUE] = int.from_bytes(stream[:_WINDOW].ljust(_WINDOW, b"\0"))

    @property
    def unread(self) -> int:
        """How many bytes are left: none at the end of a sound stream, and never fewer."""
        return len(self.digits) + _WINDOW - 1 - int(self.state[CURSOR])
