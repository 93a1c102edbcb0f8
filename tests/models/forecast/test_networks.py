import numpy as np
import pytest
import torch
from torch.nn import functional

from fulmen_models.gridded.convlstm import ConvLSTM
from fulmen_models.gridded.wrf import WRF_CHANNELS
from fulmen_models.outlook.hstn import GaussianDiffusion
from fulmen_models.outlook.lightnet import LightNet
from fulmen_models.outlook.lightnet_plus import DeformableConv, LightNetPlus, NonLocalFusion
from fulmen_models.outlook.training import pooling_loss
from fulmen_models.registry import MODELS


@pytest.fixture(autouse=True)
def _seeded_and_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def test_the_cell_follows_shis_equations_on_worked_values():
    cell = ConvLSTM(1, 1, kernel=1)
    cell.gates.weight[:, :, 0, 0] = torch.tensor([[1, 2], [0.5, 0], [0, -1], [1, 1]])
    cell.gates.bias[:] = torch.tensor([0, 0.1, 0.2, 0.3])
    cell.peepholes[:, 0, 0, 0] = torch.tensor([1, 2, 3])
    x, h, c = torch.tensor([1, -0.25, 0.5]).reshape(3, 1, 1, 1, 1)
    g, i, f = np.tanh(0.5), 1 / (1 + np.exp(-1.1)), 1 / (1 + np.exp(-1.45))
    new_c = f * 0.5 + i * g
    new_h = np.tanh(new_c) / (1 + np.exp(-(1.05 + 3 * new_c)))
    assert [part.item() for part in cell(x, (h, c))] == pytest.approx([new_h, new_c])


def test_lightnet_at_width_64_has_the_published_layers():
    layers = [
        (layer.kernel_size[0], layer.out_channels, layer.stride[0])
        for layer in LightNet(64).modules()
        if hasattr(layer, "kernel_size")
    ]
    encoders = [(7, 64, 2), (5, 4 * 128, 1), (7, 4, 2), (5, 4 * 8, 1)]
    decoder = [(7, 4, 2), (5, 4 * 64, 1), (7, 64, 2), (1, 1, 1)]
    assert layers == [*encoders, (1, 64, 1), (1, 64, 1), *decoder]


def test_diffusion_spreads_a_reading_and_fades_far_from_any_station():
    sparse = torch.zeros(1, 1, 4, 1, 40)
    sparse[0, 0, :2, 0, 5] = torch.tensor([1, 3])
    sparse[0, 0, :2, 0, 9] = torch.tensor([1, 1])
    dense = GaussianDiffusion()(sparse)[0, 0, 1, 0]
    assert dense[7].item() == pytest.approx(2, rel=0.1)
    assert dense[5] > dense[7] > dense[9] > dense[17] > dense[30] == 0


def test_the_pooling_loss_forgives_a_near_miss():
    struck, near, far = torch.zeros(3, 1, 1, 16, 16)
    struck[..., 0, 0] = near[..., 1, 1] = far[..., 12, 12] = 1
    near_loss, far_loss = (
        pooling_loss(10 * said - 5, struck, MODELS["hstn"].pools) for said in (near, far)
    )
    assert near_loss < 0.5 * far_loss
    assert pooling_loss(10 * near - 5, struck, [1]) == pytest.approx(
        pooling_loss(10 * far - 5, struck, [1])
    )


def test_a_deformable_convolution_starts_as_a_plain_one_and_follows_its_offsets():
    layer, x = DeformableConv(2), torch.randn(1, 2, 6, 8)
    plain = functional.conv2d(x, layer.taps.weight.reshape(2, 2, 3, 3), layer.taps.bias, padding=1)
    torch.testing.assert_close(layer(x), plain)
    layer.offsets.bias[::2] += 1
    torch.testing.assert_close(layer(x)[..., :-1], plain[..., 1:])


def test_non_local_fusion_reaches_across_the_grid():
    fusion, x = NonLocalFusion(3, 4), torch.randn(1, 3, 1, 50)
    changed = x.clone()
    changed[..., 0] += 20
    assert (fusion(x) - fusion(changed))[..., -1].abs().max() > 1e-3


def test_lightnet_plus_lets_the_first_hour_see_a_later_one():
    network, wrf = LightNetPlus(8).train(), torch.zeros(1, 6, len(WRF_CHANNELS), 8, 8)
    lightning, stormy = torch.zeros(1, 3, 2, 8, 8), wrf.clone()
    stormy[:, 1] = 5
    assert (network(wrf, lightning) - network(stormy, lightning))[:, 0].abs().max() > 1e-6
