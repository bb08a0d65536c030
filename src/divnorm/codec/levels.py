"""The coarse-to-fine loop that the encoder and the decoder share."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from divnorm.backends.threads import parallel_map
from divnorm.codec import sheets
from divnorm.codec.bands import Band, code_band
from divnorm.codec.container import Header
from divnorm.codec.fixed import decay
from divnorm.codec.model import CodecModel
from divnorm.codec.neighbourhood import (
    DETAIL,
    ENERGY,
    GUESS,
    LOW,
    MARGIN,
    PARENT,
    REFINE,
    STEP,
    WAKE,
    sheet,
    sheet_count,
)
from divnorm.codec.network import Network, Shorts, new_scratch
from divnorm.codec.rangecoder import Coder
from divnorm.codec.wavelet import Planes, Shape, band_shape, level_shapes, synthesize

_SMALLEST_UNIT, _LARGEST_UNIT = 16, 1 << 22
# With white at 2²⁴, a unit of 2⁹ keeps every coefficient within a sheet's 16 bits. Coarse levels
# stop there, unless that is within five octaves of the finest level and would spoil its precision.
_ROOMY_EXPONENT, _HEADROOM = 9 * 256, 5 * 256
_GUESS_THAT_WAKES = 16


@dataclass(frozen=True)
class Level:
    """One level of the wavelet, and all that is known when its turn comes."""

    header: Header
    model: CodecModel
    depth: int
    """0 for the finest."""
    shape: Shape
    """Of the picture that the level splits."""
    low: Planes
    parents: Shorts | None
    units: list[int]
    """What a one stands for in each plane's sheets."""
    masking: Planes


class Stripe:
    """Some rows of a level, coded without a look at the level's other stripes."""

    def __init__(self, level: Level, index: int, rows: slice) -> None:
        self.level, self.index, self.rows = level, index, rows
        planes, _, columns = level.low.shape
        size = (rows.stop - rows.start + 2 * MARGIN, columns + 2 * MARGIN)
        self.sheets = np.zeros((sheet_count(planes), *size), np.int16)
        self.work, self.area = self.sheets.reshape(-1), size[0] * size[1]
        self.values = np.zeros((planes, 3, *size), np.int32)
        self.scratch = new_scratch()
        for plane in range(planes):
            sheets.load_low(self._low(plane), level.low[plane], rows.start, level.units[plane])
            if level.parents is not None:
                sheets.load_parents(self.three(plane, PARENT), level.parents[plane], rows.start)
        self._energy = sheets.gradient_products(self._low(0), self._low(0))
        sheets.set_steps(
            self.sheets[STEP], self.sheets[ENERGY], self._energy, level.masking, level.units[0]
        )

    def three(self, plane: int, kind: int) -> Shorts:
        """Return a plane's sheets of one kind, one per orientation."""
        return self.sheets[sheet(plane, kind) :][:3]

    def network(self, plane: int, task: int) -> Network:
        """Return the network for a task in a plane."""
        level = self.level
        flags = [level.depth == 0, level.depth == 1, level.depth == 2, level.depth > 4]
        setting = 128 * np.array([*flags, plane == 2, level.header.masking > 0], np.int16)
        return level.model.network(plane, task, self.sheets.shape[1:], setting)

    def open_band(self, plane: int, orientation: int) -> Band:
        """Prepare the sheets that a band depends on. Their order is by plane, then orientation."""
        if plane and not orientation:
            covariance = sheets.gradient_products(self._low(0), self._low(plane))
            luma = self.three(0, DETAIL)
            sheets.guess_chroma(self.three(plane, GUESS), luma, covariance, self._energy)
        own = sheet(plane, DETAIL) + orientation
        signs = dict.fromkeys(
            [sheet(plane, PARENT) + orientation, *range(own - orientation, own)], 1
        )
        if plane:
            signs[sheet(plane, GUESS) + orientation] = _GUESS_THAT_WAKES
        self._mark_wakeful(signs)
        rows, columns = band_shape(self.level.shape, orientation + 1)
        pitch = self.sheets.shape[2]
        return Band(
            min(rows, self.rows.stop) - self.rows.start,
            columns,
            pitch,
            MARGIN * pitch + MARGIN,
            own * self.area,
            WAKE * self.area,
            ENERGY * self.area,
            10 * plane,
            self.network(plane, orientation),
            self.values[plane, orientation].reshape(-1),
        )

    def code(self, band: Band, coder: Coder) -> None:
        """Write the band that is open, or read it."""
        if band.rows and band.columns:
            code_band(self.work, band, self.scratch, coder.state, coder.digits)

    def open_refinement(self, plane: int) -> tuple[int, int, int]:
        """Prepare to refine a plane. Return the offsets of WAKE, the plane's LOW, and STEP."""
        self._mark_wakeful({sheet(plane, DETAIL) + orientation: 1 for orientation in range(3)})
        return WAKE * self.area, sheet(plane, LOW) * self.area, STEP * self.area

    def refine(self, bands: Planes) -> None:
        """Write the best estimate of the stripe's coefficients into the whole level's."""
        for plane, low in enumerate(self.level.low):
            sheets.refine(
                bands[plane],
                self.rows.start,
                low,
                self.work,
                self.values[plane],
                self.open_refinement(plane),
                self.level.units[plane],
                self.network(plane, REFINE),
                self.scratch,
            )

    def _low(self, plane: int) -> Shorts:
        low: Shorts = self.sheets[sheet(plane, LOW)]
        return low

    def _mark_wakeful(self, thresholds: dict[int, int]) -> None:
        offsets, least = np.array([list(thresholds), list(thresholds.values())], np.int64)
        sheets.mark_wakeful(self.sheets[WAKE].reshape(-1), self.work, offsets * self.area, least)


