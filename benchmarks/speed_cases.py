"""Every public function, with its peer. A case maps an image to the call that is timed."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import plenoptic
import torch
from codec_peers import avif, from_pillow
from pyrtools.pyramids import SteerablePyramidFreq, WaveletPyramid
from skimage.exposure import equalize_adapthist
from skimage.util import img_as_float32, img_as_ubyte

import divnorm as dn


class Peer(NamedTuple):
    name: str
    prepare: Callable
    per_channel: bool = True
    """Timed on one channel, and multiplied."""


class Case(NamedTuple):
    prepare: Callable
    peer: Peer
    dtypes: tuple[str, ...] = ("uint8", "float32", "float64")
    most_samples: float = np.inf


def planes(image):
    return np.moveaxis(np.atleast_3d(image), -1, 0).copy()


def tensor(image):
    return torch.tensor(planes(image)[None], requires_grad=True)


def levels(image):
    return min(6, min(image.shape[:2]).bit_length() - 3)


def damaged(image):
    return np.roll(image, 1, axis=0)


def backward(function, *inputs):
    return lambda: sum(part.square().sum() for part in function(*inputs)).backward()


def steerable(image):
    return partial(SteerablePyramidFreq, image, levels(image), order=7)


def wavelet(image):
    return partial(WaveletPyramid, image, levels(image) - 1, "qmf9")


def plenoptic_pyramid(image):
    return plenoptic.process.SteerablePyramidFreq(image.shape, height=levels(image), order=7)


def plenoptic_forward(image):
    pyramid = plenoptic_pyramid(image)
    return backward(lambda images: pyramid(images).values(), tensor(img_as_float32(image)))


def plenoptic_inverse(image):
    pyramid = plenoptic_pyramid(image)
    return partial(pyramid.recon_pyr, pyramid(tensor(img_as_float32(image)).detach()))


def nlpd(image, gradient=False):
    a, b = (tensor(img_as_float32(picture)) for picture in (image, damaged(image)))
    if gradient:
        return backward(lambda: [plenoptic.metric.nlpd(a, b.detach())])
    return partial(plenoptic.metric.nlpd, a.detach(), b.detach())


def radiance(image):
    return np.exp2(14 * image)


def mantiuk(image):
    colour = np.broadcast_to(np.atleast_3d(image), (*image.shape[:2], 3))
    return partial(cv2.createTonemapMantiuk(2.2).process, radiance(img_as_float32(colour)))


def reconstruct(pyramid, image):
    return partial(pyramid.reconstruct, pyramid.decompose(planes(image)))


def anchored(image):
    return partial(dn.inverse, dn.transform(image).map(lambda r: 1.2 * r), near=image)


def tensor_distance(image):
    a, b = tensor(image), tensor(damaged(image)).detach()
    return backward(lambda: [dn.distance(a, b, channel_axis=1)])


BUILD = Peer("pyrtools build", steerable)
REBUILD = Peer("pyrtools reconstruct", lambda image: steerable(image)().recon_pyr)
ROUND_TRIP = Peer("pyrtools round trip", lambda image: lambda: steerable(image)().recon_pyr())
NLPD = Peer("NLPD", nlpd)
FLOATS = "float32", "float64"
TENSOR_LIMIT = 13e6
CASES = {
    "steerable decompose": Case(
        lambda x: partial(dn.SteerablePyramid().decompose, planes(x)), BUILD
    ),
    "steerable reconstruct": Case(partial(reconstruct, dn.SteerablePyramid()), REBUILD),
    "wavelet decompose": Case(
        lambda x: partial(dn.WaveletPyramid().decompose, planes(x)), Peer("pyrtools build", wavelet)
    ),
    "wavelet reconstruct": Case(
        partial(reconstruct, dn.WaveletPyramid()),
        Peer("pyrtools reconstruct", lambda x: wavelet(x)().recon_pyr),
    ),
    "transform": Case(lambda x: partial(dn.transform, x), BUILD),
    "moments": Case(lambda x: partial(dn.moments, x), BUILD),
    "inverse": Case(lambda x: partial(dn.inverse, dn.transform(x)), REBUILD),
    "inverse near": Case(anchored, ROUND_TRIP, most_samples=TENSOR_LIMIT),
    "fit": Case(lambda x: partial(dn.fit, [x]), BUILD),
    "enhance": Case(
        lambda x: partial(dn.enhance, x),
        Peer("CLAHE", lambda x: partial(equalize_adapthist, x), per_channel=False),
    ),
    "enhance paper": Case(
        lambda x: partial(dn.enhance, x, method="paper"), ROUND_TRIP, dtypes=("uint8",)
    ),
    "tonemap": Case(
        lambda x: partial(dn.tonemap, radiance(x)),
        Peer("Mantiuk", mantiuk, per_channel=False),
        FLOATS,
    ),
    "distance": Case(lambda x: partial(dn.distance, x, damaged(x)), NLPD),
    "distance_map": Case(lambda x: partial(dn.distance_map, x, damaged(x)), NLPD),
    "encode": Case(
        lambda x: partial(dn.encode, x),
        Peer("AVIF encode", lambda x: partial(avif, img_as_ubyte(x), 75), per_channel=False),
        ("uint8",),
    ),
    "decode": Case(
        lambda x: partial(dn.decode, dn.encode(x)),
        Peer(
            "AVIF decode",
            lambda x: partial(from_pillow, avif(img_as_ubyte(x), 75, speed=9), x.ndim == 2),
            per_channel=False,
        ),
        ("uint8",),
    ),
    "torch transform + backward": Case(
        lambda x: backward(lambda images: dn.transform(images).bands, tensor(x)),
        Peer("plenoptic", plenoptic_forward),
        FLOATS,
        TENSOR_LIMIT,
    ),
    "torch inverse": Case(
        lambda x: partial(dn.inverse, dn.transform(tensor(x).detach())),
        Peer("plenoptic reconstruct", plenoptic_inverse),
        FLOATS,
        TENSOR_LIMIT,
    ),
    "torch distance + backward": Case(
        tensor_distance, Peer("NLPD", partial(nlpd, gradient=True)), FLOATS, TENSOR_LIMIT
    ),
}
