"""One camera's lifted poses for the solver, with their tracklets, velocities and weights."""

from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from kinevox.calibration.solving.people.detection import ViewSightings
from kinevox.calibration.solving.rig_state import RigState, divisor
from kinevox.core.arrays import Floats, Ints, Mask, unit
from kinevox.core.camera import Camera
from kinevox.core.skeleton import BODY
from kinevox.geometry.lifting import DepthModel, lift_view
from kinevox.geometry.two_view import ViewPoses

# Keypoints are no finer than this, however small the person.
_FINEST_PX = 0.5
# How far a person's joints may move across the image between two sightings, and how long
# those may lie apart.
_JUMP_M, _SPEED_M_S, _GAP_S = 0.15, 3.0, 0.5
# A joint's velocity is read from its sightings up to this long before and after.
_VELOCITY_S = 0.11
# Poses closer than this in place or time share the detector's mistakes, and count as one.
_SAME_POSE_M, _SAME_POSE_S = 0.1, 0.2
_COMPARED_POSES = 800
_MOMENT_S = 0.4
_LINKED_AT_ONCE = 32  # sightings whose costs share one call, as most ticks have only a few


@dataclass(frozen=True, eq=False)
class LiftedPoses:
    """A row is one sighting's 13 body joints, on the camera's axes, for an average adult."""

    camera: Camera  # the intrinsics and the rotation that they were lifted with
    ticks: Ints  # (T,) those that were looked at
    tick: Ints  # (S,) ascending
    track: Ints  # (S,)
    seen: Mask  # (S, 13)
    points: Floats  # (S, 13, 3)
    lateral_sigma: Floats  # (S, 13) metres across the ray
    depth_sigma: Floats  # (S, 13) metres along it
    root_range: Floats  # (S,)
    velocity: Floats  # (S, 13, 2) of x/z and y/z, each tick
    novelty: Floats  # (S,) one over the number of sightings that are nearly the same

    def __len__(self) -> int:
        return len(self.tick)

    def __getitem__(self, rows: Ints | Mask) -> "LiftedPoses":
        return replace(self, **{name: getattr(self, name)[rows] for name in _COLUMNS})

    def joined(self, other: "LiftedPoses") -> "LiftedPoses":
        """With the same camera's poses at other ticks."""
        columns: Any = {n: np.concatenate([getattr(self, n), getattr(other, n)]) for n in _COLUMNS}
        both = replace(self, ticks=np.union1d(self.ticks, other.ticks), **columns)
        return both[np.argsort(both.tick, kind="stable")]

    def zoomed(self, zoom: float, barrel: float = 0.0) -> Floats:
        """`points` if the focal length is that many times the camera's, and distorts so."""
        if zoom == 1 and not barrel:
            return self.points
        rays = self.points * [1, 1, zoom]
        if barrel:
            rays[..., 2] *= divisor(
                barrel, (_length(self.points[..., :2]) / self.points[..., 2]) ** 2
            )
        centroid = self.points.mean(1, keepdims=True)
        further = _length(centroid * [1, 1, zoom]) - _length(centroid)
        return rays * ((_length(self.points) + further) / _length(rays))[..., None]

    def placed(self, layout: RigState, view: int) -> ViewPoses:
        """On the world's axes and the first view's clock, by a rig estimate."""
        return ViewPoses(
            origin=layout.centres[view],
            frame=self.tick + round(layout.lag[view] - layout.lag[0]),
            points=self.zoomed(layout.zoom[view], layout.barrel[view]) @ layout.rotation[view],
            seen=self.seen,
            lateral_sigma=self.lateral_sigma,
            depth_sigma=self.depth_sigma,
        )


_COLUMNS = [field.name for field in fields(LiftedPoses) if field.name not in ("camera", "ticks")]


def lift(detected: ViewSightings, camera: Camera, depth: DepthModel, tick_s: float) -> LiftedPoses:
    """The poses in a camera whose tilt is known."""
    return tracked(lift_each(detected, replace(camera, translation=np.zeros(3)), depth), tick_s)


def lift_each(detected: ViewSightings, camera: Camera, depth: DepthModel) -> LiftedPoses:
    """Each sighting alone: as a track of its own, at rest."""
    if not len(none := detected.tick):
        joints, each = np.zeros((0, len(BODY), 3)), np.zeros(0)
        sigma = joints[..., 0].copy()
        columns = none, none, sigma > 0, joints, sigma, sigma, each, joints[..., :2], each
        return LiftedPoses(camera, detected.ticks, *columns)
    rays = lift_view(detected.sightings, camera, depth)
    points = rays.points[:, BODY] @ camera.rotation.T
    points[..., 2] = np.maximum(points[..., 2], 0.05 * _length(points))
    pixel_m = rays.root_range[:, None] / camera.matrix[0, 0]
    return LiftedPoses(
        camera=camera,
        ticks=detected.ticks,
        tick=detected.tick,
        track=np.arange(len(rays)),
        seen=rays.confidence[:, BODY] > 0,
        points=points,
        lateral_sigma=np.hypot(rays.lateral_sigma[:, BODY], _FINEST_PX * pixel_m),
        depth_sigma=rays.depth_sigma[:, BODY],
        root_range=rays.root_range,
        velocity=np.zeros((*points.shape[:2], 2)),
        novelty=np.ones(len(rays)),
    )


