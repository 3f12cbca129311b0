"""Runs BlazePose on rendered people in motion, and keeps its output beside the exact truth.

python tools/film_detector.py MOTIONS SPLIT FOLDER SEQUENCES

It goes on from the sequences that FOLDER has. `fit_detector_errors.py` reads them.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from kinevox.core.camera import aimed_camera
from kinevox.core.skeleton import JOINTS
from kinevox.detectors.blazepose import ASSETS, BlazePose
from kinevox.inference.downloads import fetch
from kinevox.training.motions import MotionBank
from kinevox.training.rendering.appearance import random_appearance
from kinevox.training.rendering.filming import as_images
from kinevox.training.rendering.rigging import rig_body
from kinevox.training.rendering.shading import Environment, RenderBatch, render
from kinevox.training.sequences import random_performance

FRAMES, FPS = 12, 10
SIZE, VIEW_M = (288, 288), 2.3
TEXEL_PX = 2, 20  # at the size of a crop, real backgrounds are calmer than the textures


def film(rng, bank, model):
    """One person from one place. The camera pans with them, so that few pixels are painted."""
    motion = random_performance(rng, bank, FRAMES, FPS).motion
    looks, rotations = random_appearance(rng, 1), motion.rotations()
    posed = rig_body(looks.shape[0], rotations)
    transforms = posed.transforms.copy()
    transforms[..., 3] += motion.position[:, None]
    joints = posed.joints + motion.position[:, None]
    heading, distance = rng.uniform(0, 2 * np.pi), rng.uniform(3, 6)
    away = distance * np.array([np.cos(heading), np.sin(heading)])
    centre = np.append(motion.position[:, :2].mean(0) + away, rng.uniform(0.6, 2.6))
    cameras = [
        aimed_camera("", centre, at, 2 * np.arctan(VIEW_M / 2 / np.linalg.norm(at - centre)), SIZE)
        for at in (joints.min(1) + joints.max(1)) / 2
    ]
    projections = np.array(
        [c.matrix @ np.column_stack([c.rotation, c.translation]) for c in cameras]
    )
    environment, same = Environment.random(rng, 1, 0, rng.uniform(*TEXEL_PX)), np.zeros(FRAMES, int)
    arrays = {
        key: own[same] for key, own in vars(environment).items() if isinstance(own, np.ndarray)
    }
    batch = RenderBatch(
        SIZE,
        projections,
        np.arange(FRAMES),
        transforms,
        looks[same],
        replace(environment, **arrays),
    )
    images = as_images(render(batch, torch.device("cpu")))
    directions, confidence, depth = np.zeros((FRAMES, JOINTS, 3)), *np.zeros((2, FRAMES, JOINTS))
    pose = None
    for frame, (camera, image) in enumerate(zip(cameras, images, strict=True)):
        crop = pose.next_crop if pose else model.crop_around(0, camera.project(joints[frame]))
        [pose] = model.estimate([image], [crop])
        if pose:
            directions[frame] = camera.directions(pose.keypoints)
            confidence[frame], depth[frame] = pose.confidence, pose.depth
    seen = {"directions": directions, "confidence": confidence, "depth": depth}
    return {"joints": joints, "rotations": rotations, "centre": centre, **seen}


def main(motions, split, folder, sequences):
    bank, model = MotionBank.load(Path(motions), split), BlazePose(*fetch(ASSETS))
    Path(folder).mkdir(parents=True, exist_ok=True)
    for index in range(int(sequences)):
        if not (path := Path(folder) / f"{index:05}.npz").exists():
            np.savez(path, **film(np.random.default_rng(index), bank, model))


if __name__ == "__main__":
    main(*sys.argv[1:])
