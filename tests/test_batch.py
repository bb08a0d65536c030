import random
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pytest

from divnorm import DivnormError, batch


def named(names, suffix):
    sources = {Path("in", name): Path(Path(name).name) for name in names}
    targets = batch.name_targets(sources, lambda name: suffix or name.suffix)
    return [target.as_posix() for target in targets.values()]


@pytest.mark.parametrize(
    ("names", "suffix", "expected"),
    [
        (["a.jpg", "a.png"], None, ["a.jpg", "a.png"]),
        (["a.jpg", "a.png", "b.png"], ".dnt", ["a.jpg.dnt", "a.png.dnt", "b.dnt"]),
        (["a.jpg", "a.png"], ".png", ["a.jpg.png", "a.png"]),
        (["x/a.jpg", "y/a.jpg", "y/b.jpg"], None, ["x/a.jpg", "y/a.jpg", "b.jpg"]),
        (["a.jpg", "A.JPG"], None, ["a-2.jpg", "A-1.JPG"]),
    ],
)
def test_names(names, suffix, expected):
    assert named(names, suffix) == expected


def test_names_never_clash_and_ignore_the_order_of_the_inputs():
    rng = random.Random(0)
    pool = [
        f"{folder}{stem}{suffix}"
        for folder in ("", "x/", "X/", "x/y/")
        for stem in ("a", "A", "a-1", "a.png")
        for suffix in (".png", ".jpg")
    ]
    for _ in range(200):
        names, suffix = rng.sample(pool, 8), rng.choice([None, ".png"])
        targets = named(names, suffix)
        assert len({target.casefold() for target in targets}) == len(names)
        assert named(names[::-1], suffix) == targets[::-1]


def test_folders_are_searched_in_depth_without_hidden_files_or_the_output(tmp_path):
    for name in ["a.JPG", "notes.txt", "._a.jpg", "sub/b.jpg", ".trash/c.jpg", "out/a.jpg"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = batch.find_sources([tmp_path, tmp_path / "a.JPG"], {".jpg"}, tmp_path / "out")
    assert list(found.values()) == [Path("a.JPG"), Path("sub/b.jpg")]


def test_only_a_window_of_jobs_is_under_way():
    submitted = []
    with ThreadPoolExecutor(2) as pool:

        def submit(item):
            submitted.append(item)
            return pool.submit(abs, item)

        for finished, _ in enumerate(batch.as_finished(submit, range(20), window=3)):
            assert len(submitted) <= finished + 3
    assert submitted == list(range(20))


def test_a_lost_scheduler_ends_the_run():
    def cancelled(_):
        future = Future()
        future.cancel(), future.set_running_or_notify_cancel()
        return future

    with ThreadPoolExecutor(1) as closed:
        pass
    for submit in (cancelled, closed.submit):
        with pytest.raises(DivnormError, match="scheduler has gone"):
            list(batch.as_finished(submit, [print], window=1))
