import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from studio import error_mm, film, ring, walk

from kinevox import KinevoxError, Pipeline, Settings
from kinevox.core.preset import PRESETS, Edn
from kinevox.inference.weights import VOXEL, Weights
from kinevox.training.loop import Machines
from kinevox.training.motions import MotionBank
from kinevox.training.scenes import Scenes
from kinevox.training.train import Plan, train
from kinevox.training.voxel_recipe import VoxelRecipe

TINY_EDN = Edn(widths=(8, 8, 8, 8), blocks=(1, 1, 1, 1), expansion=1, kernel=3)
TINY = replace(PRESETS["default"], depth_width=32, detection=TINY_EDN, localisation=TINY_EDN)


SHIPPED = Weights.open().model(VOXEL)


def recipe(motions, preset=TINY, rig=None):
    return VoxelRecipe(preset, Scenes(MotionBank.load(motions, "train"), rig))


def steps(*counts):
    return dict(zip(VOXEL.networks, counts, strict=True))


def test_an_interrupted_training_resumes_to_the_same_weights(motions, tmp_path):
    plan = Plan(recipe(motions), steps(3, 2, 3), seed=5)
    whole = train(plan, tmp_path / "whole")
    assert np.float32(1e-38) / np.float32(100) > 0  # denormals are no longer flushed to zero
    stops = 0
    while not (resumed := train(plan, tmp_path / "resumed", minutes=0)):
        stops += 1
    assert stops >= 4
    assert Weights.open(resumed.folder).name == Weights.open(whole.folder).name
    assert Weights.open(resumed.folder).model(VOXEL).preset == TINY
    with pytest.raises(KinevoxError, match="other settings"):
        train(replace(plan, seed=6), resumed.folder)


def test_the_papers_method_learns_to_find_a_person_on_one_rig(motions, tmp_path):
    """Root decay on the camera's plane, everyone's rays and the box mask, at a small size."""
    rig, losses = ring(4), []
    preset = replace(
        TINY, depth_width=PRESETS["default"].depth_width, decay=PRESETS["paper"].decay, settle=False
    )
    plan = Plan(recipe(motions, preset, rig), steps(0, 150, 10), SHIPPED)
    weights = train(plan, tmp_path, report=lambda at: losses.append(at.loss))
    person = walk(1)
    [pose] = Pipeline(rig, Settings(raw=True), weights=weights.folder).step(film(rig, [person])[0])
    assert losses[149] < 0.8 * losses[0]
    assert error_mm(pose.joints, person[0]) < 100
    assert weights.path("depth").read_bytes() == SHIPPED.path("depth").read_bytes()


def test_the_paper_preset_trains_and_exports_at_full_size(motions, tmp_path):
    losses = []
    plan = Plan(recipe(motions, PRESETS["paper"]), steps(0, 1, 1), SHIPPED)
    weights = train(plan, tmp_path, report=lambda at: losses.append(at.loss))
    assert len(losses) == 2
    assert np.isfinite(losses).all()
    assert Weights.open(tmp_path).model(VOXEL).preset.cube_voxels == 64
    assert str(tmp_path.parents[1]).encode() not in weights.path("localisation").read_bytes()
    assert b"site-packages" not in weights.path("localisation").read_bytes()


def test_weights_that_are_there_are_never_trained_over(motions, tmp_path):
    (tmp_path / "depth.onnx").write_bytes(b"earlier work")
    with pytest.raises(KinevoxError, match="already holds a voxel model"):
        train(Plan(recipe(motions)), tmp_path)


def test_the_train_command_imports_nothing_that_only_the_main_job_needs():
    modules = "kinevox.cli.app, kinevox.training.train, kinevox.training.image_recipes"
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"openvino", "av", "pooch", "anny"} & set(loaded.stdout.split())


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_a_gpu_that_is_not_there_is_explained(motions, tmp_path):
    with pytest.raises(KinevoxError, match="no CUDA GPU"):
        train(Plan(recipe(motions)), tmp_path, machines=Machines("cuda"))


def test_a_folder_that_cannot_be_made_is_explained(motions, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(KinevoxError, match="cannot be written"):
        train(Plan(recipe(motions)), tmp_path / "file")
