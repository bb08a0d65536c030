import os
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster
from image_files import put

from divnorm import cli
from divnorm.cli import jobs
from divnorm.samples import photograph


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for index in range(8):
        put(tmp_path / f"in/{index}.png", photograph()[30 * index :][:96, 200:328])
    (tmp_path / "in/bad.png").write_text("no image")


def run_and_kill_a_busy_worker(client, arguments):
    client.wait_for_workers(2)
    processes = client.run(os.getpid)
    victim = min(processes)
    os.kill(processes[victim], signal.SIGSTOP)  # It cannot finish its share before it is killed.
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(cli.run, [*arguments, "--scheduler", client.scheduler.address])
        try:
            while not client.processing().get(victim):
                assert not running.done()
                time.sleep(0.01)
        finally:
            os.kill(processes[victim], signal.SIGKILL)
        return running.result(timeout=200)


@pytest.mark.usefixtures("photos")
def test_enhance_outlives_a_worker(client, tmp_path, capsys):
    assert cli.run(["enhance", "in", "-o", "local", "--compare"]) == 1
    capsys.readouterr()
    assert run_and_kill_a_busy_worker(client, ["enhance", "in", "-o", "far", "--compare"]) == 1
    assert "in/bad.png: not an image" in capsys.readouterr().err
    local, far = (
        {path.name: path.read_bytes() for path in (tmp_path / name).glob("[!.]*")}
        for name in ("local", "far")
    )
    assert len(local) == 16
    assert far == local


@pytest.mark.usefixtures("photos")
def test_fit_outlives_a_worker(client):
    assert cli.run(["fit", "in", "-o", "local.npz"]) == 1
    assert run_and_kill_a_busy_worker(client, ["fit", "in", "-o", "far.npz"]) == 1
    with np.load("local.npz") as local, np.load("far.npz") as far:
        np.testing.assert_equal(dict(far), dict(local))


@pytest.mark.usefixtures("photos")
def test_a_scheduler_that_does_not_answer(capsys, monkeypatch):
    monkeypatch.setattr(jobs, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert cli.run(["enhance", "in", "-o", "out", "--scheduler", address]) == 1
    assert f"no Dask scheduler answers at {address}" in capsys.readouterr().err


@pytest.mark.usefixtures("photos")
def test_the_extra_is_named(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert cli.run(["enhance", "in", "-o", "out", "--scheduler", "unused"]) == 1
    assert 'pip install ".[dask]"' in capsys.readouterr().err
