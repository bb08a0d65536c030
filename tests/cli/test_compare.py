import json

import numpy as np
import pytest
from PIL import Image

import divnorm as dn
from divnorm.cli import run
from divnorm.samples import photograph

IMAGE = photograph("coffee")[:96, :128]


@pytest.fixture(autouse=True)
def damaged(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image = IMAGE.copy()
    image[8:24, 96:112] = 255
    Image.fromarray(IMAGE).save("a.png")
    Image.fromarray(image).save("b.png")
    return image


def test_json_and_map(damaged, capsys):
    assert run(["compare", "a.png", "b.png", "--json", "--map", "map.png"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["distance"] == pytest.approx(dn.distance(IMAGE, damaged), rel=1e-4)
    assert 15 < printed["psnr"] < 30
    assert 0.9 < printed["ssim"] < 1
    shades = np.asarray(Image.open("map.png"))
    assert shades[8:24, 96:112].mean() > 4 * shades[64:, :64].mean()
    assert run(["compare", "a.png", "a.png", "--map", "map.png"]) == 1
    np.testing.assert_array_equal(Image.open("map.png"), shades)


def test_equal_images(capsys):
    assert run(["compare", "a.png", "a.png"]) == 0
    assert capsys.readouterr().out.split() == [
        "distance",
        "0.0000",
        "PSNR",
        "inf",
        "dB",
        "SSIM",
        "1.0000",
    ]
    run(["compare", "a.png", "a.png", "--json"])
    assert json.loads(capsys.readouterr().out) == {
        "distance": 0,
        "psnr": None,
        "ssim": pytest.approx(1),
    }


def test_gray_against_colour(capsys):
    Image.fromarray(IMAGE).convert("L").save("gray.png")
    assert run(["compare", "a.png", "gray.png", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["distance"] > 1


def test_sizes_must_match(capsys):
    Image.fromarray(IMAGE[:50]).save("c.png")
    assert run(["compare", "a.png", "c.png"]) == 1
    assert "128×96 and 128×50" in capsys.readouterr().err