def stripe_rows(shape: Shape) -> list[slice]:
    """Return the rows of each stripe of the level that splits a picture of this shape."""
    rows, columns = band_shape(shape, 0)
    count = max(1, 2 * min(rows // 128, rows * columns // 16384))
    return [slice(*ends) for ends in pairwise(rows * index // count for index in range(count + 1))]


def stream_count(shape: Shape) -> int:
    """Return how many streams a picture has. Stream i holds stripe i of every level."""
    return len(stripe_rows(shape))


def reconstruct(
    header: Header,
    model: CodecModel,
    code_stripe: Callable[[Stripe], None],
    write_rows: Callable[[slice, Planes], None] | None,
) -> None:
    """Have `code_stripe` fill the details of every stripe, and rebuild the picture from them.

    The picture goes to `write_rows`; without that, the finest level is coded but not rebuilt.
    """
    low = np.array(header.means, np.int32).reshape(-1, 1, 1) << 2
    parents = None
    masking = sheets.masking_tables(header.masking, header.knee, header.ceiling)
    shapes = level_shapes(header.layout.shape)
    for depth, shape in reversed(list(enumerate(shapes))):
        units = [_unit(header, plane, depth) for plane in range(len(low))]
        level = Level(header, model, depth, shape, low, parents, units, masking)
        if depth:
            low = np.empty((len(low), *shape), np.int32)
            parents = np.empty((len(low), 3, *band_shape(shape, 0)), np.int16)
            _run_level(level, code_stripe, _writer(low), parents)
        else:
            _run_level(level, code_stripe, write_rows, None)
    if write_rows and not shapes:
        write_rows(slice(0, 1), low)


def _unit(header: Header, plane: int, depth: int) -> int:
    tilt = header.tilts[4 * min(plane, 1) + depth] if depth < 4 else 0
    exponent = header.coarseness + 16 * tilt - 256 * depth
    exponent = max(exponent, min(_ROOMY_EXPONENT, header.coarseness - _HEADROOM))
    octaves = max(-(-exponent >> 8), 0)
    unit = int(decay((-exponent & 255) << 8)) << octaves >> 16
    return min(max(unit, _SMALLEST_UNIT), _LARGEST_UNIT)


def _writer(picture: Planes) -> Callable[[slice, Planes], None]:
    def write_rows(rows: slice, values: Planes) -> None:
        picture[:, rows] = values

    return write_rows


def _run_level(
    level: Level,
    code_stripe: Callable[[Stripe], None],
    write_rows: Callable[[slice, Planes], None] | None,
    details: Shorts | None,
) -> None:
    planes, *size = level.low.shape
    bands = np.empty((planes if write_rows else 0, 4, *size), np.int32)

    def run(job: tuple[int, slice]) -> None:
        stripe = Stripe(level, *job)
        code_stripe(stripe)
        if write_rows:
            stripe.refine(bands)
        if details is not None:
            for plane in range(planes):
                inside = stripe.three(plane, DETAIL)[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
                details[plane, :, stripe.rows] = inside

    parallel_map(run, enumerate(stripe_rows(level.shape)))
    if write_rows:
        synthesize(bands, level.shape, write_rows)
