"""The backbone's decoding from maps to 3D people, with the true maps in the networks' place."""

from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
import torch
from studio import error_mm, ring, walk

from kinevox import Rig
from kinevox.core.camera import Camera
from kinevox.core.image_presets import BACKBONE_PRESETS, STRIDE
from kinevox.core.prediction import Prediction
from kinevox.core.skeleton import JOINT_NAMES, root
from kinevox.detectors import backbone
from kinevox.inference.weights import BACKBONE, Model
from kinevox.training.images.backbone_targets import heatmap_targets
from kinevox.voxel.finder import heatmaps_of
from kinevox.voxel.stage import VoxelStage

PEOPLE = np.concatenate([walk(1, (-0.8, 0.3), 1), walk(1, (0.9, -0.4), 4, size=0.9)])
PRESET = BACKBONE_PRESETS["paper"]


def true_outputs(camera):
    """What perfect networks would give for an undistorted 1280 by 960 view."""
    scale = PRESET.picture[1] / 960 / STRIDE
    pinhole = Camera("", camera.size, camera.matrix, camera.rotation, camera.translation)
    cells = (
        pinhole.project(np.concatenate([PEOPLE, root(PEOPLE)[:, None]], 1)) + 0.5
    ) * scale - 0.5
    shape = np.array(PRESET.picture[::-1]) // STRIDE
    heatmaps = heatmap_targets(torch.tensor(cells[None]).float(), tuple(shape), 1.1)[0].numpy()
    at = np.indices(shape)[::-1].transpose(1, 2, 0)
    whose = np.linalg.norm(at[..., None, :] - cells[:, -1], axis=-1).argmin(-1)
    sides = np.concatenate([at - cells.min(1)[whose], cells.max(1)[whose] - at], -1) + 2
    depth = (root(PEOPLE) - camera.centre) @ camera.rotation[2]
    spans = depth[whose] / (camera.matrix[1, 1] * scale * STRIDE)
    return [heatmaps, sides.transpose(2, 0, 1)], [spans]


@pytest.fixture
def scene(monkeypatch):
    distortion = np.array([-0.15, 0.03, 0, 0, 0])
    rig = Rig(tuple(replace(camera, distortion=distortion) for camera in ring(4).cameras))

    class GroundTruth:
        def __init__(self, path, *_):
            index = BACKBONE.networks.index(path.stem)
            self.outputs = cycle([true_outputs(camera)[index] for camera in rig.cameras])

        def run(self, image):
            return next(self.outputs)

    monkeypatch.setattr(backbone, "Network", GroundTruth)
    model = Model(BACKBONE, Path(), PRESET, {}, {"joints": JOINT_NAMES, "root_depth_sigma": 0.05})
    return rig, backbone.Backbone(model, rig), [np.zeros((960, 1280, 3), np.uint8)] * len(rig)


@pytest.fixture
def seen(scene):
    rig, detector, images = scene
    return rig, detector.detect(images, [])


def test_a_person_is_added_to_a_view_only_where_the_heatmaps_show_them(scene):
    rig, detector, images = scene
    first, rows = detector.detect(images, []), np.array([0, 2, 4, -1])
    nobody = Prediction(-1, PEOPLE[0] + [0, 0, 1.2], rows)
    assert len(detector.complete(images, [nobody])) == len(first)
    added = detector.complete(images, [Prediction(-1, PEOPLE[0] + 0.04, rows)])
    assert added.view.tolist() == [*first.view, 3]
    assert np.abs(added.keypoints[-1] - rig.cameras[3].project(PEOPLE[0])).max() < 0.5


def test_keypoints_come_back_in_the_distorted_images_pixels(seen):
    rig, sightings = seen
    assert sightings.view.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    for view, keypoints in zip(sightings.view, sightings.keypoints, strict=True):
        errors = np.linalg.norm(rig.cameras[view].project(PEOPLE) - keypoints, axis=-1)
        assert np.median(errors, axis=1).min() < 0.1


def test_the_voxel_networks_find_the_people_in_the_dense_heatmaps(seen, networks):
    rig, sightings = seen
    stage = VoxelStage(rig, networks, refined=False)
    people = sorted(stage.find(sightings), key=lambda person: root(person.joints)[0])
    assert len(people) == 2
    assert error_mm(np.array([person.joints for person in people]), PEOPLE) < 40
    assert all(person.sightings.heatmaps is None for person in people)

    sightings.heatmaps[:] = [replace(row, values=0 * row.values) for row in sightings.heatmaps]
    assert stage.find(sightings) == []


def test_one_view_puts_a_person_at_the_depth_estimators_depth(seen, networks):
    rig, sightings = seen
    alone = Rig(rig.cameras[:1])
    people = VoxelStage(alone, networks).find(sightings[sightings.view == 0])
    roots = np.array(sorted((root(person.joints) for person in people), key=lambda at: at[0]))
    assert error_mm(roots, root(PEOPLE)) < 80


def test_heatmaps_follow_a_lone_camera_that_has_turned_and_zoomed(scene, networks):
    rig, _, images = scene
    [now], other = rig.cameras[:1], rig.cameras[1]
    began = Rig((replace(other, matrix=other.matrix @ np.diag([0.8, 0.8, 1])),))
    model = Model(BACKBONE, Path(), PRESET, {}, {"joints": JOINT_NAMES, "root_depth_sigma": 0.05})
    sightings = heatmaps_of(backbone.Backbone(model, began).detect(images[:1], []), now, began)
    people = VoxelStage(Rig((now,)), networks).find(sightings)
    roots = np.array(sorted((root(person.joints) for person in people), key=lambda at: at[0]))
    assert error_mm(roots, root(PEOPLE)) < 80
