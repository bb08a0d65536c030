"""The distance against human ratings, and its speed, beside the usual scores.

    python benchmarks/distance.py RATINGS.csv

The table has the columns ref, dist (paths from its own folder) and dmos_realigned.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from plenoptic import metric
from scipy.stats import spearmanr
from timing import side_by_side

import divnorm as dn
from divnorm.scores import psnr, ssim


def as_tensors(*images):
    return [torch.tensor(image / np.float32(255))[None, None] for image in images]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ratings", type=Path)
    table = parser.parse_args().ratings
    with table.open() as file:
        rows = [row for row in csv.DictReader(file) if (table.parent / row["dist"]).exists()]
    scores = []
    for row in rows:
        pair = [Image.open(table.parent / row[column]) for column in ("ref", "dist")]
        colour, gray = (
            [np.asarray(image.convert(mode)) for image in pair] for mode in ("RGB", "L")
        )
        scores.append(
            {
                "divnorm": dn.distance(*colour),
                "divnorm, gray": dn.distance(*gray),
                "PSNR": -psnr(*gray),
                "SSIM": -ssim(*gray),
                "MS-SSIM": -metric.ms_ssim(*as_tensors(*gray)).item(),
                "NLPD": metric.nlpd(*as_tensors(*gray)).item(),
            }
        )
    ratings = np.array([float(row["dmos_realigned"]) for row in rows])
    resamples = np.random.default_rng(0).integers(len(rows), size=(500, len(rows)))
    print(f"Spearman correlation on {len(rows)} pairs, with a 95% bootstrap interval")
    for name in scores[0]:
        values = np.array([score[name] for score in scores])
        spread = [spearmanr(values[chosen], ratings[chosen])[0] for chosen in resamples]
        low, high = np.quantile(spread, [0.025, 0.975])
        print(f"  {name:14} {spearmanr(values, ratings)[0]:.3f}  ({low:.2f} to {high:.2f})")

    tensors = as_tensors(*(image[:512, :512] for image in gray))
    arrays = [tensor[0, 0].numpy() for tensor in tensors]
    # Not alternating, because PyTorch's idle threads would spin through our turn.
    (ours,) = 1000 * side_by_side([lambda: dn.distance(*arrays)], rounds=20)
    (theirs,) = 1000 * side_by_side([lambda: metric.nlpd(*tensors)], rounds=20)
    print(f"gray 512×512: {ours:.1f} ms, NLPD {theirs:.1f} ms, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
