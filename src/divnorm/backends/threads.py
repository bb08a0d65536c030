"""One thread pool for all kernels.

Kernels are serial and release the GIL. Numba's own `parallel=True` is avoided because it
aborts when called from several threads and kills forked children.
"""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import pairwise
from typing import TypeVar

from divnorm.errors import DivnormError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Below this many elements, waking a thread costs more than it saves.
_SMALLEST_SHARE = 50_000

_requested: int | None = None
_this_thread = threading.local()


def set_threads(count: int | None) -> None:
    """Set how many threads divnorm may use; None means one per core that the process may use."""
    global _requested
    if count is not None and count < 1:
        raise DivnormError(f"the number of threads must be at least 1, not {count}")
    _requested = count


def get_threads() -> int:
    """Return how many threads divnorm may use."""
    if getattr(_this_thread, "sharing", False):
        return 1
    if _requested is not None:
        return _requested
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def threads_for(elements: int) -> int:
    """Return how many threads are worth waking for a job of this size."""
    return max(1, min(get_threads(), elements // _SMALLEST_SHARE))


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return `[function(item) for item in items]`, computed on divnorm's threads.

    Calls made from inside `function` run serially, so nesting cannot deadlock.
    """
    jobs = list(items)
    threads = get_threads()
    if min(threads, len(jobs)) <= 1:
        return [function(job) for job in jobs]

    # A cancelled `drain` stays queued until a thread wakes. It holds only these two, which end
    # empty, so it keeps no arrays alive.
    results: dict[int, Result] = {}
    waiting = list(enumerate(partial(function, job) for job in jobs))[::-1]

    def drain() -> None:
        _this_thread.sharing = True
        try:
            while True:
                try:
                    index, call = waiting.pop()
                except IndexError:
                    return
                results[index] = call()
        finally:
            waiting.clear()
            _this_thread.sharing = False

    pool = _pool(os.getpid(), threads - 1)
    others = [pool.submit(drain) for _ in range(min(threads, len(jobs)) - 1)]
    drain()
    for other in others:
        if not other.cancel():
            other.result()
    return [results.pop(index) for index in range(len(jobs))]


def parallel_rows(function: Callable[[int, int], Result], rows: int, row_size: int) -> list[Result]:
    """Call `function(start, stop)` on one stretch of `range(rows)` per thread.

    `row_size` is the number of elements in a row; small jobs stay on the calling thread.
    """
    if rows * row_size < 2 * _SMALLEST_SHARE:
        return [function(0, rows)]
    shares = min(threads_for(rows * row_size), rows)
    bounds = pairwise(rows * share // shares for share in range(shares + 1))
    return parallel_map(lambda stretch: function(*stretch), bounds)


@cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(workers, thread_name_prefix=f"divnorm-{process}")
