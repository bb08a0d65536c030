"""Time whole commands, start-up included, and measure their peak memory.

    python benchmarks/command.py PHOTO_12MP.jpg LOCAL_CONTRAST.xmp [--large] [--first-run]

The XMP file is a darktable history with the local contrast module switched on.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DIVNORM = Path(sys.executable).with_name("divnorm")

# In a process of its own, because a child's peak memory starts from its parent's.
TILE = """
import sys
import numpy as np
from divnorm import files
pixels = files.read(sys.argv[1]).pixels
more = [(0, 4 * len(pixels)), (0, pixels.shape[1]), (0, 0)]
files.write(sys.argv[2], files.Picture(np.pad(pixels, more, mode="symmetric")))
"""


def measure(command, environment=None):
    """Run a command in an empty folder; return its seconds and its peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | (environment or {}),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(f"failed: {command}")
    return seconds, usage.ru_maxrss / 1e3


def side_by_side(commands, runs):
    """Print the medians of alternating runs, after one to warm up, and their ratios."""
    rounds = [[measure(*command) for command in commands.values()] for _ in range(runs + 1)][1:]
    medians = []
    for name, results in zip(commands, zip(*rounds, strict=True), strict=True):
        seconds, megabytes = map(statistics.median, zip(*results, strict=True))
        print(f"{name:32}{seconds:8.3f} s{megabytes:8.0f} MB")
        medians.append((seconds, megabytes))
    time_ratio, memory_ratio = (ours / theirs for ours, theirs in zip(*medians, strict=True))
    print(f"{'ratio':32}{time_ratio:8.2f}  {memory_ratio:8.2f}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photo", type=lambda text: Path(text).resolve())
    parser.add_argument("xmp", type=lambda text: Path(text).resolve())
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--large", action="store_true", help="also ten times the pixels")
    parser.add_argument("--first-run", action="store_true", help="also the demo, uncompiled")
    args = parser.parse_args()

    numpy = [sys.executable, "-c", "import numpy"]
    side_by_side({"divnorm --help": [[DIVNORM, "--help"]], "import numpy": [numpy]}, args.runs)
    enhance = [DIVNORM, "enhance", args.photo, "-o", "out.jpg"]
    with tempfile.TemporaryDirectory() as scratch:
        if shutil.which("darktable-cli"):
            darktable = ["darktable-cli", args.photo, args.xmp, "out.jpg"]
            darktable += ["--core", "--disable-opencl", "--configdir", scratch]
            side_by_side({"divnorm enhance": [enhance], "darktable-cli": [darktable]}, args.runs)
        if args.large:
            large = Path(scratch, "large.jpg")
            subprocess.run([sys.executable, "-c", TILE, args.photo, large], check=True)
            enhance_large = [DIVNORM, "enhance", large, "-o", "out.jpg"]
            side_by_side({"ten times the pixels": [enhance_large], "the photo": [enhance]}, 3)
    if args.first_run:
        # The cache is in the run's own empty folder, so every run is a first one.
        demo = [[DIVNORM, "demo"], {"NUMBA_CACHE_DIR": "cache"}]
        imports = [[sys.executable, "-c", "import numba, scipy.fft"]]
        side_by_side({"first divnorm demo": demo, "import numba, scipy.fft": imports}, 1)


if __name__ == "__main__":
    main()
