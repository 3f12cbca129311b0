"""ONNX Runtime's networks, with its CPU provider in the CUDA provider's place."""

import numpy as np
import onnx
import pytest

from kinevox import KinevoxError
from kinevox.detectors.blazepose_trunk import trunk_weights
from kinevox.inference import cuda_runtime
from kinevox.inference.cuda_runtime import open_network
from kinevox.inference.weights import LIMB_DEPTH, Weights


@pytest.fixture
def on_cpu(monkeypatch):
    monkeypatch.setattr(cuda_runtime, "PROVIDER", "CPUExecutionProvider")


def saved(folder, batch):
    text = f"""<ir_version: 8, opset_import: ["" : 17]>
    both (float[{batch},2] x) => (float[{batch},2] twice, float[{batch},2] less) {{
        twice = Add(x, x)
        less = Neg(x)
    }}"""
    onnx.save(onnx.parser.parse_model(text), folder / "both.onnx")
    return folder / "both.onnx"


def test_the_limb_model_gives_what_it_gives_in_openvino(on_cpu):
    model = Weights.open().model(LIMB_DEPTH)
    crops = np.random.default_rng(0).random((2, 3, *model.preset.crop[::-1]), np.float32)
    ours, plain = (
        open_network(model.path(LIMB_DEPTH.name), constants=trunk_weights, device=device)(crops)
        for device in ("cuda", "cpu")
    )
    for output, expected in zip(ours, plain, strict=True):
        np.testing.assert_allclose(output, expected, atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize("batch", [1, "B"])
def test_outputs_come_as_named_for_any_number_of_samples(on_cpu, tmp_path, batch):
    network = open_network(saved(tmp_path, batch), ["less", "twice"], (2,), device="cuda")
    samples = np.arange(140, dtype=np.uint8).reshape(-1, 2)
    np.testing.assert_array_equal(network(samples), [-1.0 * samples, 2.0 * samples])
    np.testing.assert_array_equal(network.run(samples[1]), [[-2, -3], [4, 6]])
    assert network.each([]) == []


@pytest.mark.parametrize("wanted", [{"outputs": ["more"]}, {"shape": (3,)}, {"shape": (2, 2)}])
def test_another_network_is_refused(on_cpu, tmp_path, wanted):
    with pytest.raises(KinevoxError, match=r"both\.onnx is another network"):
        open_network(saved(tmp_path, 1), **wanted, device="cuda")


@pytest.mark.parametrize("content", [None, b"", b"<html>Not found</html>"])
def test_a_damaged_file_is_named(on_cpu, tmp_path, content):
    if content is not None:
        (tmp_path / "a.onnx").write_bytes(content)
    with pytest.raises(KinevoxError, match=r"a\.onnx is not a readable"):
        open_network(tmp_path / "a.onnx", device="cuda")


def test_it_never_goes_on_with_the_cpu_instead(tmp_path, monkeypatch):
    runtime, path = cuda_runtime.onnxruntime(), saved(tmp_path, 1)
    monkeypatch.setattr(runtime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with pytest.raises(KinevoxError, match=r"this build has no CUDA.*onnxruntime-gpu"):
        open_network(path, device="cuda")

    # What a build with CUDA does when it cannot load the libraries.
    session = runtime.InferenceSession(path, providers=["CPUExecutionProvider"])
    monkeypatch.setattr(runtime, "get_available_providers", lambda: [cuda_runtime.PROVIDER])
    monkeypatch.setattr(runtime, "InferenceSession", lambda *_, **__: session)
    with pytest.raises(KinevoxError, match="found no GPU"):
        open_network(path, device="cuda")
