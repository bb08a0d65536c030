"""The trained networks: their file, their identity, and their form in memory."""

import io
import zlib
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from divnorm.codec.neighbourhood import REFINE, STEP, compile_windows
from divnorm.codec.network import Network, Shorts, aligned
from divnorm.codec.simd import LANES

NETWORKS = tuple(f"{kind}{task}" for kind in ("luma", "chroma") for task in range(REFINE + 1))


class CodecModel:
    """Holds `<network>_weights<layer>`, as int16 (units, inputs), and `<network>_biases<layer>`."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.identity = 0
        self._layers = {}
        for name in NETWORKS:
            layers = range(sum(key.startswith(f"{name}_weights") for key in arrays))
            weights = [arrays[f"{name}_weights{layer}"] for layer in layers]
            biases = [arrays[f"{name}_biases{layer}"] for layer in layers]
            for weight, bias in zip(weights, biases, strict=True):
                stored = weight.astype("<i2").tobytes() + bias.astype("<i4").tobytes()
                self.identity = zlib.crc32(stored, self.identity)
            self._layers[name] = (
                np.array([weights[0].shape[1], *(len(_padded(bias)) for bias in biases)], np.int64),
                aligned(np.concatenate([_interleaved(weight) for weight in weights])),
                np.concatenate([_padded(bias) for bias in biases], dtype=np.int32),
            )

    def network(self, plane: int, task: int, shape: tuple[int, ...], setting: Shorts) -> Network:
        """Return the network for a task in a plane, set up for sheets of this shape."""
        layers = self._layers[network_name(plane, task)]
        runs, pool = _offsets(plane, task, shape)
        return Network(runs, pool, *layers, setting, STEP * shape[0] * shape[1])


def network_name(plane: int, task: int) -> str:
    """Return the name of the network that does a task in a plane."""
    return NETWORKS[min(plane, 1) * (REFINE + 1) + task]


@cache
def released_model() -> CodecModel:
    """Return the model of format version 1."""
    with np.load(io.BytesIO(files(__package__).joinpath("model1.npz").read_bytes())) as arrays:
        return CodecModel(arrays)


_compiled_windows = cache(compile_windows)


@lru_cache(1024)
def _offsets(plane: int, task: int, shape: tuple[int, ...]) -> tuple[NDArray[np.int64], Shorts]:
    runs, pool = _compiled_windows(plane, task)
    area = shape[0] * shape[1]
    offsets = runs @ np.array([[area, 0, 0], [shape[1], 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, area]])
    offsets[:, 2] *= runs[:, 0]
    return offsets, pool


def _padded(array: NDArray[Any]) -> NDArray[Any]:
    return np.pad(array, [(0, -len(array) % LANES)] + [(0, 0)] * (array.ndim - 1))


def _interleaved(weights: Shorts) -> Shorts:
    """Order the weights as `simd.dense` reads them."""
    blocks = _padded(weights).reshape(-1, LANES, weights.shape[1] // 2, 2)
    return blocks.transpose(0, 2, 1, 3).ravel()
