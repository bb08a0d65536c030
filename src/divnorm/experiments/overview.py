"""One image's representation on a single sheet."""

import numpy as np
from matplotlib.figure import Figure

import divnorm as dn
from divnorm.experiments import drawing, plots
from divnorm.experiments.photos import Photo
from divnorm.pixels import WHITE

MOST_PIXELS = 2048 * 1536
_PANEL_WIDTH = 410


def overview(photo: Photo, model: dn.Model, level: int | None, orientation: int) -> Figure:
    """Draw the bands of the image's luma before and after, one of them large, and the model."""
    moments = dn.moments(photo.gray, model=model, data_range=WHITE)
    if not moments.x:
        raise dn.DivnormError("is smaller than 8×8, so it has no bands")
    if level is None:  # The finest that the sheet can show without losing samples.
        level = min(len(moments.x) - 1, sum(x.shape[-1] > _PANEL_WIDTH for x in moments.x))
    for name, index, count in (
        ("level", level, len(moments.x)),
        ("orientation", orientation, model.pyramid.orientations),
    ):
        if not 0 <= index < count:
            raise dn.DivnormError(f"--{name} must be from 0 to {count - 1}, not {index}")
    normalized = dn.transform(photo.gray, model=model, data_range=WHITE).bands

    height, width = photo.gray.shape
    tall = float(np.clip(height / width, 0.4, 1.5))
    heights = [
        _PANEL_WIDTH * tall + 50,
        800 * tall * len(normalized) / len(normalized[0]) + 90,
        420,
    ]
    figure = drawing.canvas(1800, round(sum(heights)) + 50)
    note = f", {photo.note}" if photo.note else ""
    figure.suptitle(f"{photo.name} ({width}×{height}{note})", parse_math=False, size=16)
    grid = figure.add_gridspec(3, height_ratios=heights)
    top, middle, bottom = (figure.add_subfigure(grid[row]) for row in range(3))

    image, before, sigma, after = top.subplots(1, 4)
    image.imshow(photo.pixels.clip(0, WHITE) / WHITE, cmap="gray", vmin=0, vmax=1)
    image.set(title="Image", xticks=[], yticks=[], frame_on=False)
    band = f"level {level}, orientation {orientation}"
    plots.plot_band(moments.x[level][orientation], ax=before).set_title(f"x, {band}")
    plots.plot_sigma(moments, level=level, ax=sigma).set_title(f"σ, level {level}")
    plots.plot_band(normalized[level][orientation], ax=after).set_title(f"r, {band}")

    before, after = middle.subplots(1, 2)
    plots.plot_bands(moments.x, ax=before).set_title("Linear bands, x")
    plots.plot_bands(normalized, ax=after).set_title("Normalized bands, r = (x − μ)/σ")

    axes = bottom.subplot_mosaic("xra;xrc", width_ratios=[1, 1, 1.1])
    plots.plot_histogram(moments.x[level], ax=axes["x"])
    axes["x"].set(title=f"x, all of level {level}", xlabel="gray levels")
    plots.plot_histogram(normalized[level], ax=axes["r"]).set_title(f"r, all of level {level}")
    plots.plot_weights(model, weights="a", orientation=orientation, ax=axes["a"])
    axes["a"].set_title(f"Weights of the mean, orientation {orientation}")
    plots.plot_weights(model, weights="c", orientation=orientation, ax=axes["c"])
    axes["c"].set_title(f"Weights of the variance; b = {model.b:.3g}")
    return figure
