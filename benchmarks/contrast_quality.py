"""`enhance` beside its peers, at equal boost of low contrast.

    python benchmarks/contrast_quality.py YARDSTICK.py PHOTO_FOLDER [--only NAME...]

YARDSTICK.py defines the scores (`score_chart`, `score_photo`) and the peers (`unsharp_mask`,
`clahe`, `local_laplacian`). docs/contrast.md says what each score means.
"""

import argparse
import runpy
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import divnorm as dn

PEERS = ["unsharp_mask", "clahe", "local_laplacian"]


def ours(image, strength, method):
    return dn.enhance(image, gamma=1 - strength, method=method, data_range=255)


def methods(yardstick):
    """Return each method by name, as a function of an image and a strength from 0 to 1."""
    return {
        "divnorm": partial(ours, method="pooled"),
        "divnorm_paper": partial(ours, method="paper"),
        **{name: yardstick[name] for name in PEERS},
        "local_laplacian_24": partial(yardstick["local_laplacian"], detail=24.0),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("yardstick")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", metavar="NAME")
    args = parser.parse_args()
    yardstick = runpy.run_path(args.yardstick)
    paths = sorted(args.folder.iterdir())
    photos = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE).astype(float) for path in paths]

    print(f"{'':18} low gain  high gain  reversed  clipped  weak step  big step   halo")
    for name, method in methods(yardstick).items():
        if args.only and name not in args.only:
            continue
        gains, halos = yardstick["score_chart"](method)
        scores = [yardstick["score_photo"](method, photo) for photo in photos]
        low, high, reversal, clipped = np.mean(scores, axis=0)
        print(
            f"{name:18} {low:8.2f} {high:10.2f} {reversal:8.3f}% {clipped:7.2f}%"
            f" {gains[-1]:10.2f} {gains[0]:9.2f} {halos.max():6.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
