"""From pixels to a file, at a given coarseness or size."""

from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import NDArray

from divnorm.codec.colour import invert_matrix, pack_alpha, to_planes
from divnorm.codec.container import GRAY_MATRIX, Contents, Header, Layout, content_digest, pack
from divnorm.codec.levels import Stripe, reconstruct, stream_count
from divnorm.codec.model import CodecModel
from divnorm.codec.rangecoder import Writer
from divnorm.codec.trellis import quantize_band
from divnorm.codec.tuning import Tuning, principal_axes
from divnorm.codec.wavelet import Planes, analyze, level_shapes
from divnorm.errors import DivnormError

FINEST, COARSEST = 2 * 256, 25 * 256
"""The coarseness beyond which files neither grow nor shrink."""

_MOST_TRIES = 24


class Encoder:
    """Holds a picture's wavelet coefficients, to quantize them as often as it takes."""

    def __init__(
        self,
        pixels: NDArray[Any],
        layout: Layout,
        metadata: bytes,
        tuning: Tuning,
        model: CodecModel,
    ) -> None:
        """`pixels` has its channels, alpha included, on the last of three axes."""
        self.tuning, self.model = tuning, model
        colour, matrix = pixels[..., : layout.planes], GRAY_MATRIX
        if layout.planes == 3:
            matrix = tuning.matrix or principal_axes(colour, layout)
        inverse = invert_matrix(matrix, layout.peak)
        self.levels: list[Planes] = []

        def read_rows(rows: slice) -> Planes:
            if self.levels:
                return self.levels[-1][:, 0, rows]
            return to_planes(colour[rows], layout, inverse)

        for shape in level_shapes(layout.shape):
            self.levels.append(analyze(read_rows, layout.planes, shape))
        means = tuple((value + 2) >> 2 for value in read_rows(slice(0, 1)).ravel().tolist())
        masking = (tuning.masking, tuning.knee, tuning.ceiling)
        header = Header(layout, model.identity, 0, tuning.tilts, *masking, matrix, means)
        alpha = pack_alpha(pixels[..., -1]) if layout.has_alpha else b""
        self._empty = Contents(header, metadata, alpha, [], 0)

    def header(self, coarseness: int) -> Header:
        return replace(self._empty.header, coarseness=coarseness)

    def encode(self, coarseness: int) -> bytes:
        """Return the file whose header has this coarseness."""
        header = self.header(coarseness)
        writers = [Writer() for _ in range(stream_count(header.layout.shape))]
        reconstruct(header, self.model, partial(self.code_stripe, writers), None)
        streams = [writer.finish() for writer in writers]
        contents = replace(self._empty, header=header, streams=streams)
        digest = content_digest(contents, [writer.digest for writer in writers])
        return pack(replace(contents, digest=digest))

    def encode_to_size(self, size: int, start: int) -> bytes:
        """Return a file as near to `size` bytes as may be, searching from coarseness `start`."""
        overhead = len(pack(self._empty))
        fine, coarse = FINEST - 1, COARSEST + 1
        coarseness, slope, previous, best = start, -300, None, b""
        for _ in range(_MOST_TRIES):
            data = self.encode(coarseness)
            if not best or abs(len(data) - size) < abs(len(best) - size):
                best = data
            fine, coarse = (coarseness, coarse) if len(data) > size else (fine, coarseness)
            if 100 * abs(len(data) - size) <= size or coarse - fine <= 1:
                break
            # The secant method, on the logarithm of the streams' size; the slope is in Q8.
            excess = _log_size(len(data) - overhead) - _log_size(size - overhead)
            if previous:
                slope = min(((excess - previous[1]) << 8) // (coarseness - previous[0]), -16)
            previous = coarseness, excess
            coarseness = min(max(coarseness - (excess << 8) // slope, FINEST), COARSEST)
            if not fine < coarseness < coarse:
                coarseness = (fine + coarse) // 2
        if fine == COARSEST and 100 * len(best) > 103 * size:
            height, width = self._empty.header.layout.shape
            raise DivnormError(
                f"this image takes at least {len(best):,} bytes with its header, alpha and "
                f"metadata; ask for a bpp of {8.08 * len(best) / (height * width):.3g} or more"
            )
        return best

    def code_stripe(self, writers: list[Writer], stripe: Stripe) -> None:
        """Quantize and write all bands of a stripe."""
        bands, writer = self.levels[stripe.level.depth], writers[stripe.index]
        for plane in range(len(bands)):
            for orientation in range(3):
                band = stripe.open_band(plane, orientation)
                targets, unit = (
                    bands[plane, orientation + 1, stripe.rows],
                    stripe.level.units[plane],
                )
                quantize_band(stripe.work, band, stripe.scratch, targets, unit)
                writer.make_room(band.rows * band.columns)
                stripe.code(band, writer)


def _log_size(size: int) -> int:
    """Return log₂ in Q8, by way of a power so that no float decides anything."""
    power: int = max(size, 1) ** 256
    return power.bit_length()
