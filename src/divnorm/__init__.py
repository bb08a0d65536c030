"""Invertible divisive normalization of images (Lyu & Simoncelli, 2007)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from divnorm.backends.threads import get_threads as get_threads
    from divnorm.backends.threads import set_threads as set_threads
    from divnorm.codec import decode as decode
    from divnorm.codec import encode as encode
    from divnorm.contrast.enhance import enhance as enhance
    from divnorm.contrast.rgb_space import RGBSpace as RGBSpace
    from divnorm.contrast.tonemap import tonemap as tonemap
    from divnorm.errors import DivnormError as DivnormError
    from divnorm.errors import NoInverseError as NoInverseError
    from divnorm.model.coefficients import Coefficients as Coefficients
    from divnorm.model.fit import fit as fit
    from divnorm.model.neighbourhood import Neighbourhood as Neighbourhood
    from divnorm.model.parameters import Model as Model
    from divnorm.model.transform import Moments as Moments
    from divnorm.model.transform import inverse as inverse
    from divnorm.model.transform import moments as moments
    from divnorm.model.transform import transform as transform
    from divnorm.perception.distance import distance as distance
    from divnorm.perception.distance import distance_map as distance_map
    from divnorm.pyramids.base import Subbands as Subbands
    from divnorm.pyramids.steerable import SteerablePyramid as SteerablePyramid
    from divnorm.pyramids.wavelet import WaveletPyramid as WaveletPyramid

# Names load on first use, so that `divnorm --help` pays for neither NumPy nor Numba.
_HOMES = {
    "Coefficients": "model.coefficients",
    "DivnormError": "errors",
    "Model": "model.parameters",
    "Moments": "model.transform",
    "Neighbourhood": "model.neighbourhood",
    "NoInverseError": "errors",
    "RGBSpace": "contrast.rgb_space",
    "SteerablePyramid": "pyramids.steerable",
    "Subbands": "pyramids.base",
    "WaveletPyramid": "pyramids.wavelet",
    "decode": "codec",
    "distance": "perception.distance",
    "distance_map": "perception.distance",
    "encode": "codec",
    "enhance": "contrast.enhance",
    "fit": "model.fit",
    "get_threads": "backends.threads",
    "inverse": "model.transform",
    "moments": "model.transform",
    "set_threads": "backends.threads",
    "tonemap": "contrast.tonemap",
    "transform": "model.transform",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'divnorm' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"divnorm.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
