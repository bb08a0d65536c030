"""Time `divnorm reproduce` in pyrtools pyramid builds, and print its claims as a Markdown table.

    python benchmarks/reproduce.py PHOTOS [OPTIONS OF divnorm reproduce]

Run `divnorm reproduce` once before, so that its kernels are compiled.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
from pyrtools.pyramids import SteerablePyramidFreq


def pyrtools_build():
    """Return the seconds that pyrtools takes for the paper's pyramid at 512×512."""
    image = np.random.default_rng(0).random((512, 512))
    times = timeit.repeat(
        lambda: SteerablePyramidFreq(image, height=6, order=7), number=1, repeat=9
    )
    return statistics.median(times)


def table(claims):
    yield "| Fig. | The paper's claim, and its test | Measured | Verdict |\n|---|---|---|---|"
    for claim in claims:
        row = "| {figure} | {claim} *Test: {test}.* | {measured} | **{verdict}**".format(**claim)
        yield row + (f". {claim['change']} |" if claim["change"] else " |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    args, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            "divnorm",
            "reproduce",
            args.photos,
            "-o",
            folder,
            *options,
        ]
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        results = json.loads(Path(folder, "results.json").read_bytes())
    build, used = pyrtools_build(), resource.getrusage(resource.RUSAGE_CHILDREN)
    print(*table(results["claims"]), sep="\n")
    print(f"\n{seconds:.0f} s, {used.ru_utime + used.ru_stime:.0f} s of processor time")
    print(f"{used.ru_maxrss / 1e6:.2f} GB at the peak")
    print(f"{seconds / build:.0f} pyrtools builds of {1000 * build:.0f} ms")


if __name__ == "__main__":
    main()
