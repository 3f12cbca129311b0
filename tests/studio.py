"""People and rigs with known truth, for the tests to film."""

import json

import numpy as np

from kinevox import Frame, Rig, Settings
from kinevox.core.camera import aimed_camera
from kinevox.core.skeleton import MIRROR
from kinevox.pipeline import Pipeline
from kinevox.training.faults import Faults, observe

FPS = 30
CLEAN = Faults(noise_m=0.004)


def walk(frames, start=(0, 0), heading=0.0, speed=1.0, size=1.0, ground=0.0):
    """(frames, 23, 3): someone who walks along +y, turned by `heading`, swinging their limbs."""
    time = np.arange(frames) / FPS
    left = np.zeros((2, frames, 23, 3))
    for side, phase in zip(left, (0, np.pi), strict=True):
        swing = 0.3 * min(speed, 1) * np.sin(5.5 * time + phase)

        def limb(angle, length):
            return length * np.column_stack([0 * angle, np.sin(angle), -np.cos(angle)])

        side[:, [0, 1, 3]] = [(0, 0.16, 0.67), (-0.035, 0.135, 0.705), (-0.075, 0.05, 0.69)]
        side[:, 5], side[:, 11] = (-0.175, 0, 0.51), (-0.105, 0, 0)
        side[:, 7] = side[:, 5] + limb(-swing, 0.29) + [-0.03, 0, 0]
        side[:, 9] = side[:, 7] + limb(0.35 - swing, 0.25)
        side[:, 13] = side[:, 11] + limb(0.08 + swing, 0.42)
        side[:, 15] = side[:, 13] + limb(-0.12 + swing, 0.41)
        side[:, 17:20] = side[:, 15:16] + np.array(
            [(0, 0.17, -0.06), (-0.06, 0.14, -0.06), (0, -0.05, -0.06)]
        )
    poses = size * (left[0] + left[1][:, MIRROR] * [-1, 1, 1])
    poses[:, 0] /= 2
    poses[..., 2] += ground - poses[..., 2].min(1, keepdims=True)
    poses[..., 1] += speed * time[:, None]
    cos, sin = np.cos(heading), np.sin(heading)
    return poses @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + [*start, 0]


def ring(views, distance=5.0, middle=(0, 0)):
    target = np.array([*middle, 1.0])
    headings = 0.4 + 2 * np.pi * np.arange(views) / max(views, 3)
    offsets = np.column_stack(
        [distance * np.cos(headings), distance * np.sin(headings), [1.4] * views]
    )
    return Rig(
        tuple(
            aimed_camera(f"cam{i}", target + o, target, 1.1, (1280, 960))
            for i, o in enumerate(offsets)
        )
    )


def film(rig, people, faults=CLEAN, seed=0, false=None):
    """Frames of people (P, T, 23, 3). Someone is away while their joints are NaN."""
    rng = np.random.default_rng(seed)
    return [
        Frame(number, number / FPS, sightings=observe(rng, rig, poses, faults, false)[0])
        for number, poses in enumerate(np.swapaxes(people, 0, 1))
    ]


def capture(rig, frames, **settings):
    pipeline = Pipeline(rig, Settings(**settings))
    return pipeline.result([pipeline.observe(frame) for frame in frames], FPS)


def error_mm(found, true):
    return 1000 * np.linalg.norm(found - true, axis=-1).mean()


def write_recording(folder, rig, frames):
    """A VoxelPose calibration and COCO-17 results."""
    folder.mkdir(exist_ok=True)
    cameras = {}
    for view, camera in enumerate(rig.cameras):
        (fx, _, cx), (_, fy, cy), _ = camera.matrix.tolist()
        pose = {"R": camera.rotation.tolist(), "T": (1000 * camera.centre).tolist()}
        cameras[camera.name] = pose | {
            "fx": fx,
            "fy": fy,
            "cx": cx,
            "cy": cy,
            "k": [0, 0, 0],
            "p": [0, 0],
        }
        rows = [
            {
                "image_id": frame.number,
                "keypoints": np.column_stack([points, sure])[:17].ravel().tolist(),
            }
            for frame in frames
            for own in [frame.sightings[frame.sightings.view == view]]
            for points, sure in zip(own.keypoints, own.confidence, strict=True)
        ]
        (folder / f"{camera.name}.json").write_text(json.dumps(rows))
    (folder / "calibration.json").write_text(json.dumps(cameras))
    return folder
