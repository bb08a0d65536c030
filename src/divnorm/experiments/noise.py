"""Figures 3 and 4: how visible noise is, by the representation that it was added in."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import chain, product
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import divnorm as dn
from divnorm.backends.threads import parallel_map
from divnorm.experiments import drawing
from divnorm.experiments.perturbations import (
    COUPLING,
    Domain,
    Fourier,
    Normalized,
    Pixels,
    Subbands,
)
from divnorm.experiments.photos import Photo, Plane, busiest_square
from divnorm.experiments.statistics import by_contrast
from divnorm.experiments.study import Claim, Result, Study, judge
from divnorm.scores import ssim

_DNT = "DNT"
_PSNRS = 30, 25, 20, 15
_SHOWN_PSNR = 25
_CROP = 64
_MOST_CROPS = 3
_LEAST_GATHERING = 2
_CHANGE = "The default model and the anchored inverse, which draws σ towards the clean image's."
# The paper does not say whether the pyramids' high-pass and low-pass residuals get noise.
_READINGS = {"oriented_bands": False, "residuals_too": True}

Curves = dict[str, Plane]


def figure_3(study: Study) -> Result:
    def noisy(domains: dict[str, Domain]) -> dict[str, Plane]:
        return {name: each.draw(study.random(3))(_SHOWN_PSNR) for name, each in domains.items()}

    def gathering(photo: Photo) -> dict[str, float]:
        study.progress(photo.name)
        images = shown if photo is first else noisy(_domains(photo.gray, residuals=False))
        return {name: _gathering(photo.gray, image) for name, image in images.items()}

    first = study.photos[0]
    shown = noisy(_domains(first.gray, residuals=False))
    rows = parallel_map(gathering, study.photos)
    medians = {name: float(np.median([row[name] for row in rows])) for name in shown}
    *_, wavelet, steerable, dnt = noisy(_domains(first.gray, residuals=True)).items()
    shown |= {f"{name}, residuals too": image for name, image in (wavelet, steerable, dnt)}
    scores = {name: ssim(first.gray, image) for name, image in shown.items()}
    panels = [("Original", first.gray)]
    panels += [(f"{name}: SSIM {scores[name]:.3f}", image) for name, image in shown.items()]

    written = study.shared(_as_written)
    linear = max(ratio for name, ratio in medians.items() if name != _DNT)
    claim = judge(
        "Large errors from noise in the DNT stay near high-contrast features, which mask them.",
        test=f"RMS error at least {_LEAST_GATHERING} times as large in the busiest twentieth of an"
        " image as in its flatter half",
        measured=f"The ratio is {medians[_DNT]:.1f} in the median image, and at most {linear:.1f}"
        " for the linear representations. As written: "
        + (f"{written['gathering']:.1f}." if written else "no inverse."),
        as_written=bool(written) and written["gathering"] >= _LEAST_GATHERING,
        changes=[(_CHANGE, medians[_DNT] >= _LEAST_GATHERING)],
    )
    caption = (
        f"{first.name} with noise at {_SHOWN_PSNR} dB. The Fourier noise has the image's fitted"
        " power spectrum. In the pyramids, each oriented band gets the same fraction of its"
        " standard deviation; in the bottom row the high-pass and low-pass residuals do too. The"
        f" DNT uses the default model and the anchored inverse (coupling {COUPLING}). Images are"
        " clipped to 0 to 255 before the PSNR is matched. “As written” in the claims is the"
        f" paper's fit with the exact inverse, which is slow, on {_CROP}×{_CROP} crops of up to"
        f" {_MOST_CROPS} images."
    )
    figure = drawing.gallery([panels[:3], panels[3:6], panels[6:]])
    numbers = {"psnr": _SHOWN_PSNR, "ssim": scores, "gathering": medians, "as_written": written}
    return Result("Noise in five representations", caption, figure, numbers, [claim])


def figure_4(study: Study) -> Result:
    def curves(job: tuple[int, str]) -> Curves:
        index, reading = job
        photo = study.photos[index]
        study.progress(f"{photo.name}, {reading.replace('_', ' ')}")
        domains = _domains(photo.gray, _READINGS[reading])
        draws = (study.random(4, index, draw) for draw in range(study.draws))
        return _mean([_scores(photo.gray, domains, random) for random in draws])

    results = parallel_map(curves, product(range(len(study.photos)), _READINGS))
    by_image = {reading: results[n :: len(_READINGS)] for n, reading in enumerate(_READINGS)}
    means = {reading: _mean(rows) for reading, rows in by_image.items()}
    written = study.shared(_as_written)

    def decide(claim: str, reading: str) -> Claim:
        leads, wins = _lead(means[reading]), np.array(list(map(_lead, by_image[reading]))) > 0
        # One PSNR at which it loses settles the matter, and spares the slow inverse at the others.
        others = (_as_written(study, psnr) for psnr in _PSNRS if psnr != _SHOWN_PSNR)
        return judge(
            claim,
            test=f"mean SSIM above all four at every PSNR from {min(_PSNRS)} to {max(_PSNRS)} dB",
            measured=f"It leads the best of the four by {leads.min():+.3f} to {leads.max():+.3f},"
            f" and is ahead in {wins.sum()} of {wins.size} pairs of image and PSNR."
            " As written: "
            + (
                f"{written['lead'][reading]:+.3f} at {_SHOWN_PSNR} dB."
                if written
                else "no inverse."
            ),
            as_written=all(
                trial and trial["lead"][reading] > 0 for trial in chain([written], others)
            ),
            changes=[(_CHANGE, (leads > 0).all())],
        )

    claims = [
        decide(
            "At equal PSNR, noise in the DNT scores a higher SSIM than noise in pixels, Fourier,"
            " wavelet or steerable coefficients.",
            "oriented_bands",
        ),
        decide("The DNT still leads if the pyramids' residuals get noise too.", "residuals_too"),
    ]
    caption = (
        f"The mean over all images and {study.draws} draws, with the methods of Figure 3. The paper"
        " does not say whether the residual bands get noise, so both readings are here. They are"
        " not normalized, and when they get it most of the error is in the low-pass band, which"
        " SSIM hardly sees."
    )
    numbers = {"psnr": _PSNRS, "ssim": means, "ssim_by_image": by_image, "as_written": written}
    return Result("SSIM against PSNR", caption, _draw(means), numbers, claims)


def _linear_domains(image: Plane, residuals: bool) -> dict[str, Domain]:
    return {
        "Pixels": Pixels(image),
        "Fourier": Fourier(image),
        "Wavelet": Subbands(image, dn.WaveletPyramid(), residuals),
        "Steerable": Subbands(image, dn.SteerablePyramid(), residuals),
    }


def _domains(image: Plane, residuals: bool) -> dict[str, Domain]:
    return _linear_domains(image, residuals) | {_DNT: Normalized(image, residuals)}


def _scores(
    image: Plane,
    domains: dict[str, Domain],
    random: np.random.Generator,
    psnrs: Sequence[float] = _PSNRS,
) -> Curves:
    """Return each domain's SSIM at each PSNR. Domains share a seed, which steadies their order."""
    noisy = {name: domain.draw(deepcopy(random)) for name, domain in domains.items()}
    return {name: np.array([ssim(image, at(p)) for p in psnrs]) for name, at in noisy.items()}


