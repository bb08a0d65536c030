"""Fit the built-in model.

python training/default_model.py PHOTOS src/divnorm/model/default.npz
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

import divnorm as dn

TILES = 632


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of 8-bit PNG photographs")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    paths = sorted(args.photos.glob("*.png"))
    model = dn.fit((np.asarray(Image.open(path).convert("L")) for path in paths), tiles=TILES)
    model.save(args.output)
    print(f"{len(paths)} photographs\n{model}")


if __name__ == "__main__":
    main()
