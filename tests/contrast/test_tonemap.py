"""`tonemap` on scenes that the tests build."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import divnorm as dn

WINDOW, WALL = np.s_[100:200, 130:270], np.s_[:60]


def room(ratio=2000, texture=0.2):
    pattern = gaussian_filter(np.random.default_rng(0).normal(size=(300, 400)), 2)
    scene = np.exp(texture * pattern / pattern.std())
    scene[90:210, 121:283] *= ratio
    return scene


@pytest.mark.parametrize("ratio", [30, 2000, 1e6])
def test_window_and_wall_are_both_readable(ratio):
    shown = dn.tonemap(room(ratio))
    assert 0.15 < shown[WALL].mean() < shown[WINDOW].mean() - 0.1 < 0.82
    assert min(shown[WALL].std(), shown[WINDOW].std()) > 0.015


@pytest.mark.parametrize("gamma", [1, 0.6, 0.3, 0])
@pytest.mark.parametrize("ratio", [30, 2000, 1e6])
def test_a_window_gets_no_halo(ratio, gamma):
    row = dn.tonemap(room(ratio, texture=0), gamma=gamma)[150]
    assert row[200] > row[20]
    assert max(np.ptp(row[:119]), np.ptp(row[123:281])) < 0.03


def test_the_unit_of_radiance_does_not_matter():
    for scale in 1e-60, 1e-3, 1e60:
        np.testing.assert_allclose(dn.tonemap(room() * scale), dn.tonemap(room()), atol=2e-3)


def test_zero_and_negative_radiance_are_black():
    scene = room()
    scene[220:], scene[250:] = 0, -1e-3
    shown = dn.tonemap(scene)
    assert not shown[220:].any()
    assert abs(shown[WALL].mean() - dn.tonemap(room())[WALL].mean()) < 0.15
    assert not dn.tonemap(np.zeros((8, 8, 3))).any()


@pytest.mark.parametrize("columns", [20, 200, 380])
def test_shadows_show_however_much_of_the_frame_is_bright(columns):
    scene = room(ratio=1)
    scene[:, columns:] *= 1e5
    shown = dn.tonemap(scene)
    assert 0.1 < shown[:, :columns].mean() < shown[:, columns:].mean() < 0.92
    assert shown[:, : columns - 8].std() > 0.01


def test_noise_around_zero_stays_dark():
    scene = room()
    scene[220:] = np.random.default_rng(0).normal(0, 1e-4, (80, 400))
    assert dn.tonemap(scene)[230:].mean() < 0.03


def test_a_few_lights_in_the_dark():
    scene = np.zeros((500, 500))
    scene[101, 101], scene[301, 203] = 1, 1e4
    shown = dn.tonemap(scene)
    assert 0.05 < shown[101, 101] < shown[301, 203] <= 1
    assert np.count_nonzero(shown) == 2


def test_colours_keep_their_order_and_alpha_stays():
    alpha = np.linspace(0, 1, 400, dtype=np.float32)
    scene = (room()[..., None] * [1, 0.5, 0.1, 0]).astype(np.float32)
    scene[..., 3] = alpha
    shown = dn.tonemap(scene)
    assert (np.diff(shown[..., :3]) < 0).all()
    assert (shown[..., 3] == alpha).all()
    first = dn.tonemap(np.moveaxis(scene, 2, 0), channel_axis=0)
    assert np.array_equal(first, np.moveaxis(shown, 2, 0))


@pytest.mark.parametrize("dtype", ["f2", ">f4", "f8", "u2"])
@pytest.mark.parametrize("shape", [(1, 1), (2, 2, 3), (1, 64, 2), (33, 65, 1)])
def test_any_shape_and_type(shape, dtype):
    shown = dn.tonemap(np.random.default_rng(0).uniform(1, 6e4, shape).astype(dtype))
    assert (shown.shape, shown.dtype) == (shape, np.float32)
    assert 0 < shown.min() <= shown.max() <= 1


def test_errors():
    with pytest.raises(dn.DivnormError, match="infinite"):
        dn.tonemap(np.array([[1, np.inf]]))
    with pytest.raises(dn.DivnormError, match="gamma"):
        dn.tonemap(room(), gamma=2)
