"""Time every public function and command, beside its peer or its floor, and print a table.

    python benchmarks/speed.py PHOTO_FOLDER [--only PATTERN] [--sizes 64 512 awkward 12MP]

A ratio above 1 means that divnorm takes longer. Commands have no common peer, so their floor is a
Python process that imports Numba, and reads and writes the PNG file with Pillow.
"""

import argparse
import itertools
import multiprocessing
import re
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from command import DIVNORM, measure
from PIL import Image
from timing import mosaic, photographs, seconds, with_peak_memory

SIZES = {"64": (64, 64), "512": (512, 512), "awkward": (1499, 2003), "12MP": (3000, 4000)}
# In an order in which each finds its input. Outputs are in the folder {0}.
COMMANDS = [
    "enhance {0}/in.png -o {0}/out.png",
    "tonemap {0}/in.png -o {0}/out.png",
    "transform {0}/in.png -o {0}/out.npz",
    "inverse {0}/out.npz -o {0}/out.png",
    "compress {0}/in.png -o {0}/out.dnt",
    "decompress {0}/out.dnt -o {0}/out.png",
    "compare {0}/in.png {0}/out.png",
    "fit {0}/in.png -o {0}/model.npz",
    "inspect {0}/in.png -o {0}/plots.png",
]
FLOOR = "import sys, numba, PIL.Image as I; I.open(sys.argv[1]).save('out.png', compress_level=1)"


def print_row(name, picture, dtype, time, peer, peer_time, memory):
    print(
        f"| {name} | {picture} | {dtype} | {1000 * time:.1f} | {peer} | {1000 * peer_time:.1f}"
        f" | {time / peer_time:.2f} | {memory:.0f} |",
        flush=True,
    )


def time_functions(pattern, picture, image):
    from speed_cases import CASES

    peer_times = {}
    for name, case in CASES.items():
        if not re.search(pattern, name) or image.size > case.most_samples:
            continue
        if case.peer not in peer_times:
            split = case.peer.per_channel and image.ndim == 3
            call = case.peer.prepare(image[..., 1].copy() if split else image)
            peer_times[case.peer] = seconds(call) * (3 if split else 1)
        for dtype in case.dtypes:
            typed = image if dtype == "uint8" else image.astype(dtype) / 255
            case.prepare(typed[:64, :64].copy())()  # Compiles, or loads the kernels.
            call = case.prepare(typed)
            time, memory = with_peak_memory(lambda call=call: seconds(call))
            del call
            print_row(name, picture, dtype, time, case.peer.name, peer_times[case.peer], memory)


def time_commands(pattern, picture, image, launcher):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "in.png")
        Image.fromarray(image).save(source, compress_level=1)

        def best(command):
            runs = 2 if image.size < 1e6 else 1
            return min(launcher.submit(measure, command).result() for _ in range(runs))

        floor = best([sys.executable, "-c", FLOOR, source])[0]
        for line in COMMANDS:
            words = [word.format(folder) for word in line.split()]
            if re.search(pattern, name := f"command {words[0]}"):
                time, memory = best([DIVNORM, *words, "--overwrite"])
                print_row(name, picture, "uint8", time, "floor", floor, memory)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--only", default="", metavar="PATTERN", help="of the rows' names")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--modes", nargs="+", choices=["L", "RGB"], default=["L", "RGB"])
    args = parser.parse_args()
    warnings.simplefilter("ignore")  # The peers warn about odd sizes.
    print(
        "| Call | Picture | Type | ms | Peer | Peer's ms | Ratio | Peak MB |",
        "|---" * 8 + "|",
        sep="\n",
    )
    # Commands start from a small process, because a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as launcher:
        for size, mode in itertools.product(args.sizes, args.modes):
            image = mosaic(photographs(args.folder, mode), *SIZES[size])
            picture = f"{size} {'gray' if mode == 'L' else 'colour'}"
            time_functions(args.only, picture, image)
            time_commands(args.only, picture, image, launcher)


if __name__ == "__main__":
    main()
