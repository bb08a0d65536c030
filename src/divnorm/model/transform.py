"""The transform, its inverses, and the local statistics behind it, on users' images."""

from dataclasses import dataclass

import numpy as np

from divnorm.backends import Array, backend_of, is_tensor
from divnorm.errors import DivnormError, NoInverseError
from divnorm.model.coefficients import Coefficients
from divnorm.model.equations import Equations
from divnorm.model.normalize import normalize
from divnorm.model.parameters import Model
from divnorm.model.planes import from_planes, to_planes
from divnorm.pixels import DataRange, finite_extremes
from divnorm.pyramids.base import Subbands, check_shapes


@dataclass(frozen=True, eq=False, repr=False)
class Moments:
    """The terms of Eq. 5 in gray levels, each laid out like `Coefficients.bands`."""

    x: list[Array]
    """The linear coefficients."""
    mean: list[Array]
    """μ of Eq. 1."""
    sigma: list[Array]
    """σ of Eq. 2."""


def transform(
    image: Array,
    *,
    model: Model | None = None,
    channel_axis: int | None = None,
    data_range: DataRange = None,
) -> Coefficients:
    """Return the divisively normalized coefficients of an image (Eq. 5).

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, channels), or tensor of shape (..., H, W)
        Channels are transformed one by one. In an array, a second or fourth channel is alpha.
    model : Model, optional
        `Model.default()` if not given.
    channel_axis : int, optional
        Where the channels are; -1 for a 3-D array.
    data_range : float or (float, float), optional
        The value of white, or of black and white. By default integers span their type's range
        and floats span 0 to 1; an array of 32 or 64 bits counts as 8 or 16 if its values fit.

    Examples
    --------
    >>> image = np.random.default_rng(0).integers(0, 256, (64, 96), dtype=np.uint8)
    >>> coefficients = transform(image)
    >>> coefficients.bands[1][0].shape
    (32, 48)
    >>> np.array_equal(inverse(coefficients), image)
    True
    """
    model = model or Model.default()
    planes, alpha, form = to_planes(image, channel_axis, data_range)
    return Coefficients(**vars(normalize(planes, model)), model=model, format=form, alpha=alpha)


def inverse(
    coefficients: Coefficients, *, near: Array | Moments | None = None, coupling: float = 0.7
) -> Array:
    """Return the image that has these coefficients, in its original shape and type.

    Parameters
    ----------
    coefficients : Coefficients
    near : image or Moments, optional
        The image that was edited, or its `moments`. Selects the anchored inverse, which draws σ
        towards that image's. It always exists, and is exact for unedited coefficients.
    coupling : float
        For the anchored inverse, from 0 up to but not including 1: 0 keeps the σ of `near`, and
        values near 1 approach the exact inverse.

    Raises
    ------
    NoInverseError
        Without `near`, if no image has these coefficients. Most edits that enlarge r do that.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((64, 64))
    >>> louder = transform(image).map(lambda r: 1.2 * r)
    >>> bool(inverse(louder, near=image).std() > image.std())
    True
    """
    if not 0 <= coupling < 1:
        raise DivnormError(f"coupling must be at least 0 and below 1, not {coupling}")
    model, lowpass = coefficients.model, coefficients.lowpass
    ops = backend_of(lowpass)
    levels = [ops.constant(level, lowpass) for level in coefficients.bands]
    highpass = ops.constant(coefficients.highpass, lowpass) if model.pyramid.has_highpass else None
    subbands = Subbands(levels, highpass, lowpass, coefficients.shape)
    check_shapes(model.pyramid, subbands)
    anchors = None if near is None else _anchors(coefficients, near)
    equations, tolerance = Equations(model, lowpass), _tolerance(coefficients)
    # Overflow is how some failures show, and each ends in an error below.
    with np.errstate(all="ignore"):
        try:
            top = model.pyramid.top_parents(subbands)
            subbands.bands[:] = equations.inverse(levels, top, tolerance, anchors, coupling)
            planes = model.pyramid.reconstruct(subbands)
            if not ops.xp.isfinite(planes).all():
                raise NoInverseError("these coefficients are too large for any image")
        except NoInverseError:
            _check_finite(coefficients)
            raise
    return from_planes(planes, coefficients.alpha, coefficients.format)


def moments(
    image: Array | Subbands,
    *,
    model: Model | None = None,
    channel_axis: int | None = None,
    data_range: DataRange = None,
) -> Moments:
    """Return each linear coefficient with the mean and spread that the model expects of it.

    Takes the arguments of `transform`, or in place of the image its `Subbands` in gray levels.

    Examples
    --------
    >>> image = np.random.default_rng(0).random((32, 32))
    >>> m = moments(image)
    >>> np.allclose((m.x[0] - m.mean[0]) / m.sigma[0], transform(image).bands[0])
    True
    """
    model = model or Model.default()
    if isinstance(image, Subbands):
        subbands = image
        check_shapes(model.pyramid, subbands)
    else:
        subbands = model.pyramid.decompose(to_planes(image, channel_axis, data_range)[0])
    ops = backend_of(subbands.lowpass)
    result = Moments([ops.constant(x, subbands.lowpass) for x in subbands.bands], [], [])
    top = model.pyramid.top_parents(subbands)
    steps = Equations(model, top).forward(result.x, top)
    for x, (y, variance, _) in zip(result.x[::-1], steps, strict=True):
        result.mean.insert(0, x - y)
        result.sigma.insert(0, ops.pointwise(lambda s: s**0.5, variance, reuse=True))
    return result


def _anchors(coefficients: Coefficients, near: Array | Moments) -> list[Array]:
    ops, form = backend_of(coefficients.lowpass), coefficients.format
    if not isinstance(near, Moments):
        if is_tensor(near) != is_tensor(coefficients.lowpass):
            raise DivnormError("near must be a tensor for a tensor's coefficients, else an array")
        near = near if is_tensor(near) else np.asarray(near)
        data_range = (form.black, form.white) if near.dtype == form.dtype else None
        planes = to_planes(near, form.channel_axis, data_range)[0]
        planes = ops.constant(planes, coefficients.lowpass)
        near = moments(coefficients.model.pyramid.decompose(planes), model=coefficients.model)
    if [np.shape(level) for level in near.sigma] != [np.shape(r) for r in coefficients.bands]:
        raise DivnormError("near must have the shape of the image that was transformed")
    return [ops.constant(sigma, coefficients.lowpass) for sigma in near.sigma]


def _tolerance(coefficients: Coefficients) -> float:
    """Return the relative error of a level that leaves the image right in its own type."""
    dtype = coefficients.format.dtype
    if not coefficients.model.has_bounded_mean:
        return 1e-14
    if dtype.kind == "f" if isinstance(dtype, np.dtype) else dtype.is_floating_point:
        return 1e-10 if dtype.itemsize >= 8 else 1e-4
    return max(1e-14, 2.0 ** -(8 * dtype.itemsize + 3))


def _check_finite(coefficients: Coefficients) -> None:
    for array in *coefficients.bands, coefficients.highpass, coefficients.lowpass:
        if array is not None and not is_tensor(array):
            finite_extremes(np.asarray(array))