def _as_written(study: Study, psnr: float = _SHOWN_PSNR) -> dict[str, Any]:
    """Try the paper's fit with the exact inverse; return {} if no such noise has an inverse."""
    model = study.paper_model
    study.progress(f"the paper's fit with the exact inverse, at {psnr} dB")

    def trial(index: int) -> tuple[float, dict[str, Curves]]:
        image = study.photos[index].gray
        crop = image[busiest_square(image, _CROP)].astype(float)
        # This noise is so faint that it would leave the residuals as they are, in either reading.
        noisy = Normalized(crop, False, model).draw(study.random(0, index))(psnr)
        return _gathering(crop, noisy), {
            reading: _scores(crop, _linear_domains(crop, residuals), study.random(0, index), [psnr])
            | {_DNT: np.array([ssim(crop, noisy)])}
            for reading, residuals in _READINGS.items()
        }

    try:
        trials = parallel_map(trial, range(min(len(study.photos), _MOST_CROPS)))
    except dn.NoInverseError:
        return {}
    means = {reading: _mean([curves[reading] for _, curves in trials]) for reading in _READINGS}
    return {
        "psnr": psnr,
        "gathering": np.median([ratio for ratio, _ in trials]),
        "ssim": means,
        "lead": {reading: _lead(curves).item() for reading, curves in means.items()},
    }


def _gathering(clean: Plane, noisy: Plane) -> float:
    flat, busy = by_contrast(clean, (noisy - clean) ** 2)
    return float(np.sqrt(busy / max(flat, 1e-6)))


def _mean(rows: list[Curves]) -> Curves:
    return {name: np.mean([row[name] for row in rows], 0) for name in rows[0]}


def _lead(curves: Curves) -> Plane:
    best = np.max([curve for name, curve in curves.items() if name != _DNT], 0)
    return np.asarray(curves[_DNT] - best)


def _draw(means: dict[str, Curves]) -> Figure:
    figure = drawing.canvas(1200, 560)
    axes = figure.subplots(1, 2, sharey=True)
    titles = "Noise in the oriented bands", "Noise in the residuals too"
    styles = "k:o", "C2-.s", "C0--^", "C1--v", "C3-D"
    for ax, title, curves in zip(axes, titles, means.values(), strict=True):
        for (name, curve), style in zip(curves.items(), styles, strict=True):
            ax.plot(_PSNRS, curve, style, label=name, markersize=5)
        ax.set(title=title, xlabel="PSNR, dB", xticks=_PSNRS, ylim=(0, 1))
        ax.grid(alpha=0.3)
    axes[0].set_ylabel("SSIM")
    axes[0].legend(loc="lower right", reverse=True)
    return figure
