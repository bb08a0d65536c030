"""File-to-file jobs, on any `concurrent.futures` executor, that can be stopped and resumed.

Workers only read: they hand back bytes, and this process writes them. So a worker that dies leaves
nothing behind, and a job can be run twice.
"""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from divnorm.errors import DivnormError
from divnorm.files import FileError, check_target, reporting, save

Item = TypeVar("Item")

JOURNAL = ".divnorm-done"
_LOST = "the scheduler has gone; run the same command again when it is back"
_IN_PLACE = "in place"
_COMPARISON = ".compare.jpg"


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
        comparison = self.target.with_name(self.target.name + _COMPARISON)
        return [self.target, comparison] if self.compare else [self.target]


@dataclass(frozen=True)
class Outcome:
    job: Job
    note: str = ""
    error: str | None = None
    skipped: bool = False


def find_sources(
    paths: Iterable[Path], suffixes: Collection[str], output: Path | None = None
) -> dict[Path, Path]:
    """Return each file to read, once, with its path from the folder that was named.

    Folders are searched in depth, leaving out what is hidden, comparisons and the output folder.
    """
    found: dict[Path, tuple[Path, Path]] = {}
    skipped = output and os.path.realpath(output)

    def add(source: Path, name: Path) -> None:
        found.setdefault(Path(os.path.realpath(source.parent), source.name), (source, name))

    def unreadable(error: OSError) -> None:
        # As a job of its own, the folder fails and is reported like any bad file.
        add(Path(error.filename), Path(Path(error.filename).name))

    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where it may not look.)
            add(path, Path(path.name))
            continue
        for folder, folders, names in os.walk(path, onerror=unreadable):
            folders[:] = sorted(
                name
                for name in folders
                if name[0] != "." and os.path.realpath(Path(folder, name)) != skipped
            )
            for source in (Path(folder, name) for name in sorted(names) if name[0] != "."):
                if source.suffix.lower() in suffixes and not source.name.endswith(_COMPARISON):
                    add(source, source.relative_to(path))
    return dict(found.values())


def name_targets(sources: dict[Path, Path], suffix_for: Callable[[Path], str]) -> dict[Path, Path]:
    """Give every source a relative name of its own, even where names ignore case.

    Names that clash keep their old suffix, or else their folders, or else get a number.
    """

    def short(name: Path) -> Path:
        return name.with_name(name.stem + suffix_for(name))

    def long(name: Path) -> Path:
        return name if short(name) == name else name.with_name(name.name + suffix_for(name))

    def repeated(names: dict[Path, Path]) -> list[Path]:
        counts = Counter(str(name).casefold() for name in names.values())
        return [source for source, name in names.items() if counts[str(name).casefold()] > 1]

    names = dict(sources)
    if twins := {source: Path(os.path.abspath(source)) for source in repeated(names)}:  # noqa: PTH100
        common = os.path.commonpath([path.parent for path in twins.values()])
        names |= {source: path.relative_to(common) for source, path in twins.items()}
    targets = {source: short(name) for source, name in names.items()}
    targets |= {source: long(names[source]) for source in repeated(targets)}
    while clashes := repeated(targets):
        for number, source in enumerate(sorted(clashes), start=1):
            targets[source] = targets[source].with_stem(f"{targets[source].stem}-{number}")
    return targets


