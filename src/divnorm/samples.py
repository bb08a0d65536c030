"""Small built-in photographs, as distributed with scikit-image."""

from importlib.resources import files

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from divnorm.errors import DivnormError

CREDITS = {
    "coffee": "Rachel Michetti, CC0",
    "camera": "Lav Varshney, CC0",
    "astronaut": "NASA, public domain",
    "chelsea": "Stefan van der Walt, CC0",
}
"""Each photograph's name, with its author and terms."""


def photograph(name: str = "coffee") -> NDArray[np.uint8]:
    """Return a built-in photograph.

    Parameters
    ----------
    name
        "coffee" is RGB, 400×600. "camera" and "astronaut" are gray, 512×512, and "chelsea"
        is gray, 300×451. `CREDITS` has their authors.

    Examples
    --------
    >>> photograph().shape
    (400, 600, 3)
    """
    if name not in CREDITS:
        raise DivnormError(f"no built-in photograph {name!r}; choose from {', '.join(CREDITS)}")
    folder = files("divnorm") / "sample_images"
    stored = next(file for file in folder.iterdir() if file.name.startswith(f"{name}."))
    with stored.open("rb") as stream, Image.open(stream) as image:
        return np.array(image)