def tracked(poses: LiftedPoses, tick_s: float) -> LiftedPoses:
    """With the tracks, velocities and novelties that the poses have among each other."""
    if not len(poses):
        return poses
    track = _tracks(poses.tick * tick_s, unit(poses.points), poses.root_range)
    slopes = poses.points[..., :2] / poses.points[..., 2:]
    velocity = _velocity(slopes, poses.tick, track, max(int(_VELOCITY_S / tick_s), 1))
    novelty = _novelty(_across_image(poses), _SAME_POSE_S / tick_s)
    return replace(poses, track=track, velocity=velocity, novelty=novelty)


def movement_m(poses: LiftedPoses, tick_s: float) -> float:
    """How far the liveliest tenth of the poses move their joints in a moment.

    It is from the product of two steps over nearly the same time, in which the noise cancels.
    """
    order, rows = np.lexsort((poses.tick, poses.track)), max(round(_MOMENT_S / tick_s), 1)
    track, places = poses.track[order], _across_image(poses)[order]
    start = np.flatnonzero(track[: -rows - 2] == track[rows + 2 :])
    inner, outer = (
        places[start + b] - places[start + a] for a, b in ((1, rows + 1), (0, rows + 2))
    )
    squares = (inner * outer).sum(-1).mean(1)
    return float(np.sqrt(max(np.percentile(squares, 90), 0))) if start.size else 0.0


def _across_image(poses: LiftedPoses) -> Floats:
    """(S, 13, 3): the joints at one range for all, so that its error moves nobody."""
    return unit(poses.points) * np.median(poses.root_range)


def _length(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def _tracks(time: Floats, directions: Floats, ranges: Floats) -> Ints:
    """Each sighting's track, named after its first row."""
    flat, times, track = directions.reshape(len(time), -1), time.tolist(), [*range(len(time))]
    latest: list[int] = []  # each track's last row
    right = 0
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff(time)) + 1).tolist(), len(time)]):
        latest = [row for row in latest if times[start] - times[row] <= _GAP_S]
        if stop > right:
            top, left, right = min(latest, default=start), start, stop + _LINKED_AT_ONCE
            moved = cdist(flat[top:right], flat[left:right]) * ranges[left:right] / len(BODY) ** 0.5
            waited = time[left:right] - time[top:right, None]
            possible = moved < _JUMP_M + _SPEED_M_S * waited
            cost = np.minimum(np.where(possible, moved + waited, np.inf), 2 * _GAP_S + _JUMP_M)
        links = linear_sum_assignment(
            cost[:, start - left : stop - left].take([row - top for row in latest], 0)
        )
        linked = {
            latest[before]: start + after
            for before, after in zip(links[0].tolist(), links[1].tolist(), strict=True)
            if possible[latest[before] - top, start + after - left]
        }
        for before, after in linked.items():
            track[after] = track[before]
        latest = [*(row for row in latest if row not in linked), *range(start, stop)]
    return np.array(track)


def _velocity(slopes: Floats, tick: Ints, track: Ints, reach: int) -> Floats:
    """The median of central differences, which leave out a sighting's own noise and outliers."""
    order = np.lexsort((tick, track))
    place = np.arange(len(order))
    first, last = (np.searchsorted(track[order], track[order], side) for side in ("left", "right"))
    differences = []
    for rows in range(1, reach + 1):
        before, after = (
            order[np.maximum(place - rows, first)],
            order[np.minimum(place + rows, last - 1)],
        )
        apart = np.maximum(tick[after] - tick[before], 1)
        differences.append((slopes[after] - slopes[before]) / apart[:, None, None])
    return np.median(differences, axis=0)[np.argsort(order)]


def _novelty(poses: Floats, least: float) -> Floats:
    flat = (poses - poses.mean((0, 1))).reshape(len(poses), -1).astype(np.float32)
    stride = -(-len(flat) // _COMPARED_POSES)
    flat /= _SAME_POSE_M * np.sqrt(2 * len(BODY))
    squares = (flat * flat).sum(1)
    alike = [
        np.exp(2 * flat[rows] @ flat[::stride].T - squares[rows, None] - squares[::stride]).sum(1)
        for rows in np.array_split(np.arange(len(flat)), stride)
    ]
    return 1 / np.maximum(stride * np.concatenate(alike), max(least, stride, 1))
