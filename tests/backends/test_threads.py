import multiprocessing
import os
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import divnorm as dn
from divnorm.backends.threads import _pool, parallel_map
from divnorm.samples import photograph

IMAGE = photograph("camera")[:400, :300].astype(np.float32) / 255


def round_trip(_=None):
    return dn.inverse(dn.transform(IMAGE))


@pytest.fixture(autouse=True)
def _restore_threads():
    yield
    dn.set_threads(None)


def test_the_number_of_threads_does_not_change_the_result():
    dn.set_threads(1)
    alone = round_trip()
    dn.set_threads(5)
    assert dn.get_threads() == 5
    np.testing.assert_array_equal(round_trip(), alone)


def test_calls_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(round_trip, range(4)):
            np.testing.assert_allclose(result, IMAGE, atol=2e-4)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_use_threads_that_its_parent_started():
    dn.set_threads(2)
    expected = round_trip()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(int(not np.array_equal(round_trip(), expected)))
    )
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_errors_come_back_from_any_thread():
    dn.set_threads(3)
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda n: 1 / n, [3, 2, 1, 0, 5])
    assert parallel_map(lambda n: sum(parallel_map(abs, range(n))), range(5)) == [0, 0, 1, 3, 6]


def test_a_thread_that_is_slow_to_wake_keeps_no_arrays_alive():
    dn.set_threads(2)
    release = threading.Event()
    _pool(os.getpid(), 1).submit(release.wait)
    try:
        given = np.ones(3)
        results = parallel_map(given.__mul__, [2, 3])
        references = [weakref.ref(array) for array in (given, *results)]
        del given, results
        assert [reference() is None for reference in references] == [True] * 3
    finally:
        release.set()


def test_kernels_run_with_nowhere_to_cache_them():
    script = (
        "from numba.core import caching; caching.CacheImpl._locator_classes = []\n"
        "from divnorm.backends.numpy.pooling import halve\n"
        "import numpy; print(halve(numpy.ones((1, 2, 2))).item())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "4.0\n"


def test_numpy_users_never_load_pytorch():
    script = "import sys, divnorm as dn; dn.fit, dn.distance; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
