"""A job, what it makes and how it went."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

COMPARISON = ".compare.jpg"


@dataclass(frozen=True)
class Product:
    """What a job makes: a file's bytes, a remark for the user, and any before-and-after JPEG."""

    data: bytes
    note: str = ""
    comparison: bytes | None = None


Work = Callable[..., Product]
"""Takes a source, the suffix of its target and, only if one is wanted, `compare=True`.

For a cluster, it must be picklable.
"""


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path
    compare: bool = False

    @property
    def targets(self) -> list[Path]:
        comparison = self.target.with_name(self.target.name + COMPARISON)
        return [self.target, comparison] if self.compare else [self.target]


@dataclass(frozen=True)
class Outcome:
    job: Job
    note: str = ""
    error: str | None = None
    skipped: bool = False
