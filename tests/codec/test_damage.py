"""A damaged file gets an error: no crash, no huge allocation, no wrong picture."""

import tracemalloc
import zlib
from dataclasses import replace

import numpy as np
import pytest
from dnt_fuzz import fuzz, sealed, sound_files

import divnorm as dn
from divnorm.codec import container, read_metadata


@pytest.fixture(scope="module")
def data():
    return sound_files()[0]


def repacked(data, **changes):
    """Change parts of a file, and make its outer checksum fit."""
    contents = container.unpack(data)
    if "shape" in changes:
        layout = replace(contents.header.layout, shape=changes.pop("shape"))
        changes["header"] = replace(contents.header, layout=layout)
    return container.pack(replace(contents, **changes))


def test_every_truncation_and_every_flipped_bit_is_refused(data):
    cut = [data[:length] for length in range(len(data))]
    number = int.from_bytes(data)
    flipped = [(number ^ 1 << bit).to_bytes(len(data)) for bit in range(8 * len(data))]
    for damaged in [*cut, *flipped, data + b"\0"]:
        with pytest.raises(dn.DivnormError, match=r"truncated or altered|not \.dnt|empty"):
            dn.decode(damaged)


def test_random_damage_is_refused_or_harmless():
    outcomes, _ = fuzz(2000, seed=1)
    assert outcomes["valid checksum, refused"] > 1400


def test_files_from_the_future_say_so(data):
    with pytest.raises(dn.DivnormError, match=r"version 2 .* upgrade"):
        dn.decode(sealed(data[:4] + b"\2" + data[5:-4]))
    with pytest.raises(dn.DivnormError, match="needs model 01020304"):
        dn.decode(sealed(data[:5] + b"\1\2\3\4" + data[9:-4]))


@pytest.mark.parametrize(
    ("shape", "message"), [((65535, 65535), "past the limit"), ((15000, 15000), "number of")]
)
def test_a_huge_size_is_refused_before_allocating(data, shape, message):
    damaged = repacked(data, shape=shape)
    tracemalloc.start()
    with pytest.raises(dn.DivnormError, match=message):
        dn.decode(damaged)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1e7


def test_the_caller_can_lower_the_limit(data):
    with pytest.raises(dn.DivnormError, match="limit of 100 pixels"):
        dn.decode(data, max_pixels=100)


def test_compressed_sections_cannot_grow_past_their_limits(data):
    bomb = zlib.compress(bytes(2 * container.METADATA_LIMIT), 1)
    with pytest.raises(dn.DivnormError, match="wrong length"):
        read_metadata(repacked(data, metadata=bomb))
    contents = replace(container.unpack(dn.encode(np.zeros((1, 1, 2), np.uint8))), alpha=bomb)
    forged = replace(contents, digest=container.content_digest(contents, [0]))
    with pytest.raises(dn.DivnormError, match="wrong length"):
        dn.decode(container.pack(forged))


def test_a_path_in_place_of_bytes_gets_a_hint():
    with pytest.raises(dn.DivnormError, match="read_bytes"):
        dn.decode("picture.dnt")
