"""The time of `enhance` beside scikit-image's CLAHE, and how time and memory grow with size.

    python benchmarks/contrast_speed.py PHOTO_FOLDER

The folder's first photograph is resized, or above 12 megapixels repeated, to each size.
"""

import argparse
import timeit
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
from skimage.exposure import equalize_adapthist

import divnorm as dn


def seconds(function, image, repeat=5):
    return min(timeit.repeat(lambda: function(image), number=1, repeat=repeat))


def peak_bytes(function, image):
    tracemalloc.start()
    function(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    photo = cv2.imread(str(min(parser.parse_args().folder.iterdir())), cv2.IMREAD_COLOR_RGB)

    def sized(width, height):
        return cv2.resize(photo, (width, height), interpolation=cv2.INTER_AREA)

    def report(name, function, image):
        memory, time = peak_bytes(function, image) / 1e6, seconds(function, image)
        megapixels = image.shape[0] * image.shape[1] / 1e6
        print(f"{name:16} {megapixels:7.2f} MP {1000 * time:7.1f} ms {memory:7.0f} MB", end="")
        return time

    for image in sized(256, 256), sized(512, 512), sized(2000, 2000):
        dn.enhance(image)
        time = report("enhance uint8", dn.enhance, image)
        peer = seconds(equalize_adapthist, image, repeat=2)
        print(f"   CLAHE {1000 * peer:.0f} ms, {peer / time:.0f} times as long")
    large = sized(4000, 3000)
    dn.enhance(np.eye(4))
    for name, function, image in [
        ("enhance uint8", dn.enhance, large),
        ("enhance uint8", dn.enhance, np.tile(large, (5, 2, 1))),
        ("enhance uint16", dn.enhance, large * np.uint16(257)),
        ("enhance float32", dn.enhance, large / np.float32(255)),
        ("tonemap float32", dn.tonemap, np.exp2(large / np.float32(20))),
    ]:
        report(name, function, image)
        print()


if __name__ == "__main__":
    main()
