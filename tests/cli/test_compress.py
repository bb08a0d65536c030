"""What is particular to `compress` and `decompress`; test_commands.py covers the kinds of files."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import divnorm as dn
from divnorm import cli, files
from divnorm.files.profiles import make_profile
from divnorm.samples import photograph

PIXELS = photograph()[100:196, 200:328]


def run(*arguments):
    return cli.run([str(argument) for argument in arguments])


def test_compress_prints_the_true_size_and_psnr(tmp_path, capsys):
    files.write(tmp_path / "a.png", files.Picture(PIXELS))
    target = tmp_path / "a.dnt"
    assert run("compress", tmp_path / "a.png", "-o", target, "--bpp", 1, "--tune", "psnr") == 0
    data = target.read_bytes()
    assert data == dn.encode(PIXELS, bpp=1, tune="psnr")
    size, bpp, psnr = re.search(
        r"(\S+) bytes, (\S+) bpp, PSNR (\S+) dB", capsys.readouterr().err
    ).groups()
    error = np.mean((dn.decode(data) - PIXELS.astype(float)) ** 2)
    assert size == f"{len(data):,}"
    assert float(bpp) == pytest.approx(1, rel=0.03)
    assert float(psnr) == pytest.approx(10 * np.log10(255**2 / error), abs=0.06)


def test_a_folder_goes_there_and_back_and_a_rerun_skips_it(tmp_path, capsys):
    for name in ("a.png", "deep/b.tif"):
        files.write(tmp_path / "in" / name, files.Picture(PIXELS))
    for _ in range(2):
        assert run("compress", tmp_path / "in", "-o", tmp_path / "small", "--quality", 50) == 0
    assert "2 already done" in capsys.readouterr().err
    assert run("decompress", tmp_path / "small", "-o", tmp_path / "out") == 0
    for name in ("a.png", "deep/b.png"):
        pixels = files.read(tmp_path / "out" / name).pixels
        assert_array_equal(pixels, dn.decode(dn.encode(PIXELS, quality=50)))


def test_radiance_is_refused_rather_than_crushed(tmp_path, capsys):
    files.write(tmp_path / "a.exr", files.Picture(np.float32(PIXELS) ** 2))
    assert run("compress", tmp_path / "a.exr", "-o", tmp_path / "a.dnt") == 1
    assert "divnorm tonemap" in capsys.readouterr().err
    assert not (tmp_path / "a.dnt").exists()


@pytest.mark.parametrize(
    ("suffix", "dtype", "white"), [(".exr", np.float32, 1), (".tif", np.uint16, 65535)]
)
def test_linear_light_keeps_its_shadows(tmp_path, suffix, dtype, white):
    dark = PIXELS / 1020
    dark[0, 0] = 1
    linear = files.Picture((dark**2.2 * white).astype(dtype), {"icc": make_profile(1.0)})
    files.write(tmp_path / f"a{suffix}", linear)
    assert run("compress", tmp_path / f"a{suffix}", "-o", tmp_path / "a.dnt") == 0
    shown = (files.read(tmp_path / "a.dnt").pixels / white) ** (1 / 2.2)
    assert np.abs(shown - dark).mean() < 2 / 255
