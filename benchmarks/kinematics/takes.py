"""Keypoints of known motion: simulated performances, and laboratories' marker recordings."""

from dataclasses import dataclass, replace

import ezc3d
import numpy as np
from scipy.spatial.transform import Rotation

from kinematics.scores import Kinematics
from kinevox import Frame, Pipeline, Rig
from kinevox.body.model import NEUTRAL, PATHS, shape_basis
from kinevox.core.arrays import unit
from kinevox.core.camera import aimed_camera
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import (
    ARMS,
    FACE,
    JOINT_NAMES,
    JOINTS,
    LEFT_ANKLE,
    LEFT_FOOT,
    LEFT_KNEE,
    SEGMENTS,
    SMALL_TOES,
    root,
)
from kinevox.geometry.lifting import usable
from kinevox.training.detector_errors import SimulatedDetector
from kinevox.training.faults import Faults, observe
from kinevox.training.sequences import random_performance

NOISY = Faults(noise_m=0.012, outliers=0.02, mirrored=0.01, missed=0.02, lacks=tuple(SMALL_TOES))
STANDING = (PATHS @ NEUTRAL)[SEGMENTS : SEGMENTS + JOINTS]


@dataclass(frozen=True)
class KeypointTake:
    rig: Rig
    frames: list
    fps: float
    source: str = "keypoints"

    def pipeline(self):
        return Pipeline(self.rig, source=self.source, floor=0.0)

    def run(self):
        pipeline = self.pipeline()
        return pipeline.result([pipeline.observe(frame) for frame in self.frames], self.fps)


def around(path, headings, height=1.5):
    """Cameras that see all of a path (T, 3)."""
    middle = np.append(path[:, :2].mean(0), 0.9)
    distance = np.linalg.norm(path - middle, axis=1).max() + 3
    places = [(distance * np.cos(h), distance * np.sin(h), height - 0.9) for h in headings]
    cameras = (
        aimed_camera(str(v), middle + p, middle, 1.3, (1920, 1080)) for v, p in enumerate(places)
    )
    return Rig(tuple(cameras))


def simulated(bank, seed, views, blazepose, count=120, fps=30):
    """A take and its truth. The detector's errors last for many frames."""
    rng = np.random.default_rng(seed)
    performance = random_performance(rng, bank, count, fps, rng.uniform(0.9, 1.1))
    motion, detector = performance.motion, SimulatedDetector.random(rng, blazepose)
    rotations = motion.rotations()
    joints, keypoints = (
        motion.points(np.tensordot(performance.proportions, shape_basis(offsets), 1))[:, :JOINTS]
        for offsets in (None, detector.offsets)
    )
    headings = rng.uniform(0, 2 * np.pi) + np.arange(views) * np.pi / 2
    rig = around(motion.position, headings, rng.uniform(1, 2.5))
    by_view = [detector.detect(rng, camera, keypoints, rotations, fps) for camera in rig.cameras]
    frames = []
    for number in range(count):
        own = [replace(s[np.array([number])], view=np.array([v])) for v, s in enumerate(by_view)]
        own = Sightings.join(own)
        frames.append(Frame(number, number / fps, sightings=own[usable(own)]))
    # Nothing says where an unknown detector's keypoints lie, so they are the truth.
    truth = Kinematics(np.arange(count), joints if blazepose else keypoints, rotations)
    return KeypointTake(rig, frames, fps, "blazepose" if blazepose else "keypoints"), truth


@dataclass(frozen=True)
class MarkerWalk:
    """Plug-in Gait's joint centres at 50 Hz. Where it has no upper body, a stiff one stands in."""

    joints: np.ndarray  # (T, 23, 3)
    knees: np.ndarray  # (T, 2) degrees of flexion
    forward: np.ndarray  # (3,)
    fps: float
    start_s: float = 0.0  # from the file's first frame

    @classmethod
    def read(cls, path):
        file = ezc3d.c3d(str(path))
        about = file["parameters"]["POINT"]
        points = file["data"]["points"][:3, :, :600:2].transpose(1, 2, 0)
        points = {
            n.removesuffix("V"): p for n, p in zip(about["LABELS"]["value"], points, strict=True)
        }
        forward = points["PELA"] - points["PELO"]
        forward = unit(np.nanmean(forward, 0) * [1, 1, 0])
        hips = (points["LFEP"] + points["RFEP"]) / 2
        axes = np.array([forward, np.cross([0, 0, 1], forward), [0, 0, 1]])
        size = file["parameters"]["PROCESSING"]["Height"]["value"][0] / 1.72
        joints = hips[:, None] + size * STANDING @ axes
        names = {"hip": "FEP", "knee": "FEO", "ankle": "TIO", "heel": "HEE", "big_toe": "TOE"}
        names |= {"small_toe": "TOE", "shoulder": "HUP", "elbow": "HUO", "wrist": "RAO"}
        for index, name in enumerate(JOINT_NAMES):
            side, _, part = name.partition("_")
            joints[:, index] = points.get(side[0].upper() + names.get(part, ""), joints[:, index])
        joints[:, FACE] += (
            joints[:, ARMS[:2]] - hips[:, None] - size * STANDING[ARMS[:2]] @ axes
        ).mean(1)[:, None]
        knees = np.column_stack([points[f"{side}KneeAngles"][:, 0] for side in "LR"])
        whole = np.isfinite(joints).all((1, 2)) & np.isfinite(knees).all(1)
        fps = about["RATE"]["value"][0] / 2
        return cls(joints[whole] / 1000, knees[whole], forward, fps, whole.argmax() / fps)

    def stiffened(self, degrees):
        """With the left knee's range cut by that much, from its peak."""
        flexion, joints = self.knees[:, 0], self.joints.copy()
        cut = degrees * np.clip((flexion - 20) / (flexion.max() - 20), 0, 1)
        axis = np.cross([0, 0, 1], self.forward)
        rotation = Rotation.from_rotvec(-cut[:, None] * axis, degrees=True).as_matrix()
        lower, knee = [LEFT_ANKLE, *LEFT_FOOT], joints[:, [LEFT_KNEE]]
        joints[:, lower] = knee + (joints[:, lower] - knee) @ rotation.mT
        return replace(self, joints=joints, knees=self.knees - np.outer(cut, [1, 0]))

    def filmed(self, views, seed=0):
        """The first camera is at the left side."""
        side = np.arctan2(self.forward[1], self.forward[0]) + np.pi / 2
        rig = around(root(self.joints), side + np.arange(views) * 2 * np.pi / 3)
        rng = np.random.default_rng(seed)
        frames = [
            Frame(number, number / self.fps, sightings=observe(rng, rig, pose[None], NOISY)[0])
            for number, pose in enumerate(self.joints)
        ]
        return KeypointTake(rig, frames, self.fps)
