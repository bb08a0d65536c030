"""Fit the built-in model, or the generic wavelet model of the paper's section 5.

python training/models.py default PHOTOS src/divnorm/model/default.npz
python training/models.py wavelet PHOTOS src/divnorm/experiments/wavelet_model.npz
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

import divnorm as dn

OPTIONS = {
    "default": {"tiles": 632},
    "wavelet": {
        "tiles": 316,
        "constrained": False,
        "pyramid": dn.WaveletPyramid(filter="qmf9", levels=6),
        "neighbourhood": dn.Neighbourhood.squares(own=3, adjacent=0, parent=0),
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=OPTIONS)
    parser.add_argument("photos", type=Path, help="a folder of 8-bit PNG photographs")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    paths = sorted(args.photos.glob("*.png"))
    images = (np.asarray(Image.open(path).convert("L")) for path in paths)
    model = dn.fit(images, **OPTIONS[args.model])
    model.save(args.output)
    print(f"{len(paths)} photographs\n{model}")


if __name__ == "__main__":
    main()
