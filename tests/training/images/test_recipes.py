import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from studio import ring, walk

from kinevox import Frame, KinevoxError, Pipeline
from kinevox.core.image_presets import BACKBONE_PRESETS, LIMB_PRESETS, Extractor
from kinevox.datasets import open_dataset
from kinevox.detectors.blazepose_trunk import trunk_weights
from kinevox.detectors.crop import Crop
from kinevox.detectors.limb_depth import Lifter
from kinevox.inference.runtime import Network
from kinevox.inference.weights import BACKBONE, LIMB_DEPTH, Weights
from kinevox.networks.backbone import BackboneNetwork, DepthEstimator
from kinevox.networks.limb_depth import LimbDepthNetwork
from kinevox.networks.loading import load_onnx
from kinevox.training.image_recipes import image_recipe
from kinevox.training.images.rendered import RenderSource
from kinevox.training.loop import Machines
from kinevox.training.motions import MotionBank
from kinevox.training.rendering.filming import Studio
from kinevox.training.train import Plan, train

TINY = Extractor("test_resnet", "pyramid", 8)
TINY_LIMB = replace(LIMB_PRESETS["default"], extractor=TINY, crop=(32, 64), lifting=(8, 8, 8, 16))
TINY_BACKBONE = replace(
    BACKBONE_PRESETS["default"], backbone=TINY, estimator=TINY, picture=(256, 128), window=(96, 96)
)


@pytest.fixture(scope="module")
def recipe(motions):
    taught, held_out = (MotionBank.load(motions, split) for split in ("train", "val"))
    return lambda preset: image_recipe(preset, [taught], lambda _: held_out, pretrained=False)


@pytest.mark.parametrize(
    ("build", "preset", "millions", "maps"),
    [
        (LimbDepthNetwork, LIMB_PRESETS["paper"], 34, (23, 64, 64)),
        (LimbDepthNetwork, LIMB_PRESETS["paper-hrnet"], 29, (23, 64, 64)),
        (BackboneNetwork, BACKBONE_PRESETS["paper"], 34, (24, 128, 240)),
        (DepthEstimator, BACKBONE_PRESETS["paper"], 15, (128, 240)),
    ],
)
def test_the_paper_presets_have_the_papers_sizes(build, preset, millions, maps):
    with torch.device("meta"):
        network = build(preset).eval()
        outputs = network(torch.zeros(1, *network.input_shape))
    assert outputs[0].shape[1:] == maps
    assert sum(p.numel() for p in network.extractor.parameters()) / 1e6 == pytest.approx(
        millions, abs=1
    )


def test_the_paper_presets_carry_the_papers_schedules(recipe):
    with torch.device("meta"):
        [limb] = recipe(LIMB_PRESETS["paper"]).tasks(None)
        backbone, estimator = recipe(BACKBONE_PRESETS["paper"]).tasks(None)
    recipes = [task.hyperparameters for task in (limb, backbone, estimator)]
    assert [r.steps * r.batch_size / 312_000 for r in recipes] == [20, 40, 20]
    assert [r.learning_rate for r in recipes] == [1e-3, 1e-4, 1e-4]
    assert [20 * drop for drop in limb.hyperparameters.drops] == [15, 17]


def test_the_shipped_limb_export_gives_what_its_pytorch_definition_gives():
    model = Weights.open().model(LIMB_DEPTH)
    network = LimbDepthNetwork(model.preset).eval()
    load_onnx(network, model.path("limb-depth"))
    crops = torch.rand(2, *network.input_shape, generator=torch.Generator().manual_seed(0))
    exported = Network(model.path("limb-depth"), constants=trunk_weights)(crops.numpy())
    for given, defined in zip(exported, network(crops), strict=True):
        np.testing.assert_allclose(given, defined.detach(), atol=5e-3)


