"""Time the codec against AVIF's encoder at speed 6, on the same cores and at the same file size.

python benchmarks/codec_speed.py FOLDER [--gray] [--mosaic 4000 6000]
"""

import argparse
from functools import partial

import numpy as np
from codec_peers import avif
from timing import mosaic, photographs, seconds, with_peak_memory

import divnorm as dn


def quality_for(pixels, size, tune):
    """Find the quality that gives about this size, on a sample of the rows if there are many."""
    if (stride := pixels.shape[0] * pixels.shape[1] // 2**21) > 1:
        sample = pixels[np.arange(len(pixels)) // 128 % stride == 0]
        pixels, size = sample, size * len(sample) / len(pixels)
    quality = 55
    for _ in range(3):
        shortfall = np.log2(size / len(dn.encode(pixels, quality=quality, tune=tune)))
        quality = float(np.clip(quality + 15 * shortfall, 0, 100))
    return quality


def row(images, avif_quality, tune, rounds):
    """Return the cells of one line of the table."""
    results = []
    for pixels in images:
        # AVIF's psnr tuning is its faster one.
        peer = partial(avif, pixels, avif_quality, tune="psnr")
        encode = partial(
            dn.encode, pixels, quality=quality_for(pixels, len(peer()), tune), tune=tune
        )
        data = encode()
        times = [
            [seconds(job, most=1) for job in (peer, encode, partial(dn.decode, data))]
            for _ in range(rounds)
        ]
        results.append(
            np.array([8 * len(data), *1e9 * np.min(times, 0)]) / np.prod(pixels.shape[:2])
        )
    bpp, peer, *ours = np.transpose(results)
    cells = [f"{t.mean():.0f} ({t.mean() / peer.mean():.2f}×; {max(t / peer):.2f}×)" for t in ours]
    return [f"{bpp.mean():.2f}", f"{peer.mean():.0f}", *cells]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--qualities", nargs="+", type=int, default=[25, 50, 75], help="AVIF's")
    parser.add_argument("--tune", choices=["perceptual", "psnr"], default="perceptual")
    parser.add_argument("--gray", action="store_true")
    parser.add_argument("--mosaic", nargs=2, type=int, metavar=("HEIGHT", "WIDTH"))
    parser.add_argument("--rounds", type=int, default=1)
    args = parser.parse_args()
    images = photographs(args.folder, "L" if args.gray else "RGB")
    dn.decode(dn.encode(images[0]))
    if args.mosaic:
        images = [mosaic(images, *args.mosaic)]
    print("In ms per megapixel (and as a share of AVIF's time: overall; on the worst picture)")
    print("| bpp | AVIF encodes | divnorm encodes | divnorm decodes |")
    for quality in args.qualities:
        print(f"| {' | '.join(row(images, quality, args.tune, args.rounds))} |", flush=True)
    if args.mosaic:
        data, encoding = with_peak_memory(partial(dn.encode, images[0]))
        _, decoding = with_peak_memory(partial(dn.decode, data))
        print(f"Memory: {encoding:.0f} MB to encode, {decoding:.0f} MB to decode")


if __name__ == "__main__":
    main()
