from functools import partial

import numpy as np
import pytest
from studio import ring

from kinevox.core.preset import PRESETS
from kinevox.core.skeleton import BODY
from kinevox.detectors.backbone import Backbone
from kinevox.inference.weights import BACKBONE, Weights
from kinevox.training import filmed_scenes
from kinevox.training.filmed_scenes import FilmedScenes
from kinevox.training.motions import MotionBank
from kinevox.training.samples import Samples


@pytest.fixture(scope="module")
def scenes(motions):
    backbone = partial(Backbone, Weights.open().model(BACKBONE))
    return FilmedScenes(MotionBank.load(motions, "train"), ring(3), open_backbone=backbone)


@pytest.fixture(autouse=True)
def few_moments(monkeypatch):
    monkeypatch.setattr(filmed_scenes, "MOMENTS", 2)


def test_heatmaps_stay_on_their_people_from_any_cameras_and_at_any_heading(scenes):
    heat, views = [], set()
    for seed in range(12):
        scene = scenes.moment(np.random.default_rng(seed))
        views.add(len(scene.rig))
        for row, person in zip(scene.sightings.heatmaps, scene.person, strict=True):
            if person >= 0:
                cells = row.camera.project(scene.people[person, BODY]).round().astype(int)
                x, y = cells.clip(0, np.subtract(row.camera.size, 1)).T
                heat += row.values[y, x, BODY].tolist()
    assert views == {1, 2, 3}
    assert np.median(heat) > 0.2


def test_a_batch_depends_only_on_its_seed_and_is_brightest_at_the_true_joints(scenes, networks):
    samples = Samples(scenes, PRESETS["default"], networks.depth)
    planes, truth = samples.localisation(np.random.default_rng(0), 8)
    np.testing.assert_array_equal(planes, samples.localisation(np.random.default_rng(0), 8)[0])
    side = planes.shape[-1]
    heights = (planes[:, 1, BODY].max(-2).argmax(-1) + 0.5) / side - 0.5
    assert np.median(np.abs(heights - truth[:, BODY, 2])) < 1.5 / side