class Journal:
    """Which files in a folder are the finished work of one recipe.

    Each line is a digest of the recipe, a source's path, size and date, and a result's name and
    contents. If any of them changes, the result no longer counts. A blank line ends a whole run.
    """

    def __init__(self, folder: Path, recipe: bytes, *, redo: bool = False) -> None:
        """With `redo`, only what an interrupted run has made counts as done."""
        self._folder, self._recipe = folder, recipe
        self._path = folder / JOURNAL
        with reporting(self._path):
            text = self._path.read_bytes() if self._path.exists() else b""
        self._ever = set(text.split())
        self._done = set(text.rpartition(b"\n\n")[2].split()) if redo else self._ever

    def has(self, stamp: str, target: Path) -> bool:
        """Tell whether a result is there, as this recipe made it from the stamped source."""
        # Done twice in place, a job would apply its effect twice.
        done = self._ever if stamp == _IN_PLACE else self._done
        if not (done and target.is_file()):
            return False
        with reporting(target):
            return self._line(stamp, target, target.read_bytes()) in done

    def stamp(self, job: Job) -> str:
        """Identify the source as it is now."""
        source, status = job.source.resolve(), job.source.stat()
        if source == job.target.resolve():
            return _IN_PLACE  # Its own result must not look like a new source.
        return repr((str(source), status.st_size, status.st_mtime_ns))

    def record(self, stamp: str, target: Path, data: bytes) -> None:
        """Note a result before it is written, so that a kill cannot leave one unnoted."""
        self._append(self._line(stamp, target, data) + b"\n")

    def finish(self) -> None:
        if self._path.exists():
            self._append(b"\n")

    def _line(self, stamp: str, target: Path, data: bytes) -> bytes:
        digest = hashlib.sha256(repr((stamp, str(target.relative_to(self._folder)))).encode())
        digest.update(self._recipe)
        digest.update(data)
        return digest.hexdigest()[:32].encode()

    def _append(self, line: bytes) -> None:
        with reporting(self._path):
            self._folder.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as stream:
                stream.write(line)


def run_jobs(
    work: Work,
    jobs: Sequence[Job],
    executor: Executor,
    *,
    window: int,
    overwrite: bool = False,
    journal: Journal | None = None,
) -> Iterator[Outcome]:
    """Run every job that the journal lacks, and yield how each went. No failure stops the rest."""
    sources = Counter(os.path.realpath(job.source) for job in jobs)
    pending: dict[Job, tuple[str, list[Path]]] = {}
    for job in jobs:
        try:
            with reporting(job.source):
                job.source.stat()
                stamp = journal.stamp(job) if journal else ""
                missing = [
                    path for path in job.targets if not (journal and journal.has(stamp, path))
                ]
            for target in missing:
                check_target(target, overwrite=overwrite)
                place = os.path.realpath(target)
                if sources[place] > (place == os.path.realpath(job.source)):
                    raise FileError(f"{target}: is an input, so {job.source} cannot replace it")
        except FileError as error:
            yield Outcome(job, error=str(error))
            continue
        if missing:
            pending[job] = stamp, missing
        else:
            yield Outcome(job, skipped=True)

    def submit(job: Job) -> Future[Product]:
        task = partial(work, compare=True) if job.compare else work
        return executor.submit(task, job.source.absolute(), job.target.suffix)

    for job, future in as_finished(submit, pending, window):
        stamp, missing = pending[job]
        try:
            product = future.result()
            contents = zip(job.targets, (product.data, product.comparison), strict=False)
            # The comparison goes first, because the result may replace the source.
            for target, data in reversed(list(contents)):
                if data is not None and target in missing:
                    if journal:
                        journal.record(stamp, target, data)
                    save(target, data, overwrite=overwrite)
        except Exception as error:
            yield Outcome(job, error=explain(job.source, error))
        else:
            yield Outcome(job, note=product.note)
    if journal:
        journal.finish()


def as_finished(
    submit: Callable[[Item], Future[Any]],
    items: Iterable[Item],
    window: int,
    *,
    in_order: bool = False,
) -> Iterator[tuple[Item, Future[Any]]]:
    """Yield each item with its finished future, with at most `window` under way at a time."""
    waiting = iter(items)
    running: dict[Future[Any], Item] = {}
    while True:
        try:
            running |= {submit(item): item for item in islice(waiting, window - len(running))}
        except Exception as error:
            raise DivnormError(_LOST) from error
        if not running:
            return
        awaited = list(running)[:1] if in_order else running
        for future in wait(awaited, return_when=FIRST_COMPLETED).done:
            if future.cancelled() or isinstance(future.exception(), CancelledError):
                raise DivnormError(_LOST)
            yield running.pop(future), future


def explain(source: Path, error: Exception) -> str:
    """Return one line that names a file and says why its job failed."""
    if isinstance(error, FileError):
        return str(error).replace(str(source.absolute()), str(source))
    if isinstance(error, DivnormError):
        return f"{source}: {error}"
    if isinstance(error, MemoryError):
        return f"{source}: not enough memory"
    return f"{source}: {type(error).__name__}: {error}"
