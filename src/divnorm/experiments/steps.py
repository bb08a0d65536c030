"""Figure 7: contrast enhancement of a chart of steps."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import brentq

from divnorm.experiments import boosting, drawing
from divnorm.experiments.photos import Plane
from divnorm.experiments.study import Claim, Result, Study, judge

_PLATEAUS = np.array([64, 176, 128, 142, 138], np.float32)
_WIDTH = 128
_EDGES = _WIDTH * np.arange(1, len(_PLATEAUS))
_STEP_REACH = 3
_RIPPLE_REACH = 32
_BOOST = 2.5
"""Each method is tuned until it multiplies the weakest step by this."""
_MOST_AMOUNT = 8
_LARGEST_STRONG_GAIN = 1.3
_MOST_RIPPLE = 0.1

_CHART, _UNSHARP, _LOCAL = "The chart", "Unsharp masking", "Local gamma in the pyramid"
_EQ_15, _DEFAULT, _WRITTEN = "Eq. 15 on r", "divnorm's default", "Eq. 15 as written"


@dataclass(frozen=True)
class _Scan:
    """A line across the chart, after one method."""

    line: Plane
    setting: str = ""

    @property
    def steps(self) -> Plane:
        return abs(self.line[_EDGES + _STEP_REACH - 1] - self.line[_EDGES - _STEP_REACH])

    @property
    def ripple(self) -> float:
        """How far the line runs against a step, over how far it runs with it, at the worst step."""
        around = self.line[_EDGES[:, None] + np.arange(-_RIPPLE_REACH, _RIPPLE_REACH)]
        slopes = np.diff(around) * np.sign(np.diff(_PLATEAUS))[:, None]
        return float((abs(slopes.clip(max=0)).sum(1) / slopes.clip(min=0).sum(1)).max())


def figure_7(study: Study) -> Result:
    line = gaussian_filter1d(_PLATEAUS.repeat(_WIDTH), 0.7)
    chart = np.tile(line, (2 * _WIDTH, 1))
    scans = {_CHART: _Scan(line)}

    def tune(method: Callable[[Plane, float], Plane], weakest: float, strongest: float) -> float:
        def excess(setting: float) -> float:
            boosted = _Scan(method(chart, setting)[_WIDTH]).steps[-1]
            return float(boosted / scans[_CHART].steps[-1] - _BOOST)

        reaches = excess(strongest) > 0
        return float(brentq(excess, weakest, strongest, xtol=2e-3)) if reaches else strongest

    amount = tune(boosting.unsharp, 0, _MOST_AMOUNT)
    scans[_UNSHARP] = _Scan(boosting.unsharp(chart, amount)[_WIDTH], f"amount {amount:.2f}")
    methods = {_LOCAL: boosting.local_gamma, _EQ_15: boosting.eq_15, _DEFAULT: boosting.default}
    gammas = {name: tune(method, 1, 0) for name, method in methods.items()}
    for name, method in methods.items():
        scans[name] = _Scan(method(chart, gammas[name])[_WIDTH], f"γ = {gammas[name]:.2f}")
    if (written := boosting.as_written(chart, gammas[_EQ_15], study.paper_model)) is not None:
        scans[_WRITTEN] = _Scan(written[_WIDTH], scans[_EQ_15].setting)

    numbers = {
        name: {"setting": scan.setting, "steps": scan.steps, "ripple": scan.ripple}
        for name, scan in scans.items()
    }
    caption = (
        f"A line across a chart of vertical edges, with the size of steps A to D in gray levels."
        f" Each method is tuned to multiply D by {_BOOST}, or is at its strongest. Ripple, which"
        " counts halos too, is how"
        f" far the line runs against a step within {_RIPPLE_REACH} pixels, over how far it runs"
        f" with it, at the worst step. “{_EQ_15}” has these changes: {boosting.EQ_15_CHANGE}"
    )
    return Result("Enhancing steps", caption, _draw(scans), numbers, _claims(scans))


def _claims(scans: dict[str, _Scan]) -> list[Claim]:
    gains = {name: scan.steps / scans[_CHART].steps for name, scan in scans.items()}
    selective = {
        name: gain[-1] >= 2 and gain[0] <= _LARGEST_STRONG_GAIN for name, gain in gains.items()
    }
    linear_ripple = min(scans[_UNSHARP].ripple, scans[_LOCAL].ripple)
    clean = {
        name: gains[name][-1] >= 2 and scan.ripple < min(linear_ripple, _MOST_RIPPLE)
        for name, scan in scans.items()
    }

    def decide(claim: str, test: str, values: dict[str, str], passes: dict[str, bool]) -> Claim:
        measured = ". ".join(f"{name}: {value}" for name, value in values.items() if name != _CHART)
        return judge(
            claim,
            test=test,
            measured=f"{measured}." + ("" if _WRITTEN in scans else " As written: no inverse."),
            as_written=passes.get(_WRITTEN, False),
            changes=[
                (boosting.EQ_15_CHANGE, passes[_EQ_15]),
                (boosting.DEFAULT_CHANGE, passes[_DEFAULT]),
            ],
        )

    return [
        decide(
            "Gamma in the DNT boosts small steps much and large steps only slightly.",
            f"step D at least doubled, and step A multiplied by at most {_LARGEST_STRONG_GAIN}",
            {name: f"D ×{gain[-1]:.1f}, A ×{gain[0]:.2f}" for name, gain in gains.items()},
            selective,
        ),
        decide(
            "It does so with minimal artifacts, where the linear methods ring.",
            f"ripple below {_MOST_RIPPLE}, and below that of both linear methods",
            {name: f"{scan.ripple:.2f}" for name, scan in scans.items()},
            clean,
        ),
    ]


def _draw(scans: dict[str, _Scan]) -> Figure:
    figure = drawing.canvas(1400, 230 * len(scans))
    axes = figure.subplots(len(scans), 3, width_ratios=[4, 1, 1], sharex="col")
    beside_a = _EDGES[0] + _STEP_REACH + np.arange(2 * _RIPPLE_REACH)
    around_d = _EDGES[-1] + np.arange(-_RIPPLE_REACH, _RIPPLE_REACH)
    close_ups = {"After A, less its mean": beside_a, "Step D, less its mean": around_d}
    for (name, scan), (whole, *close) in zip(scans.items(), axes, strict=True):
        for line, colour in (scans[_CHART].line, "0.75"), (scan.line, "C0"):
            whole.plot(line, color=colour)
            for ax, places in zip(close, close_ups.values(), strict=True):
                ax.plot(places, line[places] - line[places].mean(), color=colour)
        for ax, reach in zip(close, (3, 7), strict=True):
            ax.set_ylim(min(-reach, ax.get_ylim()[0]), max(reach, ax.get_ylim()[1]))
        for letter, edge, step in zip("ABCD", _EDGES, scan.steps, strict=True):
            place = whole.get_xaxis_transform()
            whole.text(edge + 8, 0.04, f"{letter}: {step:.1f}", transform=place, color="C3")
            whole.axvline(edge, color="C3", linewidth=0.6, linestyle=":")
        setting = f" ({scan.setting}): ripple {scan.ripple:.2f}" if scan.setting else ""
        whole.set_title(name + setting, loc="left")
        limits = min(50, scan.line.min() - 5), max(195, scan.line.max() + 5)
        whole.set(ylabel="gray level", xlim=(0, len(scan.line)), ylim=limits)
    for ax, title in zip(axes[0, 1:], close_ups, strict=True):
        ax.set_title(title)
    for ax in axes[-1]:
        ax.set_xlabel("pixel")
    return figure
