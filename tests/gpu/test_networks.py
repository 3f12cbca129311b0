"""The voxel stage with the GPU's networks, and what a CUDA graph asks of every network."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from studio import error_mm, film, ring, walk, write_recording
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import kinevox
from kinevox import KinevoxError, Pipeline
from kinevox.core.image_presets import BACKBONE_PRESETS, Extractor
from kinevox.core.skeleton import JOINTS
from kinevox.detectors.backbone import View
from kinevox.gpu import modules
from kinevox.gpu.backbone import GpuBackboneRunner
from kinevox.gpu.networks import GpuNetworks
from kinevox.inference.weights import BACKBONE, VOXEL, Model, Weights
from kinevox.voxel.stage import VoxelStage

META = torch.device("meta")
BENCHMARK = Path(__file__).resolve().parents[2] / "benchmarks" / "gpu.py"
WITHOUT_EXTRAS = """
import os, runpy, sys
sys.path.insert(0, os.path.dirname(sys.argv[1]))  # as Python does for a script
sys.modules.update(dict.fromkeys(["av", "openvino", "orjson", "pooch"]))
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


class Recordable(TorchDispatchMode):
    """A graph cannot record a copy from the host. Asking a meta tensor's value fails by itself."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        outputs = function(*args, **(kwargs or {}))
        for part in tree_leaves([args, kwargs, outputs]):
            assert not torch.is_tensor(part) or part.is_meta or not part.dim(), function
        return outputs


def test_half_precision_and_padded_batches_move_no_joint(on_cpu, networks, monkeypatch):
    monkeypatch.setattr("kinevox.gpu.networks._MAX_VOLUMES", 3)
    rig, on_gpu = ring(3), GpuNetworks(Weights.open(device="cuda"))
    people = [walk(1, start) for start in [(-1, 1), (1, 1), (1, -1), (-1, -1)]]
    [frame] = film(rig, people)
    ours, plain = (
        np.array([p.joints for p in VoxelStage(rig, each, refined=False).find(frame.sightings)])
        for each in (on_gpu, networks)
    )
    assert len(ours) == len(people)
    assert np.abs(ours - plain).max() < 0.003


def test_a_run_takes_the_gpus_networks(on_cpu, tmp_path, monkeypatch):
    monkeypatch.setattr("kinevox.inference.runtime._core", None)
    rig, person = ring(3), walk(3)
    result = kinevox.run(write_recording(tmp_path, rig, film(rig, [person])), device="cuda")
    assert error_mm(result.joints[:, :17], person[:, :17]) < 20


def test_a_batch_keeps_its_outputs_and_shares_its_graph():
    double = modules.Batched(lambda batch: [2 * batch], torch.device("cpu"))
    [four], [three] = double(torch.arange(4.0)), double(torch.ones(3))
    assert (four.tolist(), three.tolist()) == ([0, 2, 4, 6], [2, 2, 2])
    assert list(double._graphs) == [4]


@pytest.mark.parametrize("name", VOXEL.networks)
def test_a_graph_can_record_the_voxel_networks(name):
    network = modules.load(Weights.open().model(VOXEL), name, META)
    with Recordable():
        outputs = network(torch.zeros(4, *network.input_shape, device=META))
    assert {(len(output), output.dtype) for output in outputs} == {(4, torch.float32)}


@pytest.mark.parametrize("preset", BACKBONE_PRESETS.values(), ids=BACKBONE_PRESETS)
def test_a_graph_can_record_everything_from_images_to_peaks(preset, monkeypatch):
    monkeypatch.setattr("kinevox.gpu.backbone.open_device", lambda: META)
    monkeypatch.setattr(modules, "load_onnx", lambda *_: None)
    preset = replace(preset, picture=(256, 128))
    views = [View(camera, preset.picture) for camera in ring(2).cameras]
    with META:
        runner = GpuBackboneRunner(Model(BACKBONE, Path(), preset), views, np.ones(JOINTS, bool))
    [(_, graph)] = runner._batches
    with Recordable():
        values, *_ = graph()
    assert (values.shape, values.dtype) == ((2, 32, 64, JOINTS), torch.float16)


def test_pytorchs_compiler_can_trace_a_half_precision_image_network(monkeypatch):
    monkeypatch.setattr(modules, "load_onnx", lambda *_: None)
    preset = replace(
        BACKBONE_PRESETS["paper"], backbone=Extractor("test_resnet", "deconvolution", 8)
    )
    network = modules.load(Model(BACKBONE, Path(), preset), "backbone", torch.device("cpu"))
    images = torch.rand(2, 3, 32, 64)
    expected = network(images)
    network.extractor.compile(backend="eager", fullgraph=True)
    torch.testing.assert_close(network(images), expected)


@pytest.mark.parametrize(("build", "cause"), [("13.0", "nvidia-smi"), (None, "has no CUDA")])
def test_a_machine_without_a_gpu_is_told_so_before_any_frame(build, cause, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", build)
    with pytest.raises(KinevoxError, match=f"needs an NVIDIA GPU.*{cause}.*--device cpu"):
        Pipeline(ring(2), device="cuda")


def test_an_install_without_the_extra_is_told_how_to_get_it(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("kinevox.gpu")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "triton", None)
    with pytest.raises(KinevoxError, match=r"--device cuda needs triton.*\[cuda\]"):
        Pipeline(ring(2), device="cuda")


def test_the_benchmarks_checks_pass_with_no_video_library_or_openvino():
    line = [sys.executable, "-c", WITHOUT_EXTRAS, BENCHMARK, "--cpu"]
    done = subprocess.run(
        line, env=os.environ | {"OMP_NUM_THREADS": "1"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "With the shipped voxel networks: error against the truth" in done.stdout
