import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hard_images import camera

import divnorm as dn

torch = pytest.importorskip("torch")

IMAGES = np.stack([camera(33, 41), camera(66, 41)[33:]])[:, None] / 255


@pytest.fixture(params=["cpu", "portable", "cuda"])
def device(request, monkeypatch):
    """'portable' runs the GPU's code on the CPU."""
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    if request.param == "portable":
        monkeypatch.setattr("divnorm.backends.torch.gradients.uses_numpy", lambda _: False)
    return "cuda" if request.param == "cuda" else "cpu"


def small(device):
    return torch.tensor(IMAGES[..., 16:, 23:], device=device, requires_grad=True)


def parameters(device):
    values = dn.Model.default().values()
    return [torch.tensor(value, device=device, requires_grad=True) for value in values]


def relative_error(tensor, array):
    return np.linalg.norm(tensor.numpy(force=True) - array) / np.linalg.norm(array)


@pytest.mark.parametrize(("dtype", "limit"), [(np.float32, 1e-5), (np.float64, 1e-11)])
def test_tensors_agree_with_arrays(device, dtype, limit):
    image = camera(128, 160)[60:].astype(dtype) / 255
    tensor = torch.tensor(image, device=device)
    ours, expected = dn.transform(tensor), dn.transform(image)
    for level, reference in zip(ours.bands, expected.bands, strict=True):
        assert (level.dtype, level.device) == (tensor.dtype, tensor.device)
        assert relative_error(level, reference) < limit
    assert relative_error(dn.inverse(ours), image) < 10 * limit
    distance = dn.distance(tensor, tensor**2).item()
    assert distance == pytest.approx(dn.distance(image, image**2), rel=1e-5)


def test_images_in_a_batch_do_not_affect_each_other(device):
    batch = dn.transform(torch.tensor(IMAGES, device=device)).map(lambda r: 0.9 * r)
    alone = dn.transform(IMAGES[1, 0]).map(lambda r: 0.9 * r)
    assert batch.bands[0][3].shape == IMAGES.shape
    assert relative_error(dn.inverse(batch)[1, 0], dn.inverse(alone)) < 1e-10


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int16, torch.float16, torch.bfloat16])
def test_narrow_types_come_back(device, dtype):
    image = torch.tensor(camera(32, 32), device=device)
    image = (image / 255 if dtype.is_floating_point else image).to(dtype)
    torch.testing.assert_close(dn.inverse(dn.transform(image)), image)


@pytest.mark.parametrize("pyramid", [dn.WaveletPyramid(), dn.SteerablePyramid(edges="periodic")])
def test_other_pyramids(device, pyramid):
    model = dn.Model(a=0, b=1, c=1 / 51, pyramid=pyramid)

    def edited(image):
        return dn.inverse(dn.transform(image, model=model).map(lambda r: r / 2))

    image = small(device)
    assert relative_error(edited(image)[0, 0], edited(image.numpy(force=True)[0, 0])) < 1e-10
    assert torch.autograd.gradcheck(edited, image, fast_mode=True)


def test_gradients_of_the_transform(device):
    def bands(image, *weights):
        model = replace(dn.Model.default(), **dict(zip("abc", weights, strict=False)))
        return tuple(dn.transform(image, model=model).bands)

    inputs = small(device), *parameters(device)
    assert torch.autograd.gradcheck(bands, inputs, eps=1e-7, fast_mode=True)
    assert torch.autograd.gradgradcheck(bands, small(device), eps=1e-8, fast_mode=True)


@pytest.mark.parametrize("anchored", [False, True])
def test_gradients_of_the_inverse(device, anchored):
    def edited(image, a, b, c):
        coefficients = dn.transform(image, model=replace(dn.Model.default(), a=a, b=b, c=c))
        return dn.inverse(coefficients.map(lambda r: 0.9 * r), near=image if anchored else None)

    assert torch.autograd.gradcheck(edited, (small(device), *parameters(device)), fast_mode=True)


def test_gradients_of_the_distance(device):
    a, b = (torch.rand(2, 3, 17, 18, dtype=torch.float64, device=device) for _ in range(2))
    for function in dn.distance, dn.distance_map:
        assert torch.autograd.gradcheck(
            lambda a, b, function=function: function(a, b, channel_axis=1),
            (a.requires_grad_(), b.requires_grad_()),
            fast_mode=True,
        )


@pytest.mark.parametrize("level", [0.0, 0.5])
def test_gradients_are_finite_on_flat_and_equal_images(device, level):
    flat = torch.full((24, 24), level, device=device, requires_grad=True)
    coefficients = dn.transform(flat)
    results = dn.inverse(coefficients), dn.inverse(coefficients, near=flat), coefficients.bands[0]
    (sum(result.sum() for result in results) + dn.distance(flat, flat.detach())).backward()
    assert flat.grad.isfinite().all()


def test_the_inverse_saves_nothing_per_iteration(device):
    def saved_tensors(gain):
        coefficients, saved = dn.transform(small(device)).map(lambda r: gain * r), []
        with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
            dn.inverse(coefficients)
        return len(saved)

    assert saved_tensors(0.01) == saved_tensors(1.0)


def test_no_inverse_is_reported(device):
    with pytest.raises(dn.NoInverseError):
        dn.inverse(dn.transform(torch.tensor(IMAGES, device=device)).map(lambda r: 2 * r))


def test_an_absurd_edit_has_an_anchored_inverse(device):
    image = torch.tensor(IMAGES, device=device).float()
    assert dn.inverse(dn.transform(image).map(lambda r: 1e12 * r), near=image).isfinite().all()


def test_nothing_leaves_the_device_or_reads_its_values():
    image = torch.empty(2, 3, 40, 50, device="meta", requires_grad=True)
    a, b, c = parameters("meta")
    coefficients = dn.transform(image, model=replace(dn.Model.default(), a=a, b=b, c=c))
    (coefficients.bands[0].sum() + dn.distance(image, image / 2, channel_axis=1).sum()).backward()
    assert {tensor.grad.device.type for tensor in (image, a, b, c)} == {"meta"}


def test_tables_made_in_inference_mode_still_allow_gradients():
    image = torch.rand(19, 23)
    with torch.inference_mode():
        dn.transform(image)
    dn.transform(image.requires_grad_()).bands[0].square().sum().backward()
    assert image.grad.any()


def test_a_loss_kept_after_backward_holds_no_bands():
    def loss_after_backward():
        image = torch.rand(128, 128, requires_grad=True)
        loss = dn.inverse(dn.transform(image).map(lambda r: r / 2), near=image).sum()
        loss.backward()
        return loss

    loss_after_backward()
    tracemalloc.start()
    losses = [loss_after_backward() for _ in range(2)]
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    finest_level = 8 * 128 * 128 * 4
    assert held < len(losses) * finest_level
