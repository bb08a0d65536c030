"""Figures 5 and 6: rate against distortion under scalar quantization."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from matplotlib.figure import Figure

from divnorm.backends.threads import parallel_map
from divnorm.experiments import drawing
from divnorm.experiments.coders import FINEST_STEP, Options, WaveletCoders, options
from divnorm.experiments.photos import Photo, Plane, busiest_square
from divnorm.experiments.quantizers import Allocation, dead_zone, lloyd_max, uniform
from divnorm.experiments.study import Claim, Result, Study, judge
from divnorm.pixels import WHITE
from divnorm.scores import psnr, psnr_of_error, ssim

_PIXELS = "Pixels, Lloyd-Max"
_LLOYD = "Wavelet, Lloyd-Max"
_DEAD_ZONE = "Wavelet, dead zone"
_WRITTEN = "DNT as written"
_KNOWN = "DNT, μ and σ given free"
_REPAIRED = "DNT repaired"
_REPAIRED_DEAD_ZONE = "DNT repaired, dead zone"
_STYLES = {
    _REPAIRED_DEAD_ZONE: "C1-",
    _DEAD_ZONE: "C9--",
    _REPAIRED: "C3-",
    _LLOYD: "C0--",
    _KNOWN: "C4:",
    _PIXELS: "k-.",
    _WRITTEN: "C5-",
}
_PICTURED_RATE = 0.06
_RATES = np.array([0.02, 0.04, _PICTURED_RATE, 0.1, 0.15, *np.arange(2, 26) / 10])
_QUOTED_RATES = _PICTURED_RATE, 0.5, 2.0
_CROP = 256
_CHANGE = "No mean, and r = x/σ^0.25, which any quantized values can be decoded from."


@dataclass
class _Coded:
    """One image under every coder."""

    curves: dict[str, list[float]] = field(default_factory=dict)
    pictures: dict[str, Plane] = field(default_factory=dict)
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    tried: int = 0
    inverted: int = 0


def figure_5(study: Study) -> Result:
    coded = study.shared(_code_all)
    curves = {name: np.mean([image.curves[name] for image in coded], 0) for name in _STYLES}
    tried, inverted = np.sum([(image.tried, image.inverted) for image in coded], 0)
    caption = (
        "The mean over all images, on the 6-level QMF pyramid, with plug-in entropy and equal"
        " slopes. The DNT has a 3×3 neighbourhood, fitted by Eq. 4 to 79 training photographs."
        f" “As written” picks, for each band, among the bin sizes down to {FINEST_STEP} that leave"
        " an exact inverse. “μ and σ given free” is a kinder reading that no decoder could"
        " follow: it is handed the original's μ and σ. The repair drops the mean and divides by"
        " the fourth root of σ."
    )
    numbers = {"bpp": _RATES, "psnr": curves, "bands_tried": tried, "bands_inverted": inverted}
    claims = _rate_claims(curves, 1 - inverted / max(tried, 1))
    return Result("Rate and distortion", caption, _draw(curves), numbers, claims)


def figure_6(study: Study) -> Result:
    coded, first = study.shared(_code_all), study.photos[0]
    crop = busiest_square(first.gray, _CROP)
    panels = [("Original", first.gray[crop])]
    for name in _LLOYD, _DEAD_ZONE, _WRITTEN, _REPAIRED, _REPAIRED_DEAD_ZONE:
        score = coded[0].scores[name]
        title = f"{name}: {score['psnr']:.1f} dB, SSIM {score['ssim']:.3f}"
        panels.append((title, coded[0].pictures[name][crop]))
    means = {
        name: float(np.mean([image.scores[name]["ssim"] for image in coded]))
        for name in coded[0].scores
    }
    claim = judge(
        f"At {_PICTURED_RATE} bpp the DNT picture has a higher SSIM than the linear wavelet's.",
        test="mean SSIM above that of the Lloyd-Max wavelet coder",
        measured=f"Lloyd-Max {means[_LLOYD]:.3f}; as written {means[_WRITTEN]:.3f}; repaired"
        f" {means[_REPAIRED]:.3f}. A dead-zone wavelet coder gets {means[_DEAD_ZONE]:.3f}.",
        as_written=means[_WRITTEN] > means[_LLOYD],
        changes=[(_CHANGE, means[_REPAIRED] > means[_LLOYD])],
    )
    caption = (
        f"A crop of {first.name}, decoded from at most {_PICTURED_RATE} bits per pixel. The scores"
        " are those of the whole image."
    )
    numbers = {"mean_ssim": means, "by_image": [image.scores for image in coded]}
    figure = drawing.gallery([panels[:3], panels[3:]])
    return Result(f"Pictures at {_PICTURED_RATE} bpp", caption, figure, numbers, [claim])


def _code_all(study: Study) -> list[_Coded]:
    def code(photo: Photo) -> _Coded:
        study.progress(photo.name)
        return _code(photo.gray)

    return parallel_map(code, study.photos)


def _code(image: Plane) -> _Coded:
    wavelet, coded = WaveletCoders(image), _Coded()
    centred = image - wavelet.mean
    coders: dict[str, Callable[[], Options]] = {
        _PIXELS: lambda: [options(centred, lloyd_max(centred))],
        _LLOYD: wavelet.lloyd_max,
        _DEAD_ZONE: wavelet.dead_zone,
        _WRITTEN: wavelet.as_written,
        _KNOWN: wavelet.moments_known,
        _REPAIRED: lambda: wavelet.repaired(uniform),
        _REPAIRED_DEAD_ZONE: lambda: wavelet.repaired(dead_zone),
    }
    for name, coder in coders.items():
        allocation = Allocation(coder())
        # A drawing with few grays is soon exact, and an infinite PSNR would swamp the mean.
        errors = (allocation.error(_RATES * image.size) / image.size).clip(min=1 / 12)
        coded.curves[name] = list(map(psnr_of_error, errors))
        if name != _PIXELS:
            chosen = allocation.choose(_PICTURED_RATE * image.size)
            coded.pictures[name] = picture = wavelet.decode(chosen).clip(0, WHITE)
            coded.scores[name] = {
                "bpp": sum(option.bits for option in chosen) / image.size,
                "psnr": psnr(image, picture),
                "ssim": ssim(image, picture),
            }
    coded.tried, coded.inverted = wavelet.tried, wavelet.inverted
    return coded


def _rate_claims(curves: dict[str, Plane], refused: float) -> list[Claim]:
    def gains(name: str, baseline: str) -> Plane:
        return np.interp(_QUOTED_RATES, _RATES, curves[name] - curves[baseline])

    def quote(name: str, baseline: str) -> str:
        return ", ".join(f"{gain:+.1f}" for gain in gains(name, baseline)) + " dB"

    def better(name: str, baseline: str) -> bool:
        return bool((gains(name, baseline) > 0).all())

    rates = "{:g}, {:g} and {:g} bpp".format(*_QUOTED_RATES)
    return [
        judge(
            "The uniformly quantized DNT codes better than the Lloyd-Max wavelet.",
            test=f"higher PSNR at {rates}",
            measured=f"As written: {quote(_WRITTEN, _LLOYD)}; {refused:.0%} of the quantized bands"
            f" have no inverse. Given μ and σ free, which no decoder is: {quote(_KNOWN, _LLOYD)}."
            f" Repaired: {quote(_REPAIRED, _LLOYD)}.",
            as_written=better(_WRITTEN, _LLOYD),
            changes=[(_CHANGE, better(_REPAIRED, _LLOYD))],
        ),
        judge(
            "Implied: the gain is the DNT's own, since the wavelet had the stronger quantizer.",
            test=f"higher PSNR than a dead-zone wavelet coder at {rates}",
            measured=f"The dead zone alone gains {quote(_DEAD_ZONE, _LLOYD)} on Lloyd-Max. Against"
            f" it, the repaired DNT with the same quantizer gets"
            f" {quote(_REPAIRED_DEAD_ZONE, _DEAD_ZONE)}.",
            as_written=better(_WRITTEN, _DEAD_ZONE),
            changes=[
                (_CHANGE, better(_REPAIRED, _DEAD_ZONE)),
                (f"{_CHANGE} A dead zone.", better(_REPAIRED_DEAD_ZONE, _DEAD_ZONE)),
            ],
        ),
    ]


def _draw(curves: dict[str, Plane]) -> Figure:
    figure = drawing.canvas(1200, 640)
    plain, close = figure.subplots(1, 2)
    for name, style in _STYLES.items():
        plain.plot(_RATES, curves[name], style, label=name)
        if name not in (_PIXELS, _WRITTEN):
            close.plot(_RATES, curves[name] - curves[_LLOYD], style)
    plain.set(ylabel="PSNR, dB", title="Higher is better")
    close.set(ylabel="dB", title="Gain on the Lloyd-Max wavelet")
    for ax in plain, close:
        ax.set(xlabel="entropy, bits per pixel", xlim=(0, _RATES[-1]))
        ax.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure
