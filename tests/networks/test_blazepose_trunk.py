import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

from kinevox.detectors.blazepose import ASSETS
from kinevox.inference.downloads import fetch
from kinevox.inference.runtime import openvino
from kinevox.inference.weights import SHIPPED
from kinevox.networks.blazepose_trunk import BlazePoseTrunk

WITHOUT_OPENVINO = """
import sys
sys.modules.update(openvino=None, pooch=None)
from kinevox.networks.blazepose_trunk import BlazePoseTrunk
print(float(sum(p.double().sum() for p in BlazePoseTrunk().parameters())))
"""


def test_it_gives_the_published_networks_own_features():
    core = openvino().Core()
    model = core.read_model(fetch(ASSETS)[1])
    pooling = next(op for op in model.get_ordered_ops() if op.get_type_name() == "MaxPool")
    encoder = openvino().Model([pooling.input_value(0)], model.get_parameters())
    image = np.random.default_rng(0).random((1, 256, 256, 3), np.float32)
    published = core.compile_model(encoder, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(image)[0]
    features = BlazePoseTrunk()(torch.from_numpy(image).movedim(-1, 1))
    np.testing.assert_allclose(features[-1], published, atol=1e-3)


@pytest.mark.parametrize("name", ["limb-depth", "backbone", "depth-estimator"])
def test_no_shipped_file_holds_its_weights(name):
    graph = onnx.load(SHIPPED / f"{name}.onnx").graph
    assert not [tensor.name for tensor in graph.initializer if ".trunk." in tensor.name]
    assert len(graph.input) == 1 + len(list(BlazePoseTrunk().parameters()))


def test_a_saved_copy_needs_neither_openvino_nor_a_download(tmp_path, monkeypatch):
    subprocess.run(
        [sys.executable, Path(__file__).parents[2] / "tools/save_trunk.py", tmp_path], check=True
    )
    monkeypatch.setenv("KINEVOX_MODELS", str(tmp_path))
    total = subprocess.check_output([sys.executable, "-c", WITHOUT_OPENVINO])
    assert float(total) == pytest.approx(
        sum(p.double().sum() for p in BlazePoseTrunk().parameters())
    )
