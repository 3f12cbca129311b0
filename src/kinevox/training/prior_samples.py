"""Sequences for the motion prior: what the voxel stage makes of a simulated detector's video.

The Joint Localization Network is too slow to run on millions of frames. Its place is taken by the
depth network that feeds it, and the refinement that follows it.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from kinevox.body.evidence import Evidence, interpolated
from kinevox.body.kinematics import Motion, exp, from_pelvis
from kinevox.body.model import shape_basis
from kinevox.body.prior import APART, RATE_HZ, VELOCITIES, PriorInput
from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera, aimed_camera
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import JOINTS, SEGMENTS, body_size, root
from kinevox.geometry.lifting import DepthModel, estimate_rays, usable
from kinevox.geometry.rays import Rays
from kinevox.geometry.triangulation import refine, uncross
from kinevox.training.detector_errors import SimulatedDetector
from kinevox.training.motions import MotionBank
from kinevox.training.sequences import random_performance, wandering

_FRAMES, _WINDOW = 49, 36  # of a sequence, and of the part of it that a batch takes
# A sequence costs more to make than to learn from, so batches draw from this many. They take 3 GB.
_POOL = 60_000
_VIEW_SHARES = {1: 0.66, 2: 0.18, 3: 0.08, 4: 0.05, 6: 0.03}
# Shares of the sequences: from BlazePose, on a treadmill, and cut into photos.
_BLAZEPOSE, _TREADMILL, _SHORT = 0.65, 0.12, 0.08
# A lone camera is often uncalibrated. Its pitch and its roll are then off by about these angles.
_UNLEVELLED, _TILT_SIGMAS = 0.65, np.radians([5, 1.7])
# Its focal length is a guess too: the mean and the standard deviation of the true one's log ratio.
_LOG_ZOOM = 0.08, 0.22


@dataclass(frozen=True, eq=False)
class PriorSamples:
    """`batch` gives the network's input, its targets, and which frames are present."""

    bank: MotionBank
    depth_model: DepthModel
    _pool: dict[int, tuple[Floats, Floats]] = field(default_factory=dict)

    def batch(self, rng: np.random.Generator, count: int) -> tuple[Floats, Floats, Floats]:
        windows = []
        for seed in rng.integers(_POOL, size=count).tolist():
            if seed not in self._pool:
                features, targets = self.sequence(np.random.default_rng(seed))
                self._pool[seed] = features.astype(np.float16), targets.astype(np.float16)
            first = rng.integers(_FRAMES - _WINDOW + 1)
            windows.append([part[first : first + _WINDOW] for part in self._pool[seed]])
        features, targets = (np.array(parts, np.float32) for parts in zip(*windows, strict=True))
        for window in np.flatnonzero(rng.random(count) < _SHORT):
            features[window, np.arange(_WINDOW) % APART > 0] = 0
            features[window, :, VELOCITIES] = 0
        return features, targets, features[..., -1]

    def sequence(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        performance = random_performance(rng, self.bank, _FRAMES)
        motion, time = performance.motion, np.arange(_FRAMES) / RATE_HZ
        if rng.random() < _TREADMILL:
            travel = (motion.position[-1] - motion.position[0]) * [1, 1, 0] / time[-1]
            motion = replace(motion, position=motion.position - time[:, None] * travel)
        views = rng.choice(list(_VIEW_SHARES), p=list(_VIEW_SHARES.values()))
        rig = Rig(tuple(_random_camera(rng, motion.position) for _ in range(views)))
        level, tilt, cameras = views > 1 or rng.random() > _UNLEVELLED, np.eye(3), rig.cameras
        if not level:
            zoom = np.exp(rng.normal(*_LOG_ZOOM))
            cameras = (_dolly_zoomed(cameras[0], motion.position.mean(0), zoom),)
            right, _, forward = rig.cameras[0].rotation
            tilt = exp(_TILT_SIGMAS * rng.standard_t(4, (1, 2)) @ [right, forward])[0]
            motion = Motion(motion.position @ tilt.T, tilt @ motion.orientation, motion.angles)
        detector = SimulatedDetector.random(rng, rng.random() < _BLAZEPOSE)
        vectors = np.tensordot(performance.proportions, shape_basis(detector.offsets), 1)
        rotations = motion.rotations()
        keypoints = from_pelvis(rotations, vectors)[:, SEGMENTS : SEGMENTS + JOINTS]
        keypoints += motion.position[:, None]
        size = float(body_size(keypoints).mean())
        by_view = [detector.detect(rng, c, keypoints, rotations, RATE_HZ) for c in cameras]
        evidence = self._evidence(rng, rig, by_view, keypoints, size)
        if evidence is None:
            return self.sequence(rng)
        seen = PriorInput.of(evidence, size)
        targets = seen.targets(motion, keypoints, tilt[:, 2], performance.contact)
        return seen.features(level=level), targets

    def _evidence(
        self,
        rng: np.random.Generator,
        rig: Rig,
        by_view: list[Sightings],
        true: Floats,
        size: float,
    ) -> Evidence | None:
        """None if the person is hardly seen."""
        every = rng.choice([1, 2, 3], p=[0.9, 0.06, 0.04])  # slower footage
        frames = [usable(sightings) for sightings in by_view]
        frames = [own[own % every == 0] for own in frames]
        if min(map(len, frames)) < _FRAMES // 6:
            return None
        parts = zip(by_view, frames, strict=True)
        sightings = Sightings.join(
            [replace(s[own], view=0 * own + v) for v, (s, own) in enumerate(parts)]
        )
        order = np.argsort(np.concatenate(frames), kind="stable")
        rays = estimate_rays(sightings, rig, self.depth_model)[order]
        frame, time = np.concatenate(frames)[order], np.arange(_FRAMES) / RATE_HZ
        seen, first = np.unique(frame, return_index=True)
        # The floor and the track take out some of the error of one view's range.
        distance = np.linalg.norm(root(true)[frame] - rays.origin, axis=-1, keepdims=True)
        distance *= (size * rays.root_range[:, None] / distance) ** rng.uniform(0.2, 1)
        depth = rays.depth + rng.uniform(0, 0.025) * wandering(
            rng, rays.depth.shape, rng.uniform(1, 8)
        )
        joints = rays.origin[:, None] + (distance + size * depth)[..., None] * rays.direction
        poses = joints[first]
        for index, rows in enumerate(np.split(np.arange(len(frame)), first[1:])):
            if len(rows) > 1:
                poses[index] = _triangulated(rays[rows], joints[rows], true[seen[index]], size)
        observed = rays.view, rays.origin, rays.direction, rays.confidence, sightings.depth[order]
        return Evidence(time, interpolated(time, time[seen], poses), frame, *observed)


def _triangulated(rays: Rays, lifted: Floats, true: Floats, size: float) -> Floats:
    """From a start about as good as the Joint Localization Network's: two thirds of the error."""
    start = (lifted - root(lifted)[:, None]).mean(0) + root(true)
    start += (true - start) / 3 * (rays.confidence.max(0) > 0)[:, None]
    return refine(start, uncross(rays, start), size)


def _dolly_zoomed(camera: Camera, target: Floats, zoom: float) -> Camera:
    """Moved away from the target that it faces, which keeps its size in the image."""
    matrix, centre = camera.matrix.copy(), target + zoom * (camera.centre - target)
    matrix[:2, :2] *= zoom
    return replace(camera, matrix=matrix, translation=-camera.rotation @ centre)


def _random_camera(rng: np.random.Generator, path: Floats) -> Camera:
    """It sees all of a path (T, 3): from a phone at a person's height, to a hall's ceiling."""
    middle, heading = path.mean(0), rng.uniform(0, 2 * np.pi)
    distance = np.linalg.norm(path - middle, axis=1).max() + 1.9 + np.exp(rng.normal(0.6, 0.85))
    height = rng.uniform(0.6, 1.8) if rng.random() < 0.6 else rng.uniform(0.2, 4.5)
    centre = middle + np.array(
        [distance * np.cos(heading), distance * np.sin(heading), height - 0.9]
    )
    return aimed_camera("", centre, middle, np.radians(120), (2000, 2000))
