"""The transform's statistics, accuracy and speed, beside pyrtools and the paper's solver.

python benchmarks/transform.py statistics|speed|solver|torch PHOTO_FOLDER...
"""

import argparse
import logging
import time
from functools import partial

import numpy as np
import paper_solver
from timing import mosaic, photographs, side_by_side, with_peak_memory

import divnorm as dn
from divnorm.scores import ssim

NOISE = 10 ** (-25 / 20)


def statistics(photos):
    rows = []
    for image in photos:
        coefficients, moments = dn.transform(image), dn.moments(image)
        bands = [band for level in coefficients.bands[:3] for band in level]
        strength = 1.0
        for _ in range(6):
            random = np.random.default_rng(0)
            noisy = coefficients.map(
                lambda r, s=strength, random=random: r + s * random.standard_normal(r.shape)
            )
            error = dn.inverse(noisy, near=moments) - image
            strength *= (NOISE / np.sqrt(np.mean(error**2))) ** 0.6
        in_r, in_pixels = (
            1 - ssim(255 * image, 255 * (image + noise * NOISE / np.sqrt(np.mean(noise**2))))
            for noise in (error, random.standard_normal(image.shape))
        )
        wide = image.astype(float)
        rows.append(
            {
                "kurtosis of r": np.median([np.mean(r**4) / r.var() ** 2 for r in bands]),
                "variance of r": np.median([r.var() for r in bands]),
                "1 − SSIM at 25 dB, r over pixels": in_r / in_pixels,
                "float32 round trip": abs(dn.inverse(coefficients) - image).max(),
                "float64 round trip": abs(dn.inverse(dn.transform(wide)) - wide).max(),
            }
        )
    for name in rows[0]:
        report(name, [row[name] for row in rows])


def speed(photos):
    from pyrtools.pyramids import SteerablePyramidFreq

    for size, images in [
        (64, [photo[200:264, 200:264] for photo in photos]),
        (512, [photo[:512, :512] for photo in photos]),
        (2048, [mosaic(photos, 2048, 2048)]),
    ]:
        times = []
        for image in images:
            coefficients = dn.transform(image)
            build = partial(SteerablePyramidFreq, image, len(coefficients.bands), order=7)
            ours = [partial(dn.transform, image), partial(dn.inverse, coefficients)]
            times.append(side_by_side([build, build().recon_pyr, *ours], rounds=3))
        built, rebuilt, forward, back = np.transpose(times)
        print(f"{size}×{size}, ms: build, reconstruct, transform, inverse")
        print("  ", np.round(1000 * np.median(times, axis=0), 1))
        report("  build / transform", built / forward)
        report("  round trip, theirs / ours", (built + rebuilt) / (forward + back))
        if size == 512:
            report("  fit / build", side_by_side([partial(dn.fit, [image])], 2) / built[-1])
    del coefficients, ours
    ours = with_peak_memory(lambda: dn.inverse(dn.transform(image)))[1]
    theirs = with_peak_memory(lambda: build().recon_pyr())[1]
    print(f"  peak memory of the round trip: {ours:.0f} MB against {theirs:.0f} MB")


def solver(photos):
    passes = []
    logger = logging.getLogger("divnorm.inverse")
    logger.setLevel(logging.DEBUG)
    logger.addFilter(lambda record: passes.append(record.args[1]))
    for size in 512, 1024, 2048:
        dn.inverse(dn.transform(np.tile(photos[0][:512, :512], (size // 512,) * 2)))
        print(f"{size}×{size}: {passes[-2]:.1f} passes over the finest level")

    image = photos[0][:512, :512]
    coefficients = dn.transform(image)
    (ours,) = side_by_side([partial(dn.inverse, coefficients)])
    print(f"inverse: {ours:.3f} s, error {abs(dn.inverse(coefficients) - image).max():.1e}")
    start = time.perf_counter()
    result, iterations = paper_solver.inverse(coefficients, 1e-10, time_limit=300 * ours)
    spent, error = time.perf_counter() - start, abs(result / 255 - image).max()
    print(
        f"Eq. 14: {spent:.1f} s ({spent / ours:.0f}×), {iterations} iterations, error {error:.1e}"
    )


def tensors(photos):
    import plenoptic
    import torch

    def step(images, decompose):
        sum(band.square().sum() for band in decompose(images)).backward()

    def ours(images):
        result = dn.transform(images)
        return [*result.bands, result.highpass, result.lowpass]

    batch = np.stack([photos[index % len(photos)][:256, :256] for index in range(8)])
    for images in batch, mosaic(photos, 1024, 1024)[None]:
        images = torch.tensor(images.copy()).unsqueeze(1).requires_grad_()
        pyramid = plenoptic.process.SteerablePyramidFreq(images.shape[-2:], height=6, order=7)
        peer = partial(step, images, lambda images, pyramid=pyramid: pyramid(images).values())
        theirs, mine = 1000 * side_by_side([peer, partial(step, images, ours)], rounds=9)
        print(f"{tuple(images.shape)}: {mine:.0f} ms against {theirs:.0f}, {theirs / mine:.2f}×")


def report(name, values):
    low, middle, high = np.quantile(values, [0, 0.5, 1])
    print(f"{name:36} median {middle:.3g}, from {low:.3g} to {high:.3g}")


def main():
    parts = {"statistics": statistics, "speed": speed, "solver": solver, "torch": tensors}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("folders", nargs="+")
    args = parser.parse_args()
    photos = [photo for folder in args.folders for photo in photographs(folder, "L")]
    parts[args.part]([photo / np.float32(255) for photo in photos])


if __name__ == "__main__":
    main()
