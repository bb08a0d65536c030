"""A slow .dnt decoder that follows docs/dnt-format.md and shares no code with the package."""

import io
import math
import struct
import zlib
from collections import defaultdict
from importlib.resources import files

import numpy as np

TYPES = "u1 u2 i1 i2 ? f2 f4 f8 u4 i4 u8 i8".split()  # noqa: SIM905
LOG = [round(256 * math.log2(1 + i / 256)) for i in range(256)]
DECAY = [round(65536 * 2 ** (-i / 256)) for i in range(257)]
SOFT = [round(65536 * math.log2(1 + 2 ** (-i / 16))) for i in range(258)]
with files("divnorm.codec").joinpath("model1.npz").open("rb") as _stream:
    MODEL = {name: array.astype(np.int64) for name, array in np.load(_stream).items()}


def clip(v, a, b):
    return min(max(v, a), b)


def wrap(v, bits):
    return (v + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def between(table, v, n):
    i = v >> n
    return table[i] + ((table[i + 1] - table[i]) * (v % 2**n) >> n)


def log2(n):
    w = n.bit_length() - 1
    return 256 * w + LOG[(256 * n >> w) - 256]


def decay(v):
    return between(DECAY, v % 65536, 8) >> (v >> 16)


def softplus(v):
    return max(v, 0) + between(SOFT, min(abs(v), 2**20), 12)


def chance(v):
    return round(clip(65536 / (1 + 2 ** (-clip((v + 4) >> 3, -512, 511) / 32)), 1, 65535))


def around(y, x, top, bottom, left, right):
    return [(y + dy, x + dx) for dy in range(top, bottom + 1) for dx in range(left, right + 1)]


class Sheet(dict):
    def __init__(self, value_at=lambda y, x: 0):
        self.value_at = value_at

    def __missing__(self, position):
        self[position] = self.value_at(*position)
        return self[position]


class Stream:
    def __init__(self, data):
        self.data, self.used, self.hash = data + bytes(3), 4, 0
        self.range, self.value = 2**32, int.from_bytes(self.data[:4])
        self.pairs = defaultdict(lambda: (1, 256))

    def read(self, c):
        split = self.range * c >> 16
        yes = self.value < split
        self.value, self.range = (
            (self.value, split) if yes else (self.value - split, self.range - split)
        )
        while self.range < 2**24:
            self.value, self.range = 256 * self.value + self.data[self.used], 256 * self.range
            self.used += 1
        return yes

    def read_quiet(self, pair):
        seen, total = self.pairs[pair]
        nonzero = self.read(min(32768 * seen // total + 1, 65535))
        seen, total = seen + 2 * nonzero, total + 1
        self.pairs[pair] = ((seen + 1) >> 1, 16384) if total == 32768 else (seen, total)
        return nonzero

    def read_magnitude(self, z, n, spread):
        if not self.read(chance(z[2 + n])):
            return 1
        a = max(16 * decay(256 * max(1024 - z[4 + n] + 4 * spread, 0)), 16)

        def past(i, j):
            start, end = (softplus(a * (k - 2) - 256 * z[6 + n]) for k in (i, j))
            return decay(max(end - start, 0))

        k, width = 2, 1
        while width < 2**17 and self.read(clip(past(k, k + width), 64, 65472)):
            k += width
            width = k - 2
        while width > 1:
            end = past(k, k + width)
            width >>= 1
            if self.read(
                clip(65536 * (past(k, k + width) - end + 1) // (65538 - end), 4096, 61440)
            ):
                k += width
        return k


def gradients(sheet, y, x):
    return [wrap(sheet[there] - sheet[y, x], 16) for there in ((y, x + 1), (y + 1, x))]


def product(a, b):
    dots = Sheet(lambda y, x: int(np.dot(gradients(a, y, x), gradients(b, y, x))))
    weights = 1, 2, 1, 2, 4, 2, 1, 2, 1
    return Sheet(
        lambda y, x: sum(
            w * dots[at] for w, at in zip(weights, around(y, x, -1, 1, -1, 1), strict=True)
        )
    )


class Stripe:
    def __init__(self, d, lows, parents, units, masking):
        self.d, self.units, self.masking = d, units, masking
        planes = range(len(lows))
        self.low = [self.low_sheet(low, unit) for low, unit in zip(lows, units, strict=True)]
        self.detail = [[Sheet() for _ in range(3)] for _ in planes]
        self.parent = [
            [
                Sheet(lambda y, x, p=p, o=o: abs(parents.get((p, o, y >> 1, x >> 1), 0)))
                for o in range(3)
            ]
            for p in planes
        ]
        self.products = [product(self.low[0], low) for low in self.low]
        self.guess = [
            [Sheet(lambda y, x, p=p, o=o: self.guess_at(p, o, y, x)) for o in range(3)]
            for p in planes
        ]
        self.step, self.values = Sheet(self.step_at), defaultdict(int)

    @staticmethod
    def low_sheet(low, unit):
        def value_at(y, x):
            v = int(low[clip(y, 0, low.shape[0] - 1), clip(x, 0, low.shape[1] - 1)])
            return wrap((v * (2**32 // unit) + 2**31) >> 32, 16)

        return Sheet(value_at)

    def guess_at(self, p, o, y, x):
        s = self.products[p][y, x]
        slope = (1 if s > 0 else -1) * min(256 * abs(s) // (self.products[0][y, x] + 1024), 512)
        return clip((self.detail[0][o][y, x] * slope + 128) >> 8, -32767, 32767)

    def step_at(self, y, x):
        (masking, knee, ceiling), total = self.masking, 0
        for at in around(y, x, -1, 1, -1, 1):
            index = clip(
                (log2(self.products[0][at] + 1) + 2 * log2(self.units[0]) - 8192) >> 5, 0, 191
            )
            total += decay(softplus(8192 * (index - knee))) + 1
        dimming = max(153 - (log2(total) >> 5), 0)
        return min((2**20 // max(decay(32 * dimming * masking), 1) + 1) >> 1, ceiling)

    def windows(self, p, o):
        detail, parent, guess, low = self.detail[p], self.parent[p], self.guess[p], self.low[p]
        luma, zero, box = self.detail[0], Sheet(), (-1, 1, -1, 1)
        # fmt: off
        if o == 3 and p == 0:
            return [(detail[2], *box, 3), (detail[0], -2, 2, -2, 1, 3),
                    (detail[1], -2, 1, -2, 2, 3), (low, -2, 3, -2, 3, 1)]
        if o == 3:
            return [*((s, *box, 3) for s in detail), *((s, 0, 0, 0, 0, 3) for s in guess),
                    *((s, 0, 0, 0, 0, 1) for s in luma), (guess[0], 0, 1, -1, 1, 1),
                    (guess[1], -1, 1, 0, 1, 1), (low, -2, 2, -2, 2, 1),
                    (self.low[0], -1, 2, -1, 2, 1)]
        own = detail[o]
        if p > 0:
            return [(own, 0, 0, -2, -1, 8), (own, -2, -1, -2, 2, 6), (guess[o], *box, 2),
                    (luma[o], *box, 1), (self.detail[1][o] if p == 2 else zero, *box, 2),
                    (parent[o], *box, 1), (detail[0] if o > 0 else zero, 0, 1, -1, 1, 2),
                    (detail[1] if o > 1 else zero, 0, 0, -1, 1, 2), (low, -1, 2, -1, 2, 1),
                    (self.low[0], -1, 1, -1, 2, 1)]
        rest = [
            [(parent[1], 0, 0, -1, 1, 1), (parent[2], 0, 0, -1, 1, 1), (low, -3, 3, -2, 3, 1)],
            [(detail[0], -1, 2, -2, 1, 2), (parent[2], 0, 0, -1, 1, 1), (low, -2, 3, -2, 3, 1)],
            [(detail[0], -1, 2, -1, 1, 2), (detail[1], -1, 1, -1, 2, 2), (low, -2, 2, -2, 3, 1)],
        ]
        return [(own, 0, 0, -4, -1, 7), (own, -1, -1, -3, 2, 7), (own, -2, -2, -3, 3, 4),
                (own, -3, -3, -2, 2, 2), (parent[o], *box, 1), *rest[o]]
        # fmt: on

    def network(self, p, o, y, x):
        step, d = self.step[y, x], self.d
        neighbours, sigma = [], 96 * step
        for sheet, *bounds, weight in self.windows(p, o):
            is_low = any(sheet is low for low in self.low)
            for at in around(y, x, *bounds):
                neighbours.append(wrap(sheet[at] - sheet[y, x], 16) if is_low else sheet[at])
                near = abs(at[0] - y) + abs(at[1] - x) <= 1 and not is_low
                sigma += weight * (4 if near else 1) * abs(neighbours[-1])
        r = (np.array(neighbours + [0] * (88 - len(neighbours))) * (2**30 // sigma) + 2**14) >> 15
        spread = (log2(sigma) - log2(256 * step)) >> 2
        flags = 128 * np.array([d == 0, d == 1, d == 2, d > 4, p == 2, self.masking[0] > 0])
        units = np.concatenate([r, [spread, (log2(step) - 768) >> 2], flags, abs(r)])
        for layer in range(4):
            name = f"{'chroma' if p else 'luma'}{o}_"
            weights, biases = MODEL[f"{name}weights{layer}"], MODEL[f"{name}biases{layer}"]
            sums = wrap(biases + weights @ units[: weights.shape[1]], 32)
            units = (sums >> 12).clip(0 if layer < 3 else -32768, 32767)
        return units.tolist(), spread

    def is_quiet(self, p, o, y, x):
        own, near = self.detail[p][o], around(y, x, -1, 1, -1, 2)
        return not (
            any(own[at] for at in around(y, x, 0, 0, -4, -1) + around(y, x, -2, -1, -1, 2))
            or any(sheet[at] for sheet in (self.parent[p][o], *self.detail[p][:o]) for at in near)
            or (p and any(abs(self.guess[p][o][at]) >= 16 for at in near))
        )

    def read_band(self, stream, p, o, rows, columns):
        if not rows or not columns or not stream.read(32768):
            return
        order = sorted(
            (i // 32, x + 3 * (i % 32), i % 32, y, x)
            for i, y in enumerate(rows)
            for x in range(columns)
        )
        states = defaultdict(int)
        for _, time, lane, y, x in order:
            q, k, step = states[y] % 2, 0, self.step[y, x]
            if self.is_quiet(p, o, y, x):
                rank = (self.products[0][y, x].bit_length() - (step**2).bit_length() + 1) >> 1
                nonzero = stream.read_quiet(10 * p + 2 * clip(rank, 0, 4) + q)
                z, spread = (0, 0, -1024, -1024, 0, 0, 0, 0), 0
            else:
                outputs, spread = self.network(p, o, y, x)
                z = outputs[8 * q :]
                nonzero = stream.read(chance(z[0]))
            if nonzero:
                n = stream.read(chance(z[1]))
                k = stream.read_magnitude(z, n, spread)
                v = self.values[p, o, y, x] = (-1) ** n * (2 * k - q) * step
                self.detail[p][o][y, x] = clip(v, -32767, 32767)
                stream.hash = (1000003 * stream.hash + v + 32 * time + lane) % 2**32
            states[y] = states[y] >> 1 ^ 33 * q ^ 10 * (k % 2)

    def refined(self, p, low, y, x):
        unit, step = self.units[p], self.step[y, x]
        values = np.array([low, *(self.values[p, o, y, x] * unit for o in range(3))])
        busy = any(sheet[at] for sheet in self.detail[p] for at in around(y, x, -1, 1, -1, 2))
        if busy or sum(map(abs, gradients(self.low[p], y, x))) > step / 3:
            values += np.array(self.network(p, 3, y, x)[0]) * step * unit >> 10
        return wrap(values, 32)


def merge(low, high):
    """Along the first axis."""
    if not len(high):
        return low

    def times(v, c):
        return (wrap(v, 32) * c + 2**27) >> 28

    def pairs(values, count, shift):
        return sum(values.take(np.arange(count) + i, 0, mode="clip") for i in (0, shift))

    low, high = wrap(times(low, 330222347), 32), wrap(times(high, 436418642), 32)
    for update, predict in ((119052964, 237004637), (-14221742, -425774695)):
        low = wrap(low - times(pairs(high, len(low), -1), update), 32)
        high = wrap(high - times(pairs(low, len(high), 1), predict), 32)
    merged = np.concatenate([low, high])
    merged[::2], merged[1::2] = low, high
    return merged


def decode_planes(shape, means, streams, coarseness, tilts, masking):
    shapes = [shape]
    while shapes[-1] != (1, 1):
        shapes.append(tuple((side + 1) // 2 for side in shapes[-1]))
    lows, parents, planes = [np.array([[4 * mean]]) for mean in means], {}, range(len(means))
    for d in reversed(range(len(shapes) - 1)):
        (h, w), (rows, columns) = shapes[d : d + 2]
        exponents = [coarseness + 16 * (tilts[p > 0][d] if d < 4 else 0) - 256 * d for p in planes]
        exponents = [max(e, min(2304, coarseness - 1280)) for e in exponents]
        units = [
            clip(decay(256 * (-e % 256)) * 2 ** max(math.ceil(e / 256), 0) >> 16, 16, 2**22)
            for e in exponents
        ]
        count = max(1, 2 * min(rows // 128, rows * columns // 16384))
        bands, details = np.zeros((len(means), 4, rows, columns), np.int64), {}
        for i in range(count):
            top, end = rows * i // count, rows * (i + 1) // count
            stripe = Stripe(d, lows, parents, units, masking)
            for p, o in np.ndindex(len(means), 3):
                band_rows = range(top, min(end, h // 2) if o else end)
                stripe.read_band(streams[i], p, o, band_rows, columns if o == 1 else w // 2)
                details |= {(p, o, *at): v for at, v in stripe.detail[p][o].items() if v}
            for p in planes:
                for y, x in around(0, 0, top, end - 1, 0, columns - 1):
                    bands[p, :, y, x] = stripe.refined(p, lows[p][y, x], y, x)
        halves = [(merge(b[0], b[2, : h // 2]), merge(b[1], b[3, : h // 2])) for b in bands]
        lows, parents = [merge(left.T, right.T[: w // 2]).T for left, right in halves], details
    return np.stack(lows, -1)


def decode(data):
    assert zlib.crc32(data[:-4]) == int.from_bytes(data[-4:])
    file = io.BytesIO(data)

    def fields(layout):
        return struct.unpack(">" + layout, file.read(struct.calcsize(">" + layout)))

    def section():
        length, shift, byte = 0, 0, 128
        while byte >= 128:
            (byte,) = file.read(1)
            length, shift = length + (byte % 128 << shift), shift + 7
        return file.read(length)

    assert fields("4sBI") == (b"\x89DNT", 1, 0xBA2B3448)
    height, width, kind, linear, coarseness = fields("HHBBH")
    tilts, masking = [fields("4b")], fields("3B")
    channels, dtype = kind % 8, np.dtype(TYPES[(kind >> 3) % 16])
    black, white = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (0, 1)
    if kind >= 128:
        black, white = fields("2d")
    matrix = np.array([[32]])
    if channels >= 3:
        tilts.append(fields("4b"))
        matrix = np.reshape(fields("9b"), (3, 3))
    means = [int.from_bytes(file.read(3), signed=True) for _ in matrix]
    section()
    alpha = zlib.decompress(section()) if channels in (2, 4) else None
    preamble, streams = data[: file.tell()], []
    while file.tell() < len(data) - 8:
        streams.append(Stream(section()))

    planes = decode_planes((height, width), means, streams, coarseness, tilts, masking)
    assert all(stream.used == len(stream.data) for stream in streams)
    assert fields("I")[0] == zlib.crc32(preamble + b"".join(s.hash.to_bytes(4) for s in streams))
    peak = 65535 if dtype.kind == "f" or linear else int(white - black)
    samples = ((peak * planes @ matrix.T + 2**28) >> 29).clip(0, peak)
    if dtype.kind == "f" or linear:
        u = samples / peak
        pixels = np.minimum(black + (u * u if linear else u) * (white - black), white)
        pixels = (pixels if dtype.kind == "f" else np.rint(pixels)).astype(dtype)
    else:
        pixels = (int(black) + samples).astype(dtype)
    if alpha is not None:
        unsigned = np.dtype(f"<u{dtype.itemsize}")
        values = np.frombuffer(alpha, np.uint8).reshape(dtype.itemsize, -1).T.copy().view(unsigned)
        if values.size > 1:
            values = values.reshape(height, width).cumsum(0).cumsum(1).astype(unsigned)
        pixels = np.dstack([pixels, np.broadcast_to(values.view(dtype), (height, width))])
    return pixels if channels else pixels[..., 0]
