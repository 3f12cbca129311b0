"""The two voxel networks, trained and scored on what the backbone saw in the room."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import torch

from kinevox.core.skeleton import BODY, JOINTS
from kinevox.evaluation.precision import score_precision
from kinevox.evaluation.skeletons import Skeletons
from kinevox.inference.weights import Weights
from kinevox.training.filmed_scenes import seen_from
from kinevox.training.loop import Machines, fit
from kinevox.training.samples import Samples
from kinevox.training.voxel_recipe import VoxelRecipe, run_network
from kinevox.voxel.networks import Networks
from kinevox.voxel.stage import VoxelStage
from room.filming import RIG, with_depth_error

# The samples that are made for each network, and its training steps.
BUDGET = {"detection": (1500, 300), "localisation": (4000, 900)}
_AT_ONCE = 100


@dataclass(frozen=True, eq=False)
class SeenScenes:
    """In the place of `Scenes`: one of those given, from any one to five of its cameras."""

    scenes: list
    depth_error_mm: float | None

    def moment(self, rng):
        views = np.sort(rng.permutation(len(RIG))[: rng.integers(len(RIG)) + 1])
        scene = seen_from(self.scenes[rng.integers(len(self.scenes))], views)
        return with_depth_error(rng, scene, self.depth_error_mm)


def make_samples(scenes, preset, scale):
    """They cost more than the steps that read them, so seeds and network shapes share them."""
    samples, made = Samples(scenes, preset, Networks(Weights.open()).depth), {}
    rng = np.random.default_rng(0)
    for name, (count, _) in BUDGET.items():
        batches = (
            [part.astype(np.float16) for part in getattr(samples, name)(rng, _AT_ONCE)]
            for _ in range(-(-round(scale * count) // _AT_ONCE))
        )
        made[name] = [np.concatenate(column) for column in zip(*batches, strict=True)]
    return made


def trained(preset, samples, seed, scale):
    """`Networks` with the shipped keypoint depth network, and the other two in PyTorch."""

    def batch(columns, rng, count):
        rows = rng.integers(len(columns[0]), size=count)
        return [column[rows].astype(np.float32) for column in columns]

    def run(network, features):
        return [output[0] for output in run_network(network, features[None])]

    torch.manual_seed(seed)
    networks = Networks(Weights.open())
    networks.preset = preset
    _, *tasks = VoxelRecipe(preset, None).tasks(None)
    for task in tasks:
        schedule = replace(task.hyperparameters, steps=round(scale * BUDGET[task.name][1]))
        task = replace(task, hyperparameters=schedule, batch=partial(batch, samples[task.name]))
        with TemporaryDirectory() as folder:
            fit(task, seed, Path(folder), machines=Machines(), seconds=None, report=lambda _: None)
        runner = SimpleNamespace(run=partial(run, task.network.cpu().eval()))
        setattr(networks, f"_{task.name}", runner)
    return networks


def score(networks, scenes, views, depth_error_mm):
    """The networks' own joints, frame by frame, from the rig's first `views` cameras."""
    rng, truth, found = np.random.default_rng(0), [], []
    for frame, whole in enumerate(scenes):
        scene = seen_from(with_depth_error(rng, whole, depth_error_mm), np.arange(views))
        people = VoxelStage(scene.rig, networks, refined=False).find(scene.sightings)
        truth += [(frame, joints, 1) for joints in scene.people]
        found += [(frame, p.joints, p.confidence.mean()) for p in people if not p.vetoed]

    def skeletons(rows):
        joints = np.reshape([joints for _, joints, _ in rows], (-1, JOINTS, 3))[:, BODY]
        return Skeletons(np.array([row[0] for row in rows]), np.arange(len(rows)), joints)

    scores = score_precision(skeletons(truth), skeletons(found), np.array([r[2] for r in found]))
    precisions = {f"AP{mm}": value for mm, value in scores.ap.items()}
    return precisions | {"Recall": scores.recall_500mm, "MPJPE": scores.mpjpe_mm}
