import io
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hard_images import AWKWARD, noise

import divnorm as dn

STORED = Path(__file__).parents[1] / "data"


def test_a_model_survives_a_file_under_any_name(tmp_path):
    model = dn.Model(
        a=0.02,
        b=0.5,
        c=0.1,
        pyramid=dn.WaveletPyramid(filter="cdf97", levels=3, edges="periodic"),
        neighbourhood=dn.Neighbourhood.squares(own=3, adjacent=0, parent=0),
    )
    model.save(tmp_path / "mine.model")
    for loaded in dn.Model.load(tmp_path / "mine.model"), pickle.loads(pickle.dumps(model)):
        assert (loaded.pyramid, loaded.neighbourhood) == (model.pyramid, model.neighbourhood)
        np.testing.assert_equal(loaded.values(), model.values())


@pytest.mark.parametrize("name", ["1x1", "colour and alpha", "big-endian", "one channel", "bool"])
def test_coefficients_survive_a_file(name):
    image, stream = AWKWARD[name], io.BytesIO()
    replace(dn.transform(image), metadata={"icc": b"\0profile\0"}).save(stream)
    stream.seek(0)
    loaded = dn.Coefficients.load(stream)
    assert loaded.metadata == {"icc": b"\0profile\0"}
    np.testing.assert_array_equal(dn.inverse(loaded), image, strict=True)


def test_files_of_format_version_1_still_open():
    image = (np.arange(17 * 19 * 2).reshape(17, 19, 2) ** 2 % 251).astype(np.uint8)
    coefficients = dn.Coefficients.load(STORED / "coefficients-v1.npz")
    np.testing.assert_array_equal(dn.inverse(coefficients), image)
    again = dn.transform(image, model=dn.Model.load(STORED / "model-v1.npz"))
    np.testing.assert_allclose(again.bands[0], coefficients.bands[0], atol=1e-4)


def stored(**changes):
    with np.load(STORED / "model-v1.npz") as arrays:
        stream = io.BytesIO()
        np.savez(stream, **{**arrays, **changes})
    return stream.getvalue()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not a whole"),
        (stored()[:900], "not a whole"),
        (pickle.dumps([1]), "not a whole"),
        (stored(a=np.array([print], object)), "not a whole"),
        (stored(pyramid='{"type": "os"}'), "not a whole"),
        (stored(version=2), "newer divnorm"),
        (stored(b=-1.0), "positive"),
        ((STORED / "coefficients-v1.npz").read_bytes(), "not a model file"),
    ],
    ids=range(8),
)
def test_bad_files_are_explained(data, message):
    with pytest.raises(dn.DivnormError, match=message):
        dn.Model.load(io.BytesIO(data))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"c": -0.1}, "negative"),
        ({"a": np.nan}, "finite"),
        ({"b": 0}, "positive"),
        ({"c": np.ones(50)}, "shape"),
        ({"c": noise((8, 51), float)}, "reciprocal"),
        ({"neighbourhood": dn.Neighbourhood([(0, 0, 0, 1)])}, "mirror images"),
        ({"pyramid": dn.SteerablePyramid(orientations=1)}, "itself"),
    ],
)
def test_bad_models_are_explained(changes, message):
    with pytest.raises(dn.DivnormError, match=message):
        dn.Model(**{"a": 0, "b": 1, "c": 0.02, **changes})


@pytest.mark.parametrize(
    "offsets", [[], [(2, 0, 0, 0)], [(0, 0, 1)], [(0, 0, 0, 8)], [(1, 0, 0, 0)] * 2]
)
def test_bad_neighbourhoods_are_refused(offsets):
    with pytest.raises(dn.DivnormError):
        dn.Neighbourhood(offsets)
