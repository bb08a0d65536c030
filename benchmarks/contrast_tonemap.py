"""Tone mapping beside OpenCV's operators, scored by TMQI.

    python benchmarks/contrast_tonemap.py HDR_FOLDER [--pictures FOLDER]

TMQI is the tone-mapped image quality index of Yeganeh and Wang (IEEE Trans. Image Processing
22(2), 2013). It runs from 0 to 1 and joins structural fidelity with statistical naturalness.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage, stats

import divnorm as dn
from divnorm import files

LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
SCALE_WEIGHTS = {16: 0.0448, 8: 0.2856, 4: 0.3001, 2: 0.2363, 1: 0.1333}  # By cycles per degree.
PEERS = {
    "Mantiuk": cv2.createTonemapMantiuk,
    "Reinhard": cv2.createTonemapReinhard,
    "Drago": cv2.createTonemapDrago,
}


def tmqi(radiance, shown):
    """Return the index, the fidelity and the naturalness of RGB `shown` (0 to 1)."""
    scene, picture = radiance.astype(float) @ LUMINANCE, np.rint(255 * shown) @ LUMINANCE
    scene = (scene - scene.min()) / np.ptp(scene) * (2**32 - 1)
    s, n = fidelity(scene, picture), naturalness(picture)
    return 0.8012 * s**0.3046 + 0.1988 * n**0.7088, s, n


def fidelity(scene, picture):
    def local(plane):
        return ndimage.gaussian_filter(plane, 1.5, radius=5)[5:-5, 5:-5]

    def covariance(first, second):
        return local(first * second) - local(first) * local(second)

    total = 1.0
    for frequency, weight in SCALE_WEIGHTS.items():
        sensitivity = 260 * (0.0192 + 0.114 * frequency) * np.exp(-((0.114 * frequency) ** 1.1))
        threshold = 128 / (1.4 * sensitivity)
        spreads = [np.sqrt(covariance(plane, plane).clip(0)) for plane in (scene, picture)]
        there, seen = (stats.norm.cdf(spread, threshold, threshold / 3) for spread in spreads)
        visibility = (2 * there * seen + 0.01) / (there**2 + seen**2 + 0.01)
        structure = (covariance(scene, picture) + 10) / (spreads[0] * spreads[1] + 10)
        total *= np.mean(visibility * structure) ** weight
        scene, picture = (
            ndimage.uniform_filter(plane, 2, origin=-1)[::2, ::2] for plane in (scene, picture)
        )
    return total


def naturalness(picture):
    rows, columns = picture.shape[0] // 11, picture.shape[1] // 11
    blocks = picture[: 11 * rows, : 11 * columns].reshape(rows, 11, columns, 11)
    contrast, brightness = stats.beta(4.4, 10.1), stats.norm(115.94, 27.99)
    likely_contrast = contrast.pdf(blocks.std(axis=(1, 3), ddof=1).mean() / 64.29)
    likely_brightness = brightness.pdf(picture.mean())
    return likely_contrast / contrast.pdf(3.4 / 12.5) * likely_brightness / brightness.pdf(115.94)


def read_radiance(path):
    pixels = files.to_radiance(files.read(path)).pixels.astype(np.float32)
    return np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels[..., :3]


def peer(name, radiance):
    """Run an OpenCV operator at its defaults, with the display gamma of 2.2."""
    positive = np.maximum(radiance, 1e-6 * radiance.mean())
    shown = PEERS[name](2.2).process(np.ascontiguousarray(positive[..., ::-1]))
    return np.nan_to_num(shown[..., ::-1]).clip(0, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pictures", type=Path, help="where to write the results side by side")
    args = parser.parse_args()

    print(f"{'':16}", *(f"{name:>9}" for name in ["divnorm", *PEERS]))
    scores = []
    for path in sorted(args.folder.iterdir()):
        radiance = read_radiance(path)
        results = [dn.tonemap(radiance), *(peer(name, radiance) for name in PEERS)]
        scores.append([tmqi(radiance.clip(0), shown) for shown in results])
        print(f"{path.name:16}", *(f"{score[0]:9.3f}" for score in scores[-1]))
        if args.pictures:
            sheet = np.rint(255 * np.hstack(results)).astype(np.uint8)
            cv2.imwrite(str(args.pictures / f"{path.stem}.png"), sheet[..., ::-1])
    for name, means in zip(["TMQI", "fidelity", "naturalness"], np.mean(scores, 0).T, strict=True):
        print(f"mean {name:11}", *(f"{mean:9.3f}" for mean in means))


if __name__ == "__main__":
    main()
