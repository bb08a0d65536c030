import io

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image

import divnorm as dn
from divnorm.experiments import drawing, plots
from divnorm.samples import photograph

IMAGE = photograph()[100:164, 200:296]


@pytest.fixture
def ax():
    return Figure(figsize=(3, 2)).subplots()


@pytest.mark.parametrize("image", [IMAGE[..., 0], np.full((33, 33), 0.5, np.float32)])
def test_every_plot_draws_on_the_axes_given_and_returns_them(image):
    c, m = dn.transform(image), dn.moments(image)
    figure = Figure(figsize=(6, 4))
    axes = iter(figure.subplots(2, 3).flat)
    for name, *arguments in [
        ("plot_band", c.bands[0][0]),
        ("plot_bands", c),
        ("plot_sigma", m),
        ("plot_histogram", c.bands[0]),
        ("plot_conditional", m.x[0][:, 1:], m.x[0][:, :-1]),
        ("plot_weights", c.model),
    ]:
        ax = next(axes)
        assert getattr(plots, name)(*arguments, ax=ax) is ax
        assert ax.has_data()
    assert drawing.encode(figure).startswith(b"\x89PNG")


def test_without_axes_it_draws_on_the_current_ones():
    pyplot.switch_backend("agg")
    assert plots.plot_histogram([1, 2, 2, 3]) is pyplot.gca()
    pyplot.close("all")


def test_the_mosaic_holds_each_band_of_the_chosen_channel(ax):
    c = dn.transform(IMAGE)
    tiles = plots.plot_bands(c, channel=2, ax=ax).images
    assert len(tiles) == 8 * len(c.bands)
    np.testing.assert_array_equal(tiles[8 + 3].get_array(), c.bands[1][3][2])


def test_the_histogram_of_a_gaussian_lies_on_its_parabola(ax):
    values = np.random.default_rng(0).normal(5, 2, 200_000)
    (x, found), (_, gaussian) = (
        line.get_data() for line in plots.plot_histogram(values, ax=ax).lines
    )
    assert found[abs(x - 5) < 4] == pytest.approx(gaussian[abs(x - 5) < 4], rel=0.1)


def test_weights_are_drawn_where_the_neighbours_are(ax):
    neighbourhood = dn.Neighbourhood([(0, 0, 0, -1), (0, 0, 0, 1), (1, 0, 0, 0)])
    model = dn.Model(a=0, b=1, c=[0.2, 0.2, 0.5], neighbourhood=neighbourhood)
    grid = plots.plot_weights(model, ax=ax).images[0].get_array().filled(0)
    assert grid.tolist() == [[0] * 7, [0.2, 0, 0.2, 0, 0, 0.5, 0], [0] * 7]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["band", "parent"]


def test_tensors_that_need_gradients_are_plotted(ax):
    torch = pytest.importorskip("torch")
    band = torch.eye(4, requires_grad=True)
    np.testing.assert_array_equal(plots.plot_band(band, ax=ax).images[0].get_array(), np.eye(4))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ax: plots.plot_band(np.zeros((3, 8, 8)), ax=ax), "a band is 2-D"),
        (lambda ax: plots.plot_bands(dn.transform(IMAGE[:2]), ax=ax), "smaller than 8×8"),
        (lambda ax: plots.plot_bands(dn.transform(IMAGE), channel=3, ax=ax), "from 0 to 2"),
        (lambda ax: plots.plot_sigma(dn.moments(IMAGE), level=9, ax=ax), "level must be"),
        (lambda ax: plots.plot_histogram([0, np.nan], ax=ax), "NaN"),
        (lambda ax: plots.plot_conditional(np.ones(3), np.ones(4), ax=ax), "differ in shape"),
        (lambda ax: plots.plot_weights(dn.Model.default(), weights="b", ax=ax), '"a" or "c"'),
    ],
)
def test_mistakes_are_named(ax, call, message):
    with pytest.raises(dn.DivnormError, match=message):
        call(ax)


def test_a_gallery_keeps_every_pixel():
    pixels = np.random.default_rng(0).integers(0, 256, (300, 451)).astype(float)
    with drawing.house_style():
        data = drawing.encode(drawing.gallery([[("$x^{$", pixels)]]))
    shown = np.asarray(Image.open(io.BytesIO(data)).convert("L"), float)
    assert abs(shown[36:336, 5:456] - pixels).max() <= 1
