import numpy as np
import pytest
import torch
from torch import nn

from kinevox.core.preset import EDN_ROWS, PRESETS, with_edn
from kinevox.inference.runtime import Network
from kinevox.inference.weights import VOXEL, Weights
from kinevox.networks.detection import DetectionNetwork
from kinevox.networks.edn import EncoderDecoder
from kinevox.networks.loading import load_onnx
from kinevox.networks.localisation import LocalisationNetwork


@pytest.mark.parametrize("row", EDN_ROWS)
def test_each_row_of_table_4_builds_what_it_says(row):
    inverted, parallel, kernel = EDN_ROWS[row]
    edn = EncoderDecoder(5, with_edn(PRESETS["default"], row).localisation)
    convolutions = [m for m in edn.modules() if isinstance(m, nn.Conv2d)]
    assert {m.kernel_size[0] for m in convolutions if m.groups > 1} == (
        {kernel} if inverted else set()
    )
    assert sum(m.stride == (2, 2) for m in convolutions) == 2
    assert sum(isinstance(m, nn.ConvTranspose2d) for m in edn.modules()) == (4 if parallel else 2)
    assert edn(torch.rand(2, 5, 16, 24)).shape == (2, 24, 16, 24)


def test_the_centre_of_mass_finds_a_joint_between_voxels_on_the_right_axes():
    network = LocalisationNetwork(PRESETS["default"]).eval()
    nn.init.zeros_(network.head.weight)
    joint = torch.tensor([0.21, -0.1, 0.333])
    x, y, z = (-((network.positions - joint[:, None]) * 24).square() / 4).exp()
    planes = torch.stack([x.outer(y), x.outer(z), y.outer(z)])[None, :, None].expand(
        1, 3, 23, 24, 24
    )
    assert (network(planes)[0] - joint).abs().max() < 0.006


@pytest.mark.parametrize(
    ("name", "kind"), [("detection", DetectionNetwork), ("localisation", LocalisationNetwork)]
)
def test_the_shipped_export_gives_what_its_pytorch_definition_gives(networks, name, kind):
    network = kind(networks.preset).eval()
    path = Weights.open().model(VOXEL).path(name)
    load_onnx(network, path)
    inputs = torch.rand(3, *network.input_shape, generator=torch.Generator().manual_seed(0)) ** 20
    for exported, defined in zip(Network(path)(inputs.numpy()), network(inputs), strict=True):
        np.testing.assert_allclose(exported, defined.detach(), atol=1e-3)
