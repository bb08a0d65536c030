"""Plots of the representation. Each draws on `ax`, or on pyplot's current axes, and returns it."""

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

import divnorm as dn
from divnorm.backends import Array, backend_of, is_tensor
from divnorm.errors import DivnormError
from divnorm.experiments.photos import Plane
from divnorm.experiments.statistics import conditional, conditional_edges, kurtosis
from divnorm.pixels import finite_extremes

__all__ = [
    "plot_band",
    "plot_bands",
    "plot_conditional",
    "plot_histogram",
    "plot_sigma",
    "plot_weights",
]

_GRAY_SPAN = 3
"""How many times its RMS a coefficient must be to show as black or white."""
_TILE_SAMPLES = 256
_TILE_GAP = 0.04
_HISTOGRAM_BINS = 101


def plot_band(band: Array, *, ax: Axes | None = None) -> Axes:
    """Show one band, with zero as mid-gray and three times its RMS as black and white.

    Parameters
    ----------
    band : 2-D array
        Such as `coefficients.bands[level][orientation]`.

    Examples
    --------
    >>> from divnorm.samples import photograph
    >>> ax = plot_band(dn.transform(photograph("chelsea")).bands[1][0])
    """
    ax, values = _axes(ax), _numbers(band)
    if values.ndim != 2:
        raise DivnormError(f"a band is 2-D, not {values.shape}; index its orientation and channel")
    ax.imshow(values, **_signed_gray(values))
    ax.set(xticks=[], yticks=[], frame_on=False)
    return ax


