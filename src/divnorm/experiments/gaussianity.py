"""Figure 2: normalized coefficients are Gaussian, less dependent, and invertible."""

from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure

import divnorm as dn
from divnorm.experiments import drawing, plots
from divnorm.experiments.photos import Plane, busiest_square
from divnorm.experiments.statistics import kurtosis, mutual_information
from divnorm.experiments.study import Claim, Result, Study, judge
from divnorm.pixels import WHITE

_LINEAR, _PAPER, _DEFAULT = _KINDS = "linear", "paper_fit", "default_model"
_LEVELS = 2
_NEIGHBOURS = "across", "down", "orientation", "parent"
_DEFAULT_CHANGE = "The default model, whose fit bounds the mean and keeps c broad."
_ROUND_TRIP_SIDE = 64


def figure_2(study: Study) -> Result:
    models = {_PAPER: study.paper_model, _DEFAULT: dn.Model.default()}
    rows: dict[str, list[dict[str, float]]] = {kind: [] for kind in _KINDS}
    shown: dict[str, Plane] = {}
    for photo in study.photos:
        study.progress(photo.name)
        levels = {_LINEAR: dn.SteerablePyramid().decompose(photo.gray).bands}
        for kind, model in models.items():
            levels[kind] = dn.transform(photo.gray, model=model, data_range=WHITE).bands
        for kind, bands in levels.items():
            rows[kind] += _statistics(bands)
            shown.setdefault(kind, bands[1][0])
    medians = {
        kind: {name: float(np.nanmedian([row[name] for row in table])) for name in table[0]}
        for kind, table in rows.items()
    }

    first = study.photos[0].gray
    crop = first[busiest_square(first, _ROUND_TRIP_SIDE)].astype(float)
    errors = {kind: _round_trip_error(crop, model) for kind, model in models.items()}

    caption = (
        f"A vertical band of {study.photos[0].name} at the second level, before and after"
        " normalization, with log histograms. The paper's fit is Eq. 4 alone, on these images; the"
        " default model is a constrained, generic fit. Each bar, and each figure in the"
        f" claims, is the median over the bands of the {_LEVELS} finest levels of all images."
    )
    numbers = {"medians": medians, "round_trip_error": errors}
    claims = _claims(medians, errors)
    return Result("The normalized subband", caption, _draw(shown, medians), numbers, claims)


def _statistics(levels: list[Plane]) -> list[dict[str, float]]:
    """Return each band's kurtosis, variance, and mutual information with four neighbours."""
    rows = []
    for level, parents in pairwise(levels[: _LEVELS + 1]):
        for index, band in enumerate(level):
            # Every other sample: that is plenty, and it lines the band up with its parent.
            here = band[:-1:2, :-1:2]
            neighbours = (
                band[:-1:2, 1::2],
                band[1::2, :-1:2],
                level[index - 1, :-1:2, :-1:2],
                parents[index, : here.shape[0], : here.shape[1]],
            )
            shared = (mutual_information(here, neighbour) for neighbour in neighbours)
            row = dict(zip(_NEIGHBOURS, shared, strict=True))
            rows.append(
                row
                | {"information": float(np.mean(list(row.values())))}
                | {"kurtosis": kurtosis(band), "variance": float(band.var())}
            )
    return rows


def _round_trip_error(image: Plane, model: dn.Model) -> float:
    try:
        return float(
            abs(dn.inverse(dn.transform(image, model=model, data_range=WHITE)) - image).max()
        )
    except dn.NoInverseError:
        return np.inf


def _claims(medians: dict[str, dict[str, float]], errors: dict[str, float]) -> list[Claim]:
    linear, paper, default = (medians[kind] for kind in _KINDS)

    def gaussian(row: dict[str, float]) -> bool:
        return abs(row["kurtosis"] - 3) < 1 and abs(row["variance"] - 1) < 0.25

    def independent(row: dict[str, float]) -> bool:
        return row["information"] < linear["information"] / 2

    return [
        judge(
            "Normalized coefficients are close to Gaussian, with unit variance.",
            test="kurtosis within 1 of 3, and variance within 0.25 of 1",
            measured=f"Kurtosis falls from {linear['kurtosis']:.1f} to {paper['kurtosis']:.2f},"
            f" at variance {paper['variance']:.2f}. Default model: {default['kurtosis']:.2f}"
            f" and {default['variance']:.2f}.",
            as_written=gaussian(paper),
            changes=[(_DEFAULT_CHANGE, gaussian(default))],
        ),
        judge(
            "Normalized coefficients depend on each other much less than linear ones.",
            test="mutual information with four neighbours, on average, at least halved",
            measured=f"{linear['information']:.2f} bits before and {paper['information']:.2f}"
            f" after. Default model: {default['information']:.2f}.",
            as_written=independent(paper),
            changes=[(_DEFAULT_CHANGE, independent(default))],
        ),
        judge(
            "The transform can be inverted.",
            test="no pixel of a crop off by 0.01 gray levels, with divnorm's own solver",
            measured=f"The largest error is {errors[_PAPER]:.0e} gray levels. Default model:"
            f" {errors[_DEFAULT]:.0e}.",
            as_written=errors[_PAPER] < 0.01,
            changes=[(_DEFAULT_CHANGE, errors[_DEFAULT] < 0.01)],
        ),
    ]


def _draw(bands: dict[str, Plane], medians: dict[str, dict[str, float]]) -> Figure:
    figure = drawing.canvas(1300, 1080)
    axes = figure.subplots(3, 3, sharey="row", height_ratios=[5, 3.4, 2.4])
    titles = "Linear subband", "DNT, the paper's fit", "DNT, default model"
    for kind, title, (picture, histogram, bars) in zip(_KINDS, titles, axes.T, strict=True):
        plots.plot_band(bands[kind], ax=picture).set_title(title)
        plots.plot_histogram(bands[kind] / (bands[kind].std() or 1), ax=histogram)
        histogram.set(xlabel="standard deviations", ylabel="")
        shared = [medians[kind][name] for name in _NEIGHBOURS]
        bars.bar_label(bars.bar(_NEIGHBOURS, shared), fmt="%.2f")
        bars.set(xlabel="neighbour")
        bars.margins(y=0.15)
    axes[1, 0].set_ylabel("probability density")
    axes[2, 0].set_ylabel("mutual information, bits")
    return figure
