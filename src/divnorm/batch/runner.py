"""Running jobs, and saving what they make."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from divnorm.batch.job import Job, Outcome, Product, Work
from divnorm.batch.journal import Journal
from divnorm.errors import DivnormError
from divnorm.files import FileError, check_target, reporting, save

Item = TypeVar("Item")

_LOST = "the scheduler has gone; run the same command again when it is back"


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
