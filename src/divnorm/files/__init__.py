"""Image files: reading, writing, and what must survive on the way."""

from divnorm.files.colour import rgb_space, to_depth, to_radiance, to_srgb
from divnorm.files.comparison import side_by_side
from divnorm.files.disk import FileError, check_folder, check_target, reporting, save
from divnorm.files.picture import Picture, stretch
from divnorm.files.reading import READABLE, read
from divnorm.files.stored import PIXEL_LIMIT
from divnorm.files.writing import WRITABLE, encode, write

__all__ = [
    "PIXEL_LIMIT",
    "READABLE",
    "WRITABLE",
    "FileError",
    "Picture",
    "check_folder",
    "check_target",
    "encode",
    "read",
    "reporting",
    "rgb_space",
    "save",
    "side_by_side",
    "stretch",
    "to_depth",
    "to_radiance",
    "to_srgb",
    "write",
]
