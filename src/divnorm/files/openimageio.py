"""Reading and writing through OpenImageIO, with its complaints turned into errors."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio
from numpy.typing import NDArray

from divnorm.errors import DivnormError
from divnorm.files.picture import Picture
from divnorm.files.stored import LIMIT, SEVERAL, Stored, check_size

_HARMLESS = re.compile(r"extraneous bytes|unknown JFIF|Invalid SOS")
_DPI_PER_UNIT = {"in": 1, "inch": 1, "cm": 2.54, "meter": 0.0254, "m": 0.0254}


@contextmanager
def opened(path: Path, *, raw_colour: bool = False) -> Iterator[Any]:
    hints = oiio.ImageSpec()
    hints.attribute("oiio:UnassociatedAlpha", 1)
    hints.attribute("oiio:RawColor", int(raw_colour))
    with ExitStack() as cleanup:
        if re.search("[\\ud800-\\udfff]", str(path)):  # OpenImageIO takes UTF-8 names only.
            link = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "image")
            link.symlink_to(path.absolute())
            path = link
        file = oiio.ImageInput.open(str(path), hints)
        if not file:
            complaint = oiio.geterror()
            if "header claims" in complaint:
                raise DivnormError(f"its header claims more pixels than it holds, or than {LIMIT}")
            raise OSError(complaint)
        cleanup.callback(file.close)
        check_size(file.spec().width, file.spec().height)
        yield file


def read_pixels(file: Any, channels: tuple[int, ...] = (1, 2, 3, 4)) -> NDArray[Any]:
    spec, page = file.spec(), 1
    # Pages marked as reduced copies are the thumbnails that scanners add.
    while file.seek_subimage(page, 0) and file.spec().get_int_attribute("tiff:subfiletype") & 1:
        page += 1
    if file.seek_subimage(page, 0) or spec.depth > 1 or spec.deep:
        raise DivnormError(SEVERAL)
    if spec.nchannels not in channels:
        raise DivnormError(f"has {spec.nchannels} channels, not gray or RGB with optional alpha")
    header_complaints = file.geterror()
    pixels: NDArray[Any] | None = file.read_image(0, 0, 0, spec.nchannels, spec.format)
    complaints = file.geterror()
    if pixels is None or (complaints and not _HARMLESS.search(complaints)):
        raise OSError(complaints or header_complaints)
    return pixels


def described(spec: Any, pixels: NDArray[Any]) -> Stored:
    icc, cicp = spec.getattribute("ICCProfile"), spec.getattribute("CICP")
    scale = _DPI_PER_UNIT.get(spec.get_string_attribute("ResolutionUnit"), 0)
    x, y = (scale * spec.get_float_attribute(f"{axis}Resolution") for axis in "XY")
    return Stored(
        pixels,
        orientation=spec.get_int_attribute("Orientation", 1),
        icc=None if icc is None else bytes(icc),
        cicp=cicp and cicp[:2],
        dpi=(x, y) if 1 <= x < 1e8 and 1 <= y < 1e8 else None,
    )


def encode_by_oiio(
    suffix: str,
    picture: Picture,
    quality: int | None = None,
    settings: dict[str, Any] | None = None,
) -> bytes:
    pixels = np.atleast_3d(picture.pixels)
    height, width, channels = pixels.shape
    types = {"float16": "half", "float32": "float"}
    spec = oiio.ImageSpec(width, height, channels, types.get(pixels.dtype.name, pixels.dtype.name))
    if picture.is_gray:
        spec.channelnames, spec.alpha_channel = ("Y", "A")[:channels], 1 if channels == 2 else -1
    for name, value in {"oiio:UnassociatedAlpha": 1, "DateTime": "", **(settings or {})}.items():
        spec.attribute(name, value)
    if icc := picture.metadata.get("icc"):
        spec.attribute("ICCProfile", f"uint8[{len(icc)}]", np.frombuffer(icc, np.uint8))
    with tempfile.TemporaryDirectory() as folder:  # OpenImageIO writes to named files only.
        path = Path(folder, "image" + suffix)
        file: Any = oiio.ImageOutput.create(str(path))
        if not (file.open(str(path), spec) and file.write_image(pixels) and file.close()):
            raise DivnormError(f"cannot be written as {suffix}: {file.geterror()}")
        return path.read_bytes()