def test_limb_training_in_mixed_precision_resumes_to_the_same_weights(recipe, tmp_path):
    plan = Plan(recipe(TINY_LIMB), {"limb-depth": 3}, batch_size=4)
    machines = Machines("cpu", precision="bf16-mixed")
    whole = train(plan, tmp_path / "whole", machines=machines)
    assert train(plan, tmp_path / "resumed", machines=machines, minutes=0) is None
    resumed = train(plan, tmp_path / "resumed", machines=machines)
    assert resumed.path("limb-depth").read_bytes() == whole.path("limb-depth").read_bytes()
    assert Weights.open(resumed.folder).model(LIMB_DEPTH).preset == TINY_LIMB
    assert len(resumed.validation["depth_sigma_m"]) == 23
    with pytest.raises(KinevoxError, match="Add --detector limb-depth"):
        Pipeline(ring(1), weights=resumed.folder).step(Frame(0, 0, (None,)))


def test_a_backbone_trains_and_runs_on_views_of_any_shape(recipe, tmp_path):
    losses = []
    plan = Plan(recipe(TINY_BACKBONE), {"backbone": 2, "depth-estimator": 2}, batch_size=4)
    model = train(plan, tmp_path, report=lambda at: losses.append(at.loss))
    assert len(losses) == 4
    assert np.isfinite(losses).all()
    assert Weights.open(tmp_path).model(BACKBONE).validation["root_depth_sigma"] > 0
    wide, tall = ring(2).cameras
    rig = replace(ring(2), cameras=(wide, replace(tall, size=(720, 960))))
    images = Studio.random(np.random.default_rng(0), rig, 1, 0).film(walk(1))
    # Two steps find nobody, and must not make anybody up.
    assert Pipeline(rig, detector="backbone", weights=model.folder).step(Frame(0, 0, images)) == []


def test_two_processes_train_one_model_together(motions, tmp_path):
    options = "--model limb-depth --start shipped --steps 2 --batch-size 2 --device cpu --devices 2"
    command = [sys.executable, "-m", "kinevox", "train", motions, "-o", tmp_path, *options.split()]
    subprocess.run(command, check=True, capture_output=True)
    model = Weights.open(tmp_path).model(LIMB_DEPTH)
    assert model.training["limb-depth"][-1]["batch_size"] == 4
    assert model.validation["mpjpe_mm"] < 200


def test_a_model_of_the_first_releases_preset_goes_on_training_and_runs(recipe, tmp_path):
    frozen = ("conv_stem", "bn1", "blocks.0", "blocks.1", "blocks.2")
    extractor = Extractor("mobilenetv3_large_100.ra_in1k", "pyramid", 96, frozen, attention=3)
    preset = replace(LIMB_PRESETS["default"], extractor=extractor, crop=(96, 160))
    train(Plan(recipe(preset), {"limb-depth": 1}, batch_size=2), tmp_path)
    model = Weights.open(tmp_path).model(LIMB_DEPTH)
    load_onnx(LimbDepthNetwork(model.preset), model.path("limb-depth"))
    crop = Crop(0, np.array([50.0, 80]), np.array([0, -80.0]))
    [lifted] = Lifter(model).lift([np.zeros((160, 100, 3), np.uint8)], [crop])
    assert np.isfinite(lifted.joints).all()


def test_half_of_the_renders_stand_before_the_photos(motions):
    green = np.full((300, 400, 3), (0, 200, 0), np.uint8)
    source = RenderSource(MotionBank.load(motions, "train"), backgrounds=(lambda: green,))
    images = source.crops(np.random.default_rng(0), 40, (32, 64)).make(torch.device("cpu"))
    is_green = (images[:, 0] + images[:, 2] == 0).float().mean((1, 2)) > 0.3
    assert 12 < is_green.sum() < 28


def test_2d_labels_alone_are_refused(data):
    coco = open_dataset(data / "coco", "test")
    with pytest.raises(KinevoxError, match="only 2D labels"):
        image_recipe(TINY_LIMB, [coco], lambda _: coco)
