"""Fitting a model to images by maximum pseudo-likelihood (Eq. 4)."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from divnorm.errors import DivnormError
from divnorm.model.neighbourhood import Neighbourhood
from divnorm.model.parameters import Model
from divnorm.model.sampling import TILES, Tiles, pool_samples
from divnorm.model.sampling import sample_image as sample_image
from divnorm.model.search import ConstrainedSearch, UnconstrainedSearch
from divnorm.pixels import DataRange
from divnorm.pyramids.steerable import SteerablePyramid
from divnorm.pyramids.wavelet import WaveletPyramid


def fit(
    images: Iterable[ArrayLike],
    *,
    constrained: bool = True,
    pyramid: SteerablePyramid | WaveletPyramid | None = None,
    neighbourhood: Neighbourhood | None = None,
    channel_axis: int | None = None,
    data_range: DataRange = None,
    tiles: int = TILES,
) -> Model:
    """Fit a model to one or more images.

    Parameters
    ----------
    images : iterable of arrays
        A list, or a generator that reads them one at a time. Colour channels count as images.
    constrained : bool
        True bounds the mean, keeps the variance's weights broad and puts a floor under b, which
        editing and a fast inverse need. False is the paper's Eq. 4 alone, for statistics.
    pyramid : SteerablePyramid or WaveletPyramid, optional
    neighbourhood : Neighbourhood, optional
        Both default to the paper's.
    channel_axis, data_range
        As for `transform`.
    tiles : int
        How many squares of 128×128 pixels to fit on, drawn evenly from all the images.

    Examples
    --------
    >>> from divnorm.samples import photograph
    >>> model = fit([photograph()[:128, :128]])
    >>> bool(abs(model.a).sum(axis=1).max() <= 0.25)
    True
    """
    if isinstance(images, np.ndarray) and (images.ndim == 2 or images.shape[-1] <= 4):
        raise DivnormError("fit takes a list of images; for one image, pass [image]")
    samples = (
        sample_image(image, channel_axis=channel_axis, data_range=data_range, tiles=tiles)
        for image in images
    )
    return fit_samples(
        samples, constrained=constrained, pyramid=pyramid, neighbourhood=neighbourhood, tiles=tiles
    )


def fit_samples(
    samples: Iterable[Tiles],
    *,
    constrained: bool = True,
    pyramid: SteerablePyramid | WaveletPyramid | None = None,
    neighbourhood: Neighbourhood | None = None,
    tiles: int = TILES,
) -> Model:
    """Like `fit`, given what `sample_image` made of each image, perhaps on other machines."""
    pyramid = pyramid or SteerablePyramid()
    neighbourhood = neighbourhood or Neighbourhood.squares()
    # The unconstrained mean cancels all but a thousandth of x, which float32 would blur.
    dtype = np.float32 if constrained else np.float64
    data = [pyramid.decompose(stack.astype(dtype)) for stack in pool_samples(samples, tiles)]
    data = [subbands for subbands in data if subbands.bands]
    if not data:
        raise DivnormError("there is nothing to fit: every image is flat, or smaller than 8×8")
    start = Model(
        a=0, b=0.01, c=1 / len(neighbourhood), pyramid=pyramid, neighbourhood=neighbourhood
    )
    return (ConstrainedSearch if constrained else UnconstrainedSearch)(start, data).run()
