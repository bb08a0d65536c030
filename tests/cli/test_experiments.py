"""`divnorm reproduce` and `divnorm inspect`."""

import base64
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from image_files import PROFILES, SRGB, put, recoloured
from PIL import Image

import divnorm as dn
from divnorm import cli
from divnorm.experiments import photos
from divnorm.samples import photograph

PIXELS = photograph()[120:184, 300:380]
AWKWARD_NAME = "<b>$x^{$ 写真 &amp;.png"


def run(*arguments):
    return cli.run([str(argument) for argument in arguments])


@pytest.fixture
def photo(tmp_path):
    return put(tmp_path / AWKWARD_NAME, PIXELS)


def test_reproduce_writes_every_figure_the_numbers_and_one_page(tmp_path, photo, capsys):
    assert run("reproduce", "-o", tmp_path / "out", photo, "--draws", 1) == 0
    figures = [f"figure-{number}.png" for number in range(1, 9)]
    written = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert written == [*figures, "index.html", "results.json"]

    page = (tmp_path / "out/index.html").read_text("utf-8")
    embedded = re.findall('src="data:image/png;base64,(.*?)"', page)
    assert list(map(base64.b64decode, embedded)) == [
        (tmp_path / "out" / name).read_bytes() for name in figures
    ]
    assert not re.search('(src|href)="(?!data:|#)', page)
    assert "<b>" not in page
    assert "&lt;b&gt;$x^{$ 写真 &amp;amp;.png" in page

    results = json.loads((tmp_path / "out/results.json").read_bytes())
    assert results["images"][0]["name"] == AWKWARD_NAME
    assert {claim["figure"] for claim in results["claims"]} == set(range(1, 9))
    out, progress = capsys.readouterr()
    assert len(out.splitlines()) == len(results["claims"]) == page.count("<tr><td>")
    assert "[8/8] Figure 8" in progress


def test_reproduce_uses_built_in_images_and_replaces_nothing_unasked(tmp_path, capsys):
    (tmp_path / "results.json").write_text("mine")
    assert run("reproduce", "-o", tmp_path, "--figure", 1) == 1
    assert "results.json: already exists" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert run("reproduce", "-o", tmp_path, "--figure", 1, "--overwrite") == 0
    results = json.loads((tmp_path / "results.json").read_bytes())
    assert (len(results["images"]), list(results["figures"])) == (4, ["1"])


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [(PIXELS[:33], "64 pixels a side"), (0 * PIXELS, "flat"), (PIXELS[[0] * 64], "flat")],
)
def test_reproduce_names_an_unusable_image_at_once(tmp_path, photo, capsys, pixels, cause):
    assert run("reproduce", "-o", tmp_path / "out", photo, put(tmp_path / "bad.png", pixels)) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert re.search(f"bad.png: .*{cause}", line)
    assert not (tmp_path / "out").exists()


def test_files_are_read_as_they_are_displayed(tmp_path):
    deep = put(tmp_path / "deep.tif", PIXELS[..., 0] * np.uint16(257))
    assert photos.read(deep).pixels == pytest.approx(PIXELS[..., 0], abs=1e-3)
    profile = next(iter(PROFILES.values()))
    wide = put(tmp_path / "wide.png", recoloured(PIXELS, SRGB, profile), icc_profile=profile)
    assert abs(photos.read(wide).pixels - PIXELS).mean() < 1
    hidden = put(tmp_path / "hidden.png", np.dstack([PIXELS, 0 * PIXELS[..., 0]]))
    assert photos.read(hidden).pixels.min() == 255


def test_a_large_image_is_reduced_and_says_so(tmp_path):
    large = photos.read(put(tmp_path / "large.png", np.tile(PIXELS[..., 0], (10, 15))))
    assert (large.pixels.shape, large.note) == ((320, 600), "reduced from 1200×640")


def test_inspect_writes_beside_the_user_and_replaces_nothing_unasked(tmp_path, photo, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("inspect", photo) == 0
    with Image.open(tmp_path / f"{photo.stem}.inspect.png") as sheet:
        assert sheet.width == 1800
    assert run("inspect", photo) == 1
    assert run("inspect", photo, "-o", photo) == 1


def test_inspect_takes_a_flat_image_and_another_model(tmp_path):
    dn.Model(a=0, b=1, c=0.02, pyramid=dn.WaveletPyramid()).save(tmp_path / "model.npz")
    flat, sheet = put(tmp_path / "flat.png", 0 * PIXELS), tmp_path / "sheet.pdf"
    assert run("inspect", flat, "--model", tmp_path / "model.npz", "-o", sheet) == 0
    assert sheet.read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--level", 9], "--level must be from 0 to 3"),
        (["--orientation", 8], "--orientation must be from 0 to 7"),
        (["-o", "sheet.txt"], "must end in one of .png"),
    ],
)
def test_inspect_names_a_wrong_option(tmp_path, photo, capsys, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    assert run("inspect", photo, *options) == 1
    assert cause in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [photo]


def test_without_matplotlib_both_commands_say_what_to_install(tmp_path):
    script = (
        "import sys; sys.modules['matplotlib'] = None; from divnorm.cli import run;"
        "sys.exit(run(['inspect', 'a.png']) + run(['reproduce', '-o', 'out']))"
    )
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert result.returncode == 2
    assert result.stderr.count(b'pip install ".[plot]"') == result.stderr.count(b"\n") == 2
