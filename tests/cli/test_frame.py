import subprocess
import sys

import numba
import pytest
from image_files import displayed

import divnorm as dn
from divnorm import cli
from divnorm.cli.console import announce_compilation, say


def test_help_loads_no_library():
    command = [sys.executable, "-X", "importtime", "-m", "divnorm", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in result.stdout for name in cli.COMMANDS)
    assert "numpy" not in result.stderr


@pytest.mark.parametrize("arguments", [["--version"], *([name, "--help"] for name in cli.COMMANDS)])
def test_every_command_has_help(arguments, capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.run(arguments)
    assert "divnorm " in capsys.readouterr().out


@pytest.mark.parametrize(
    "option", [["--gamma", "nan"], ["--gamma", "2"], ["--quality", "0"], ["--threads", "0"]]
)
def test_bad_options_are_refused_before_any_file(option, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli.run(["enhance", "missing.jpg", "-o", "out.jpg", *option])
    assert f"{option[0]}: expected" in capsys.readouterr().err


@pytest.mark.parametrize("arguments", [["--threads", "7", "demo"], ["demo", "--threads", "7"]])
def test_threads_goes_before_or_after_the_command(tmp_path, arguments):
    try:
        assert cli.run([*arguments, "-o", str(tmp_path / "a.jpg")]) == 0
        assert dn.get_threads() == 7
    finally:
        dn.set_threads(None)


def test_demo_can_be_repeated_but_replaces_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli.run(["demo"]) == cli.run(["demo"]) == 0
    pair = displayed(tmp_path / "divnorm-demo.png")
    assert (pair[:, :600] != pair[:, -600:]).mean() > 0.5
    (tmp_path / "divnorm-demo.png").write_text("mine")
    assert cli.run(["demo"]) == 1


def test_compilation_is_announced_once_and_only_when_it_happens(capsys):
    double = numba.njit(lambda x: 2 * x)
    for expected in (1, 0):
        with announce_compilation():
            double(1), double(1.0)
        assert capsys.readouterr().err.count("Compiling") == expected


def test_control_characters_are_shown_not_obeyed(capsys):
    say("写真 <b>[red]\x1b[2J\n\udce9")
    assert capsys.readouterr().err == "写真 <b>[red]\\x1b[2J\\n\\udce9\n"
