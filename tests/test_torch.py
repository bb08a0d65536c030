import numpy as np
import pytest
from hard_images import camera

import divnorm as dn

torch = pytest.importorskip("torch")

from divnorm.torch import DistanceLoss, DivisiveNormalization  # noqa: E402

IMAGE = torch.tensor(camera(96, 64)[48:] / 255, dtype=torch.float32)[None, None]


def scrambled(scale):
    layer = DivisiveNormalization()
    with torch.no_grad():
        for parameter in layer.parameters():
            parameter += scale * torch.randn_like(parameter)
    return layer


def test_the_layer_starts_as_its_model():
    expected = dn.transform(IMAGE).bands[0].flatten()
    output = DivisiveNormalization()(IMAGE)
    torch.testing.assert_close(output[0, 0, : len(expected)], expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("scale", [0.1, 1, 3])
def test_any_parameters_leave_the_layer_invertible(scale):
    layer = scrambled(scale).double()
    for image in IMAGE.double(), IMAGE[..., :19, :33].double():
        result = layer.inverse(layer(image), image.shape[-2:])
        torch.testing.assert_close(result, image, atol=1e-8, rtol=0)


def test_state_dict_and_model_files_carry_the_parameters(tmp_path):
    layer, other = scrambled(0.5), DivisiveNormalization()
    other.load_state_dict(layer.state_dict())
    torch.testing.assert_close(other(IMAGE), layer(IMAGE))
    layer.model.save(tmp_path / "learned.npz")
    from_file = dn.transform(IMAGE[0, 0].numpy(), model=dn.Model.load(tmp_path / "learned.npz"))
    expected = layer.coefficients(IMAGE).bands[0][:, 0, 0].detach()
    np.testing.assert_allclose(from_file.bands[0], expected, atol=1e-4)


@pytest.mark.parametrize("portable", [False, True])
def test_autocast_changes_nothing(portable, monkeypatch):
    monkeypatch.setattr("divnorm.backends.torch.gradients.uses_numpy", lambda _: not portable)
    layer, loss = DivisiveNormalization(), DistanceLoss()
    expected = layer(IMAGE), loss(IMAGE, IMAGE**2)
    with torch.autocast("cpu", torch.bfloat16):
        result = layer(IMAGE), loss(IMAGE, IMAGE**2)
        result[0].square().mean().backward()
    torch.testing.assert_close(result, expected, atol=0, rtol=0)
    assert all(parameter.grad.isfinite().all() for parameter in layer.parameters())


def test_the_layer_moves():
    assert DivisiveNormalization().to("meta")(IMAGE.to("meta")).device.type == "meta"
    assert DivisiveNormalization().half()(IMAGE.half()).isfinite().all()


def test_loss_reductions():
    a, b = torch.rand(2, 4, 3, 16, 16)
    each = DistanceLoss(reduction="none")(a, b)
    assert each[2].item() == pytest.approx(dn.distance(a[2].numpy(), b[2].numpy(), channel_axis=0))
    torch.testing.assert_close(DistanceLoss()(a, b), each.mean())
    signed = DistanceLoss(reduction="sum", data_range=(-1, 1))(2 * a - 1, 2 * b - 1)
    torch.testing.assert_close(signed, each.sum())


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_plenoptic_synthesizes_a_metamer_of_the_layer():
    plenoptic = pytest.importorskip("plenoptic")
    metamer = plenoptic.Metamer(IMAGE, DivisiveNormalization().requires_grad_(False).eval())
    metamer.synthesize(max_iter=40)
    assert metamer.losses[-1] < 0.5 * metamer.losses[0]


def test_data_loader_workers_can_transform():
    expected = dn.transform(IMAGE).bands[0]
    loader = torch.utils.data.DataLoader(
        [IMAGE] * 2,
        num_workers=1,
        collate_fn=lambda batch: dn.transform(batch[0]).bands[0],
        multiprocessing_context="fork",
    )
    for result in loader:
        torch.testing.assert_close(result, expected)
