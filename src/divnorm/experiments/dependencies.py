"""Figure 1: how a coefficient's mean and variance depend on its neighbour."""

import numpy as np

import divnorm as dn
from divnorm.experiments import drawing, plots
from divnorm.experiments.photos import Plane
from divnorm.experiments.statistics import conditional
from divnorm.experiments.study import Result, Study, judge

_PYRAMID = dn.SteerablePyramid(orientations=5, levels=4)
_LEAST_EXPLAINED = 0.75


def figure_1(study: Study) -> Result:
    fits = [
        fit
        for photo in study.photos
        for level in _PYRAMID.decompose(photo.gray).bands
        for band in level
        if (fit := conditional(*_adjacent(band)))
    ]
    if not fits:
        raise dn.DivnormError("these images have too little detail for Figure 1; use photographs")

    figure = drawing.canvas(1200, 600)
    axes = figure.subplot_mosaic([["pair", "mean"], ["pair", "variance"]])
    band = _PYRAMID.decompose(study.photos[0].gray).bands[0][1]
    plots.plot_conditional(*_adjacent(band), ax=axes["pair"])
    axes["pair"].set(title="Conditional histogram", xlabel="$x_2$", ylabel="$x_1$")

    numbers, claims = {}, []
    by_moment = zip(*(fit.relative_errors() for fit in fits), strict=True)
    for (moment, cause), errors in zip(
        {"mean": "its neighbour", "variance": "its neighbour's square"}.items(),
        by_moment,
        strict=True,
    ):
        axes[moment].hist(np.concatenate(errors).clip(-2, 2), bins=81, range=(-2, 2))
        axes[moment].set(title=f"Errors of the fitted {moment}", ylabel="bins")
        explained = np.array([1 - np.mean(error**2) for error in errors])
        median, lowest = np.quantile(explained, [0.5, 0.1])
        numbers[moment] = {"median_r_squared": median, "r_squared": explained}
        claims.append(
            judge(
                f"A coefficient's conditional {moment} is close to linear in {cause}.",
                test=f"R² of at least {_LEAST_EXPLAINED} in the median subband",
                measured=f"R² is {median:.2f} in the median of {len(errors)} subbands, and above"
                f" {lowest:.2f} in nine of ten.",
                as_written=median >= _LEAST_EXPLAINED,
            )
        )
    axes["variance"].set_xlabel("error over the standard deviation of the data")

    caption = (
        "Left: horizontally adjacent coefficients in an oblique band at the finest level of"
        f" {study.photos[0].name}; each column is scaled to its peak. Right: the errors of the"
        " linear fits, bin by bin, over all images and 20 subbands (5 orientations, 4 levels)."
        " Bins with fewer than 100 coefficients are left out."
    )
    return Result("Dependencies between neighbours", caption, figure, numbers, claims)


def _adjacent(band: Plane) -> tuple[Plane, Plane]:
    return band[:, 1:], band[:, :-1]
