"""Show the codecs side by side at one file size: python benchmarks/codec_pictures.py OUTPUT"""

import sys

import numpy as np
from codec_peers import avif, from_pillow
from PIL import Image, ImageDraw
from skimage import data

import divnorm as dn

CROP = 140, 130
# Each photograph, AVIF's quality, and the top left corner of the crop.
SUBJECTS = [(data.astronaut, 30, (50, 160)), (data.coffee, 30, (230, 370))]


def tile(pixels, corner, label):
    crop = pixels[corner[0] :, corner[1] :][: CROP[0], : CROP[1]].repeat(2, 0).repeat(2, 1)
    image = Image.fromarray(crop)
    ImageDraw.Draw(image).text((6, 4), label, font_size=16, stroke_width=2, stroke_fill="black")
    return np.asarray(image)


rows = []
for load, quality, corner in SUBJECTS:
    original = load()
    theirs = avif(original, quality)
    bpp = 8 * len(theirs) / original[..., 0].size
    versions = {"Original": original, f"AVIF, {bpp:.2f} bpp": from_pillow(theirs, False)}
    for tune in ("perceptual", "psnr"):
        versions[f"divnorm, {tune}"] = dn.decode(dn.encode(original, bpp=bpp, tune=tune))
    rows.append(np.hstack([tile(pixels, corner, label) for label, pixels in versions.items()]))
Image.fromarray(np.vstack(rows)).save(sys.argv[1], quality=92, subsampling=0)
