"""The pictures of docs/contrast.md: each method at the strength that doubles low contrast.

python benchmarks/contrast_pictures.py YARDSTICK.py OUTPUT_FOLDER
"""

import argparse
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from contrast_quality import methods
from scipy.ndimage import gaussian_filter
from skimage import color, data

TITLES = {
    "unsharp_mask": "Unsharp mask",
    "clahe": "CLAHE",
    "local_laplacian_24": "Local Laplacian",
    "divnorm": "divnorm",
}


def tuned(score, method, *image):
    """Return the method's result at the strength that a score's search settles on."""
    results = []

    def recording(image, strength):
        results.append(method(image, strength))
        return results[-1]

    score(recording, *image)
    return results[-1]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("yardstick")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    yardstick = runpy.run_path(args.yardstick)
    chosen = [methods(yardstick)[name] for name in TITLES]

    crops = [
        (255 * color.rgb2gray(data.coffee()), np.s_[150:390, 240:480]),
        (255 * color.rgb2gray(data.astronaut()), np.s_[20:260, 110:350]),
        (data.camera().astype(float), np.s_[50:290, 200:440]),
    ]
    figure, axes = plt.subplots(3, 5, figsize=(12.4, 7.7), layout="constrained")
    for row, (photo, crop) in zip(axes, crops, strict=True):
        results = [photo, *(tuned(yardstick["score_photo"], method, photo) for method in chosen)]
        for panel, result in zip(row, results, strict=True):
            panel.imshow(result[crop], cmap="gray", vmin=0, vmax=255)
            panel.set_axis_off()
    for panel, title in zip(axes[0], ["Original", *TITLES.values()], strict=True):
        panel.set_title(title)
    figure.savefig(args.output / "contrast-crops.jpg", pil_kwargs={"quality": 85})

    figure, axes = plt.subplots(1, 4, figsize=(12.4, 2.6), layout="constrained", sharey=True)
    steps = gaussian_filter(np.repeat([60.0, 160, 120, 132, 128], 128), 0.7)
    for panel, method, title in zip(axes, chosen, TITLES.values(), strict=True):
        panel.plot(steps, color="0.7")
        panel.plot(tuned(yardstick["score_chart"], method)[128], color="black", linewidth=1)
        panel.set(title=title, xticks=[])
    figure.savefig(args.output / "contrast-steps.png")


if __name__ == "__main__":
    main()
