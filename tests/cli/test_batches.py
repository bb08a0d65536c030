import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from image_files import displayed, put, scene

from divnorm import batch, cli
from divnorm.samples import photograph


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for index, name in enumerate(["a.png", "b.jpg", "sub/c.tif"]):
        put(tmp_path / "in" / name, scene() + 10 * index)


def enhance(*more):
    return cli.run(["enhance", "in", "-o", "out", *more])


def results(folder):
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in paths
        if path.name != batch.JOURNAL
    }


def last_line(capsys):
    return capsys.readouterr().err.splitlines()[-1]


def test_a_bad_file_is_reported_and_the_rest_are_done(tmp_path, capsys):
    (tmp_path / "in/bad.jpg").write_text("no image")
    assert enhance() == 1
    lines = capsys.readouterr().err
    assert "in/bad.jpg: not an image" in lines
    assert "[4/4]" in lines
    assert list(results(tmp_path / "out")) == ["a.png", "b.jpg", "sub/c.tif"]


def test_a_rerun_does_only_what_is_missing(tmp_path, capsys):
    enhance()
    before = results(tmp_path / "out")
    (tmp_path / "out/b.jpg").unlink()
    assert enhance() == 0
    assert last_line(capsys) == "2 already done, 1 written"
    assert results(tmp_path / "out") == before


@pytest.mark.parametrize("change", ["options", "source", "result", "journal"])
def test_a_stale_or_foreign_file_is_neither_trusted_nor_replaced(tmp_path, capsys, change):
    enhance()
    if change in ("source", "result"):
        put(tmp_path / ("in" if change == "source" else "out") / "a.png", 255 - scene())
    if change == "journal":
        (tmp_path / "out" / batch.JOURNAL).unlink()
    options = ["--gamma", "0.3"] if change == "options" else []
    before = results(tmp_path / "out")
    assert enhance(*options) == 1
    assert "out/a.png: already exists" in capsys.readouterr().err
    assert results(tmp_path / "out") == before
    assert enhance(*options, "--overwrite") == 0
    assert last_line(capsys) == "3 written"


def test_in_place_needs_overwrite_and_is_not_done_twice(tmp_path):
    original, command = results(tmp_path / "in"), ["enhance", "in", "-o", "in"]
    assert cli.run(command) == 1
    assert results(tmp_path / "in") == original
    assert cli.run([*command, "--overwrite"]) == 0
    once = results(tmp_path / "in")
    assert cli.run(command) == cli.run([*command, "--overwrite"]) == 0
    assert results(tmp_path / "in") == once != original


def test_a_result_never_replaces_another_input(tmp_path, capsys):
    other = put(tmp_path / "in/sub/a.png", 255 - scene()).read_bytes()
    assert cli.run(["enhance", "in", "in/sub/a.png", "-o", "in/sub", "--overwrite"]) == 1
    assert "is an input" in capsys.readouterr().err
    assert (tmp_path / "in/sub/a.png").read_bytes() == other


def test_compare_shows_before_and_after(tmp_path):
    assert enhance("--compare", "--gamma", "0.2") == 0
    pair = displayed(tmp_path / "out/a.png.compare.jpg").astype(float)
    before, after = scene(), displayed(tmp_path / "out/a.png")
    assert np.abs(pair[:, :56] - before).mean() < np.abs(pair[:, :56] - after).mean()
    assert np.abs(pair[:, -56:] - after).mean() < np.abs(pair[:, -56:] - before).mean()


def test_comparisons_can_be_added_to_a_finished_batch_and_are_not_taken_for_inputs(tmp_path):
    enhance()
    assert enhance("--compare") == 0
    assert len(results(tmp_path / "out")) == 6
    assert cli.run(["enhance", "out", "-o", "again"]) == 0
    assert len(results(tmp_path / "again")) == 3


def test_format(tmp_path):
    assert enhance("--format", "WEBP") == 0
    assert list(results(tmp_path / "out")) == ["a.webp", "b.webp", "sub/c.webp"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in", "-o", "out.jpg"], "need a folder"),
        (["in/a.png", "-o", "out.xyz"], "must end in .jpg"),
        (["in/a.png", "-o", "out.jpg", "--format", "png"], "contradicts"),
        (["in", "-o", "in/a.png/out"], "not a writable folder"),
        (["empty", "-o", "out"], "files there"),
    ],
)
def test_mistakes_are_named_before_any_work(tmp_path, capsys, arguments, message):
    (tmp_path / "empty").mkdir()
    assert cli.run(["enhance", *arguments]) == 1
    assert message in last_line(capsys)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty", "in"]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(
    ("stop", "status", "options"), [("SIGINT", 130, []), ("SIGKILL", -9, ["--overwrite"])]
)
def test_a_stopped_run_resumes(tmp_path, capsys, stop, status, options):
    data = put(tmp_path / "in/0.jpg", photograph()).read_bytes()
    for index in range(1, 40):
        (tmp_path / f"in/{index}.jpg").write_bytes(data)
    assert cli.run(["enhance", "in", "-o", "whole"]) == 0

    command = [sys.executable, "-m", "divnorm", "enhance", "in", "-o", "out", *options]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        # Background jobs inherit an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if line.startswith("[2/"))
        process.send_signal(getattr(signal, stop))
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == status

    done = len(list((tmp_path / "out").glob("[!.]*.*")))
    assert enhance(*options) == 0
    assert last_line(capsys) == f"{done} already done, {43 - done} written"
    assert results(tmp_path / "out") == results(tmp_path / "whole")
