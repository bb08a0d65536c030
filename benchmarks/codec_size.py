"""Compare the codec's file sizes with other codecs' at equal scores.

    python benchmarks/codec_size.py FOLDER... --cache DIR --plot rate-distortion.png

Every picture is measured in gray, and colour pictures in colour too. Needs the ssimulacra2 package.
"""

import argparse
import io
import json
from pathlib import Path

import numpy as np
from codec_peers import CODECS, bd_rate, ms_ssim, psnr, with_pillow
from PIL import Image
from scipy.interpolate import PchipInterpolator

import divnorm as dn

SCORES = ("PSNR", "MS-SSIM", "SSIMULACRA 2")
# Colour or not, the score, divnorm's tuning, and the suffix of the AVIF that is tuned for it.
CONTESTS = [
    (False, "PSNR", "psnr", " psnr"),
    (False, "MS-SSIM", "perceptual", ""),
    (True, "PSNR", "psnr", " psnr"),
    (True, "MS-SSIM", "perceptual", ""),
    (True, "SSIMULACRA 2", "perceptual", ""),
]
HIGHEST_BPP = 2


def ssimulacra_2(original, decoded):
    from ssimulacra2 import compute_ssimulacra2

    return compute_ssimulacra2(
        *(io.BytesIO(with_pillow(each, "BMP")) for each in (original, decoded))
    )


def measure(name, pixels):
    """Return (bpp, *SCORES) for each of a codec's settings, until it is past HIGHEST_BPP."""
    encode, decode, settings = CODECS[name]
    gray, points = pixels.ndim == 2, []
    for setting in settings:
        data = encode(pixels, setting)
        decoded = decode(data, gray)
        slow_score = np.nan if gray or "psnr" in name else ssimulacra_2(pixels, decoded)
        bpp = 8 * len(data) / (pixels.shape[0] * pixels.shape[1])
        points.append([bpp, psnr(pixels, decoded), ms_ssim(pixels, decoded), slow_score])
        if bpp > HIGHEST_BPP:
            break
    return points


def curve(name, path, colour, score, cache):
    file = cache / f"{name} {path.stem} {'colour' if colour else 'gray'}.json"
    if not file.exists():
        pixels = np.asarray(Image.open(path).convert("RGB" if colour else "L"))
        file.write_text(json.dumps(measure(name, pixels)))
    return np.array(json.loads(file.read_text()))[:, [0, 1 + SCORES.index(score)]]


def rivals(avif):
    return ["JPEG", "JPEG 2000", "WebP", "JPEG XL", f"AVIF{avif}", f"AVIF{avif}, speed 2"]


def through(points):
    """Return the score as a smooth function of log bpp."""
    rates, first = np.unique(points[:, 0], return_index=True)
    return PchipInterpolator(np.log(rates), points[first, 1], extrapolate=False)


def print_qualities(paths):
    print("| quality | bpp | PSNR | SSIMULACRA 2 |")
    images = [np.asarray(Image.open(path).convert("RGB")) for path in paths]
    for quality in (25, 50, 75, 90, 100):
        rows = []
        for pixels in images:
            decoded = dn.decode(data := dn.encode(pixels, quality=quality))
            bpp = 8 * len(data) / pixels[..., 0].size
            rows.append([bpp, psnr(pixels, decoded), ssimulacra_2(pixels, decoded)])
        print("| {} | {:.2f} | {:.1f} | {:.0f} |".format(quality, *np.mean(rows, 0)))


def plot(contests, file):
    """Draw each codec's mean score at the rates that it reaches on all pictures."""
    from matplotlib.figure import Figure

    figure = Figure((10, 6.4), layout="constrained")
    *panels, spare = figure.subplots(2, 3).T.ravel()
    rates = np.geomspace(0.1, HIGHEST_BPP, 40)
    for panel, ((colour, score, *_), curves) in zip(panels, contests.items(), strict=True):
        for name, each in curves.items():
            if "speed 2" in name:
                continue
            scores = [through(points)(np.log(rates)) for points in each.values()]
            style = {"color": "black", "linewidth": 2} if "divnorm" in name else {"linewidth": 1}
            panel.plot(rates, np.mean(scores, 0), label=name.replace(" psnr", ""), **style)
        unit = "" if score == "SSIMULACRA 2" else ", dB"
        panel.set(
            title=f"{'Colour' if colour else 'Gray'}: {score}{unit}",
            xlabel="bits per pixel",
            xscale="log",
        )
        panel.set_xticks([0.1, 0.25, 0.5, 1, 2], ["0.1", "0.25", "0.5", "1", "2"])
        panel.minorticks_off()
        panel.grid(alpha=0.3)
    spare.axis("off")
    spare.legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False)
    figure.savefig(file, dpi=90)
    Image.open(file).convert("RGB").quantize(64).save(file)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="folders of 8-bit PNG files")
    parser.add_argument(
        "--cache", type=Path, default=Path("curves"), help="where measured curves are kept"
    )
    parser.add_argument("--plot", type=Path)
    parser.add_argument(
        "--slow-every",
        type=int,
        default=1,
        metavar="N",
        help="run AVIF's speed 2 on every Nth picture",
    )
    parser.add_argument("--qualities", action="store_true", help="only show what `quality` gives")
    args = parser.parse_args()
    paths = [path for folder in args.folders for path in sorted(folder.glob("*.png"))]
    if args.qualities:
        print_qualities(paths)
        return
    print("| | | " + " | ".join(rivals("")) + " | Worst picture against AVIF |")
    args.cache.mkdir(parents=True, exist_ok=True)
    contests = {}
    for contest in CONTESTS:
        colour, score, tune, avif = contest
        curves = contests[contest] = {}
        for name in (f"divnorm {tune}", *rivals(avif)):
            chosen = paths[:: args.slow_every] if "speed 2" in name else paths
            chosen = [path for path in chosen if not colour or Image.open(path).mode == "RGB"]
            curves[name] = {path: curve(name, path, colour, score, args.cache) for path in chosen}
        ours = curves[f"divnorm {tune}"]
        changes = [
            [bd_rate(ours[path], theirs) for path, theirs in curves[name].items()]
            for name in rivals(avif)
        ]
        cells = [f"{value:+.1f}%" for value in (*map(np.mean, changes), max(changes[-2]))]
        print(
            f"| {'Colour' if colour else 'Gray'}, {score} | {tune} | {' | '.join(cells)} |",
            flush=True,
        )
    if args.plot:
        plot(contests, args.plot)


if __name__ == "__main__":
    main()
