"""What every experiment is given, and what it hands back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from matplotlib.figure import Figure

import divnorm as dn
from divnorm.experiments.photos import Photo
from divnorm.pixels import WHITE

Shared = TypeVar("Shared")

_PAPER_FIT_TILES = 10


class Verdict(StrEnum):
    HOLDS = "holds"
    CHANGED = "holds with a change"
    FAILS = "does not hold"


@dataclass(frozen=True)
class Claim:
    """A claim of the paper, the test that decides it, and the outcome."""

    claim: str
    test: str
    measured: str
    verdict: Verdict
    change: str | None = None


def judge(
    claim: str,
    *,
    test: str,
    measured: str,
    as_written: bool | np.bool,
    changes: Sequence[tuple[str, bool | np.bool]] = (),
) -> Claim:
    """Give the verdict. `changes` pairs each departure, smallest first, with whether it passes."""
    if as_written:
        return Claim(claim, test, measured, Verdict.HOLDS)
    for change, passes in changes:
        if passes:
            return Claim(claim, test, measured, Verdict.CHANGED, change)
    return Claim(claim, test, measured, Verdict.FAILS)


@dataclass(frozen=True)
class Result:
    """One figure of the paper, redrawn."""

    title: str
    caption: str
    figure: Figure
    numbers: dict[str, Any]
    claims: list[Claim]


@dataclass
class Study:
    """The images and settings of one run."""

    photos: Sequence[Photo]
    seed: int = 0
    draws: int = 10
    progress: Callable[[str], None] = lambda _: None
    _shared: dict[object, Any] = field(default_factory=dict, init=False)

    def random(self, *place: int) -> np.random.Generator:
        """Return a generator for one place in the run, whatever else ran, and on any thread."""
        return np.random.default_rng([self.seed, *place])

    def shared(self, compute: Callable[["Study"], Shared]) -> Shared:
        """Return `compute(self)`, computing it once for all the figures that ask."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        result: Shared = self._shared[compute]
        return result

    @cached_property
    def paper_model(self) -> dn.Model:
        """The paper's own fit, Eq. 4 with no constraint, to these images."""
        self.progress("fitting Eq. 4")
        images = (photo.gray for photo in self.photos)
        return dn.fit(images, constrained=False, data_range=WHITE, tiles=_PAPER_FIT_TILES)
