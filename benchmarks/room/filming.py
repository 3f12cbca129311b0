"""One rendered room, a backbone that is trained in it, and what that backbone sees there."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from kinevox.core.camera import aimed_camera
from kinevox.core.image_presets import BACKBONE_PRESETS
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import JOINTS, root
from kinevox.detectors.backbone import Backbone
from kinevox.inference.weights import BACKBONE, Weights
from kinevox.training.bodies import random_sizes, rebuild, rotated
from kinevox.training.filmed_scenes import detected, with_heatmaps
from kinevox.training.images.backbone_recipe import BackboneRecipe
from kinevox.training.images.rendered import person_boxes
from kinevox.training.images.source import CropBatch, padded
from kinevox.training.motions import MotionBank
from kinevox.training.rendering.appearance import random_appearance
from kinevox.training.rendering.filming import Studio
from kinevox.training.scenes import Scene
from kinevox.training.train import Plan, train

SIZE = (384, 288)
RING_M, FLOOR_M, APART_M = 4.2, 1.5, 0.6
# Every other camera of the ring comes first, so that a few views still surround the people.
RIG = Rig(
    tuple(
        aimed_camera(
            str(view),
            np.array([RING_M * np.cos(heading), RING_M * np.sin(heading), height]),
            np.array([0, 0, 0.8]),
            np.radians(42),
            SIZE,
        )
        for view, (heading, height) in enumerate(
            zip(np.radians([10, 125, 270, 70, 200]), (2.6, 2.0, 2.3, 1.6, 2.9), strict=True)
        )
    )
)
LIGHTS_AND_WALLS = Studio.random(np.random.default_rng(0), RIG, 1, 0).environments
BACKBONE_STEPS = {"backbone": 400, "depth-estimator": 1400}


@dataclass(frozen=True, eq=False)
class Room:
    """A `SampleSource` of whole views. Only the people change."""

    bank: MotionBank

    name, has_depth, epoch, joints = "one room", True, 1, np.ones(JOINTS, bool)

    def filmed(self, rng, views):
        """Two to four adults: their joints, and those cameras' images of them."""
        count, positions = rng.integers(2, 5), []
        while len(positions) < count:
            at = rng.uniform(-FLOOR_M, FLOOR_M, 2)
            if np.hypot(*at) < FLOOR_M and all(np.hypot(*(at - p)) > APART_M for p in positions):
                positions.append(at)
        poses = self.bank.joints[self.bank.sample_rows(rng, count)].astype(float)
        poses[..., :2] -= root(poses)[:, None, :2]
        poses = rotated(poses, rng.uniform(0, 2 * np.pi, count))
        poses = rebuild(rng, poses[None], random_sizes(rng, count, 0))[0]
        poses[..., :2] += np.array(positions)[:, None]
        studio = Studio(
            Rig(tuple(RIG.cameras[view] for view in views)),
            tuple(LIGHTS_AND_WALLS[view] for view in views),
            random_appearance(rng, count),
        )
        return studio.joints(poses), studio.film(poses)

    def windows(self, rng, count, *_):
        images, labels = [], []
        for view in rng.integers(len(RIG), size=count):
            camera, (people, (image,)) = RIG.cameras[view], self.filmed(rng, [view])
            local = people @ camera.rotation.T + camera.translation
            images.append(image)
            labels.append((camera.project(people), person_boxes(local, camera.matrix), local))
        pixels = torch.as_tensor(np.array(images)).movedim(-1, 1) / 255
        matrices = np.tile(RIG.cameras[0].matrix, (count, 1, 1))
        return CropBatch(pixels.to, *map(padded, zip(*labels, strict=True)), matrices)


def room_backbone(motions, folder, scale):
    """The shipped backbone and Depth Estimator, trained further in the room."""
    if not BACKBONE.index(folder).exists():
        preset = replace(BACKBONE_PRESETS["default"], picture=SIZE, window=SIZE, levels=1)
        training, held_out = (Room(MotionBank.load(motions, split)) for split in ("train", "val"))
        steps = {name: round(scale * count) for name, count in BACKBONE_STEPS.items()}
        start = Weights.open().model(BACKBONE)
        plan = Plan(BackboneRecipe(preset, [training], held_out), steps, start, batch_size=8)
        train(plan, folder)
    return Backbone(Weights.open(folder).model(BACKBONE), RIG)


def moments(room, backbone, count, seed):
    """Scenes with the backbone's sightings."""
    rng, scenes = np.random.default_rng(seed), []
    for _ in range(count):
        people, images = room.filmed(rng, range(len(RIG)))
        empty = Scene(RIG, people, np.zeros(len(people)), Sightings.join([]), np.zeros(0, int))
        scenes.append(detected(empty, images, backbone))
    return scenes


def true_depths(scene):
    """Of each sighting's root. NaN for one of nobody."""
    cameras = [scene.rig.cameras[view] for view in scene.sightings.view]
    depths = [
        (root(scene.people[person]) - camera.centre) @ camera.rotation[2]
        for person, camera in zip(scene.person, cameras, strict=True)
    ]
    return np.where(scene.person >= 0, depths, np.nan)


def depth_errors(scenes):
    """The Depth Estimator's median and root mean square, in mm."""
    estimated = [row.root_depth for scene in scenes for row in scene.sightings.heatmaps]
    errors = estimated - np.concatenate([true_depths(scene) for scene in scenes])
    return 1000 * np.nanmedian(np.abs(errors)), 1000 * np.sqrt(np.nanmean(errors**2))


def with_depth_error(rng, scene, error_mm):
    """In the Depth Estimator's place: the truth with that standard deviation."""
    if error_mm is None:
        return scene
    depths = true_depths(scene) + rng.normal(0, error_mm / 1000, len(scene.person))
    rows = [
        row
        if np.isnan(depth)
        else replace(row, root_depth=depth, root_depth_sigma=error_mm / 1000 / depth)
        for row, depth in zip(scene.sightings.heatmaps, depths, strict=True)
    ]
    return with_heatmaps(scene, rows)
