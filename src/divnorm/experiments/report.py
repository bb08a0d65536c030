"""Running the experiments, and the files that report them."""

import base64
import json
import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict
from html import escape
from importlib import resources
from importlib.metadata import version
from string import Template
from typing import Any

import numpy as np

from divnorm.experiments import drawing
from divnorm.experiments.compression import figure_5, figure_6
from divnorm.experiments.dependencies import figure_1
from divnorm.experiments.enhancement import figure_8
from divnorm.experiments.gaussianity import figure_2
from divnorm.experiments.noise import figure_3, figure_4
from divnorm.experiments.photos import Photo
from divnorm.experiments.steps import figure_7
from divnorm.experiments.study import Claim, Result, Study, Verdict

EXPERIMENTS: dict[int, Callable[[Study], Result]] = dict(
    enumerate([figure_1, figure_2, figure_3, figure_4, figure_5, figure_6, figure_7, figure_8], 1)
)
PAGE, NUMBERS = "index.html", "results.json"
_FORMAT_VERSION = 1


def figure_name(number: int) -> str:
    return f"figure-{number}.png"


class Report:
    """The results of some of the experiments, by figure number."""

    def __init__(self, study: Study, figures: Iterable[int], say: Callable[[str], None]) -> None:
        self.study = study
        self.results: dict[int, Result] = {}
        self.pictures: dict[int, bytes] = {}
        chosen = list(figures)
        for step, number in enumerate(chosen, 1):
            heading = f"[{step}/{len(chosen)}] Figure {number}"
            say(heading)
            study.progress = lambda text: say(f"      {text}")
            with drawing.house_style():
                self.results[number] = EXPERIMENTS[number](study)
                self.pictures[number] = drawing.encode(self.results[number].figure)

    def claims(self) -> list[tuple[int, Claim]]:
        return [(n, claim) for n, result in self.results.items() for claim in result.claims]

    def files(self) -> dict[str, bytes]:
        """Return each file's name and contents."""
        pictures = {figure_name(number): data for number, data in self.pictures.items()}
        return pictures | {NUMBERS: self._json().encode(), PAGE: self._page().encode()}

    def _json(self) -> str:
        contents = {
            "format": _FORMAT_VERSION,
            "divnorm": version("divnorm"),
            "seed": self.study.seed,
            "draws": self.study.draws,
            "images": [
                {"name": photo.name, "shape": photo.pixels.shape, "note": photo.note}
                for photo in self.study.photos
            ],
            "claims": [{"figure": number, **asdict(claim)} for number, claim in self.claims()],
            "figures": {number: result.numbers for number, result in self.results.items()},
        }
        return json.dumps(_plain(contents), indent=1, ensure_ascii=False, allow_nan=False) + "\n"

    def _page(self) -> str:
        template = resources.files(__package__).joinpath("page.html").read_text("utf-8")
        counts = Counter(claim.verdict for _, claim in self.claims())
        return Template(template).substitute(
            version=escape(version("divnorm")),
            seed=self.study.seed,
            images=escape(", ".join(map(_describe, self.study.photos))),
            tally=" ".join(_badge(verdict, f": {counts[verdict]}") for verdict in Verdict),
            claims="\n".join(_row(*numbered) for numbered in self.claims()),
            figures="\n".join(map(self._section, self.results)),
        )

    def _section(self, number: int) -> str:
        result, data = self.results[number], base64.b64encode(self.pictures[number]).decode()
        verdicts = "".join(
            f"<li>{_badge(claim.verdict)} {escape(claim.claim)}</li>" for claim in result.claims
        )
        return (
            f'<section id="figure-{number}"><h2>Figure {number}. {escape(result.title)}</h2>'
            f'<ul>{verdicts}</ul><p>{escape(result.caption)}</p><label class="picture">'
            f'<input type="checkbox" aria-label="Show Figure {number} at full size">'
            f'<img alt="{escape(result.title)}" src="data:image/png;base64,{data}">'
            "</label></section>"
        )


def _row(number: int, claim: Claim) -> str:
    change = f"<small>{escape(claim.change)}</small>" if claim.change else ""
    return (
        f'<tr><td><a href="#figure-{number}">Fig.&nbsp;{number}</a></td>'
        f"<td>{escape(claim.claim)}<small>Test: {escape(claim.test)}.</small></td>"
        f"<td>{escape(claim.measured)}</td><td>{_badge(claim.verdict)}{change}</td></tr>"
    )


def _badge(verdict: Verdict, extra: str = "") -> str:
    return f'<span class="verdict {verdict.name.lower()}">{verdict}{extra}</span>'


def _describe(photo: Photo) -> str:
    height, width = photo.gray.shape
    return f"{photo.name} ({width}×{height}{'; ' if photo.note else ''}{photo.note})"


def _plain(value: Any) -> Any:
    """Return what JSON can hold: six digits, and null for what is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value
