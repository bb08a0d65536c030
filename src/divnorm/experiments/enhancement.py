"""Figure 8: contrast enhancement of photographs."""

import numpy as np

import divnorm as dn
from divnorm.experiments import boosting, drawing
from divnorm.experiments.photos import Plane, built_in, busiest_square, luma
from divnorm.experiments.statistics import by_contrast, local_contrast
from divnorm.experiments.study import Claim, Result, Study, judge
from divnorm.pixels import WHITE

_GAMMA, _DEFAULT_GAMMA = 0.7, 0.55
"""For Eq. 15 and for the default method, which boost low contrast about equally at these."""
_TRIED_GAMMAS = _GAMMA, 0.85, 0.95
_CROP = 128
_MOST_SHOWN = 6
_LEAST_GAIN = 1.25
_EQ_15, _DEFAULT = "Eq. 15 on r", "divnorm's default"


def figure_8(study: Study) -> Result:
    photos = sorted(study.photos, key=lambda photo: -photo.pixels.ndim)
    if photos[0].pixels.ndim == 2:
        photos.insert(0, built_in("coffee"))
    rows: list[list[drawing.Panel]] = []
    gains, exact = [], []
    for photo in photos:
        study.progress(photo.name)
        model = dn.fit([photo.gray], data_range=WHITE)
        results = {
            _EQ_15: boosting.eq_15(photo.pixels, _GAMMA, model),
            _DEFAULT: boosting.default(photo.pixels, _DEFAULT_GAMMA),
        }
        gains.append({name: _gains(photo.gray, luma(image)) for name, image in results.items()})
        if len(rows) < _MOST_SHOWN:
            rows.append([("Original", photo.pixels), *results.items()])
        crop = photo.gray[busiest_square(photo.gray, _CROP)]
        for gamma in _TRIED_GAMMAS:
            for fitted in study.paper_model, model:
                image = boosting.as_written(crop, gamma, fitted)
                exact.append(None if image is None else _gains(crop, image))

    means = {name: np.mean([row[name] for row in gains], 0) for name in gains[0]}
    names = ", ".join(
        photo.name if photo in study.photos else f"{photo.name} (built in; {photo.note})"
        for photo in photos[:_MOST_SHOWN]
    )
    caption = (
        f"From the top: {names}. Only lightness is enhanced. “{_EQ_15}” has γ = {_GAMMA} and a"
        f" model fitted to each image, with these changes: {boosting.EQ_15_CHANGE} The default"
        f" has γ = {_DEFAULT_GAMMA}. The claims' gains are those of local RMS contrast: in an"
        " image's flatter half, and in its busiest twentieth."
    )
    inverted = [gain for gain in exact if gain is not None]
    numbers = {
        "gamma": {_EQ_15: _GAMMA, _DEFAULT: _DEFAULT_GAMMA},
        "images": [photo.name for photo in photos],
        "low_and_high_contrast_gains": gains,
        "exact_inverses_tried": len(exact),
        "exact_inverses_found": len(inverted),
    }
    claims = _claims(means, inverted, len(exact))
    return Result("Enhancing photographs", caption, drawing.gallery(rows), numbers, claims)


def _gains(before: Plane, after: Plane) -> Plane:
    """Return the gain in local contrast where it was low, and where it was high."""
    old, new = (np.array(by_contrast(before, local_contrast(image))) for image in (before, after))
    # A drawing's flatter half may have no contrast at all.
    return np.asarray((new + 0.01) / (old + 0.01))


def _claims(means: dict[str, Plane], inverted: list[Plane], tried: int) -> list[Claim]:
    def selective(gains: Plane) -> bool:
        low, high = gains
        return bool(low >= _LEAST_GAIN and high - 1 <= (low - 1) / 2)

    gammas = ", ".join(map(str, _TRIED_GAMMAS))
    return [
        judge(
            "In photographs, low contrast is boosted much more than high contrast.",
            test=f"low contrast multiplied by {_LEAST_GAIN} or more, and high contrast raised by"
            " at most half as much",
            measured="Gains of low and high contrast: "
            + "; ".join(f"{name} {low:.2f} and {high:.2f}" for name, (low, high) in means.items())
            + ".",
            as_written=len(inverted) == tried and selective(np.mean(inverted, 0)),
            changes=[
                (boosting.EQ_15_CHANGE, selective(means[_EQ_15])),
                (boosting.DEFAULT_CHANGE, selective(means[_DEFAULT])),
            ],
        ),
        judge(
            "In practice the boosted coefficients can always be inverted.",
            test=f"an exact inverse for a crop of every image, at γ = {gammas}, under the paper's"
            " fit and the constrained one",
            measured=f"{len(inverted)} of {tried} have one.",
            as_written=len(inverted) == tried,
        ),
    ]