def plot_bands(
    bands: dn.Coefficients | dn.Subbands | list[Array], *, channel: int = 0, ax: Axes | None = None
) -> Axes:
    """Show every oriented band: a row per level, on one gray scale, and a column per orientation.

    Parameters
    ----------
    bands : Coefficients, Subbands, or a list of levels such as `moments(image).x`
    channel : int
        Which channel of a colour image.

    Examples
    --------
    >>> from divnorm.samples import photograph
    >>> ax = plot_bands(dn.transform(photograph("chelsea")))
    """
    ax = _axes(ax)
    levels = bands if isinstance(bands, list) else bands.bands
    count, height, width = _level(levels, 0, channel).shape
    half = (1 - _TILE_GAP) / 2
    for row in range(len(levels)):
        level = _level(levels, row, channel)
        # Samples are skipped and not averaged, because averaging would fade the finest bands.
        step, style = -(-max(level.shape[1:]) // _TILE_SAMPLES), _signed_gray(level)
        for column, band in enumerate(level[:, ::step, ::step]):
            extent = column - half, column + half, row + half, row - half
            ax.imshow(band, extent=extent, interpolation="nearest", **style)
    ax.set(xlim=(-0.5, count - 0.5), ylim=(len(levels) - 0.5, -0.5), aspect=height / width)
    ax.set(xticks=range(count), yticks=range(len(levels)), xlabel="orientation", ylabel="level")
    ax.set_frame_on(False)
    ax.tick_params(length=0)
    return ax


def plot_sigma(
    moments: dn.Moments, *, level: int = 0, channel: int = 0, ax: Axes | None = None
) -> Axes:
    """Show the σ map of one level: the RMS over orientations of what divides each coefficient.

    Parameters
    ----------
    moments : Moments
        From `dn.moments(image)`.
    level, channel : int

    Examples
    --------
    >>> from divnorm.samples import photograph
    >>> ax = plot_sigma(dn.moments(photograph("chelsea")), level=1)
    """
    ax = _axes(ax)
    sigma = np.sqrt(np.square(_level(moments.sigma, level, channel)).mean(0))
    scale = LogNorm(sigma.min(), max(sigma.max(), 10 * sigma.min()))
    _colour_bar(ax, ax.imshow(sigma, norm=scale, cmap="magma"), "σ, gray levels")
    ax.set(xticks=[], yticks=[], frame_on=False)
    return ax


def plot_histogram(values: Array, *, ax: Axes | None = None) -> Axes:
    """Draw a log histogram against the Gaussian of the same mean and variance, as in Fig. 2.

    Parameters
    ----------
    values : array of any shape
        Such as a band or a whole level.

    Examples
    --------
    >>> ax = plot_histogram(np.random.default_rng(0).laplace(size=10_000))
    """
    ax, numbers = _axes(ax), _numbers(values).astype(float).ravel()
    mean, spread = numbers.mean(), numbers.std()
    reach = max(np.quantile(abs(numbers - mean), 0.9999), 4.5 * spread) or 1
    counts, edges = np.histogram(numbers - mean, _HISTOGRAM_BINS, (-reach, reach))
    centres, one = (edges[1:] + edges[:-1]) / 2, 1 / (numbers.size * (edges[1] - edges[0]))
    label = f"kurtosis {kurtosis(numbers):.1f}" if spread else "constant"
    ax.plot(mean + centres, np.where(counts, counts * one, np.nan), "C0", label=label)
    if spread:
        gaussian = np.exp(-0.5 * (centres / spread) ** 2) / (spread * np.sqrt(2 * np.pi))
        ax.plot(mean + centres, gaussian.clip(min=one / 100), "C3--", label="Gaussian, 3")
    ax.set(yscale="log", ylim=(one / 2, counts.max() * one * 20), ylabel="probability density")
    ax.legend(loc="upper left", frameon=False)
    return ax


def plot_conditional(values: Array, given: Array, *, ax: Axes | None = None) -> Axes:
    """Show the histogram of `values` for each value of `given`, as in Fig. 1.

    Each column fills the range of grays. Red lines are the conditional mean and one standard
    deviation around it; blue lines are the linear fits of Eqs. 1 and 2.

    Parameters
    ----------
    values, given : arrays of one shape
        Such as a band and its shifted copy.

    Examples
    --------
    >>> from divnorm.samples import photograph
    >>> band = dn.moments(photograph("chelsea")).x[0][0]
    >>> ax = plot_conditional(band[:, 1:], band[:, :-1])
    """
    ax, values, given = _axes(ax), _numbers(values), _numbers(given)
    if values.shape != given.shape:
        raise DivnormError(f"values and given differ in shape: {values.shape} and {given.shape}")
    columns, reach = conditional_edges(given), 1.25 * conditional_edges(values)[-1]
    rows = np.linspace(-reach, reach, 2 * len(columns))
    counts = np.histogram2d(values.ravel(), given.ravel(), [rows, columns])[0]
    ax.pcolormesh(columns, rows, counts / counts.max(0).clip(min=1), cmap="gray", rasterized=True)
    if fit := conditional(values, given):
        for mean, variance, colour, label in (
            (fit.mean, fit.variance, "#ff4a3d", "mean ± standard deviation"),
            (fit.fitted_mean, fit.fitted_variance.clip(min=0), "#3da5ff", "linear fits"),
        ):
            ax.plot(fit.given, mean, color=colour, label=label)
            for side in -1, 1:
                ax.plot(fit.given, mean + side * np.sqrt(variance), "--", color=colour)
        ax.legend(loc="upper center", framealpha=0.9)
    ax.set(ylim=(-reach, reach), xlabel="neighbour", ylabel="coefficient")
    return ax


def plot_weights(
    model: dn.Model,
    *,
    weights: Literal["a", "c"] = "c",
    orientation: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Show one band's weights, as a block of positions for each band that it draws on.

    Parameters
    ----------
    model : Model
    weights : {"c", "a"}
        Those of the variance (Eq. 2) or of the mean (Eq. 1).
    orientation : int

    Examples
    --------
    >>> ax = plot_weights(dn.Model.default(), weights="a")
    """
    if weights not in ("a", "c"):
        raise DivnormError(f'weights must be "a" or "c", not {weights!r}')
    _check_index("orientation", orientation, model.pyramid.orientations)
    ax, values = _axes(ax), _numbers(getattr(model, weights))[orientation]
    offsets = model.neighbourhood.offsets
    sources = sorted({offset[:2] for offset in offsets})
    rim = max(max(abs(offset.y), abs(offset.x)) for offset in offsets)
    centres = rim + (2 * rim + 2) * np.arange(len(sources))
    grid = np.full((2 * rim + 1, centres[-1] + rim + 1), np.nan)
    for offset, value in zip(offsets, values, strict=True):
        grid[rim + offset.y, centres[sources.index(offset[:2])] + offset.x] = value
    peak = abs(values).max() or 1
    colours, least = ("coolwarm", -peak) if weights == "a" else ("viridis", 0)
    shown = ax.imshow(grid, cmap=colours, vmin=least, vmax=peak, interpolation="nearest")
    _colour_bar(ax, shown, weights)
    names = [
        ("parent" if level else "band") + (f" {turn:+d}" if turn else "") for level, turn in sources
    ]
    ax.set(xticks=centres, xticklabels=names, yticks=[], frame_on=False)
    ax.tick_params(length=0)
    return ax


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # Importing it may start a window system.

    return pyplot.gca()


def _numbers(values: Array) -> Plane:
    if is_tensor(values):
        values = backend_of(values).detach(values).cpu().double()
    numbers = np.asarray(values)
    if not numbers.size:
        raise DivnormError("there are no values to plot")
    finite_extremes(numbers)
    return numbers


def _level(levels: list[Array], level: int, channel: int) -> Plane:
    """Return one channel of a level, as (orientations, H, W)."""
    if not levels:
        raise DivnormError("there are no bands to plot: the image is smaller than 8×8")
    _check_index("level", level, len(levels))
    values = _numbers(levels[level])
    values = values.reshape(len(values), -1, *values.shape[-2:])
    _check_index("channel", channel, values.shape[1])
    return values[:, channel]


def _check_index(name: str, index: int, count: int) -> None:
    if not -count <= index < count:
        raise DivnormError(f"{name} must be from 0 to {count - 1}, not {index}")


def _signed_gray(values: Plane) -> dict[str, Any]:
    # The floor keeps the rounding errors of a flat image from showing as structure.
    limit = max(_GRAY_SPAN * float(np.sqrt(np.square(values).mean())), 1e-3)
    return {"cmap": "gray", "vmin": -limit, "vmax": limit}


def _colour_bar(ax: Axes, shown: Any, label: str) -> None:
    ax.figure.colorbar(shown, cax=ax.inset_axes((1.02, 0, 0.03, 1)), label=label)
