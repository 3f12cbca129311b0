"""Root and joint depths, with their uncertainty, from 2D keypoints.

The network looks through a virtual camera that is level, aimed at the sighting and zoomed to
fit it, so it never learns a lens or a rig. For each sighting it gives:

- the root's range for an average adult, and the root's height above the ground;
- each joint's depth beyond the root;
- each joint's place in the picture, which is a guess at unseen joints and, through its sigma,
  says how far a seen one can be trusted.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinevox.core.arrays import Floats, Ints, unit
from kinevox.core.camera import level_axes
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import BODY, HIPS, JOINTS, body_size, root
from kinevox.voxel.rays import Rays

Model = Callable[[Floats], Sequence[Floats]]

FEATURES = 4 * JOINTS + 3
# The exported network takes this many sightings at once, to share one pass over its weights.
BLOCK = 16
ROOT_TARGETS = _RANGE, _DROP = [0, 1]
DEPTH_TARGETS = slice(2, 2 + JOINTS)
_PLACES = slice(2 + JOINTS, 2 + 3 * JOINTS)
TARGETS = 2 + 3 * JOINTS

# Below this a keypoint is a detector's guess, and the network's own is better.
MIN_CONFIDENCE = 0.1
# Fewer body joints than this say too little about a person to place or to match them.
MIN_BODY_JOINTS = 4
# An adult's keypoints lie about this far from their middle. It brings the targets near zero.
_BODY_SPREAD_M = 0.5
# A detector's depths err where its keypoints do, so they add less than their sigma promises.
_OWN_DEPTH_DOUBT = 1.5


def usable(sightings: Sightings) -> Ints:
    """The rows that have enough joints, and not all on one spot."""
    seen = sightings.confidence[:, BODY] >= MIN_CONFIDENCE
    points = sightings.keypoints[:, BODY]
    first = points[np.arange(len(points)), seen.argmax(1)]
    apart = (seen[..., None] * np.abs(points - first[:, None])).max((1, 2), initial=0) > 1
    return np.flatnonzero((seen.sum(1) >= MIN_BODY_JOINTS) & apart)


@dataclass(frozen=True, eq=False)
class CloseUps:
    """Usable sightings, each seen through its own virtual camera."""

    sightings: Sightings
    origin: Floats  # (S, 3)
    direction: Floats  # (S, 23, 3)
    confidence: Floats  # (S, 23)
    axes: Floats  # (S, 3, 3) rows: right, up, forward
    zoom: Floats  # (S,) the keypoints' spread, in radians
    places: Floats  # (S, 23, 2) in spreads; 0 where unseen

    @classmethod
    def of(cls, sightings: Sightings, rig: Rig) -> "CloseUps":
        direction = np.empty((len(sightings), JOINTS, 3))
        bounds = np.searchsorted(sightings.view, np.arange(len(rig) + 1))
        for camera, start, stop in zip(rig.cameras, bounds, bounds[1:], strict=False):
            if stop > start:
                direction[start:stop] = camera.directions(sightings.keypoints[start:stop])
        confidence = sightings.confidence * (sightings.confidence >= MIN_CONFIDENCE)
        share = np.zeros(confidence.shape)
        share[:, BODY] = confidence[:, BODY] > 0
        share /= share.sum(1, keepdims=True)
        axes = level_axes((share[:, None] @ direction)[:, 0]) * [[1], [-1], [1]]
        slopes = _slopes(direction, axes) * (confidence > 0)[..., None]
        zoom = np.sqrt((share * (slopes * slopes).sum(-1)).sum(1))
        origin = rig.centres[sightings.view]
        return cls(
            sightings, origin, direction, confidence, axes, zoom, slopes / zoom[:, None, None]
        )

    def features(self) -> Floats:
        """The network's input: (S, FEATURES)."""
        parts = [
            self.places.reshape(len(self.zoom), -1),
            self.confidence > 0,
            self.confidence,
            3 * self.axes[:, 1:, 2] - [2, 0],
            5 * self.zoom[:, None],
        ]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def targets(self, joints: Floats, ground: Floats) -> Floats:
        """What the network should say of people (S, 23, 3) on ground at heights (S,)."""
        size = body_size(joints)
        offsets = joints - self.origin[:, None]
        root_range = np.linalg.norm(root(offsets), axis=-1)
        places = _slopes(offsets, self.axes) / self.zoom[:, None, None] - self.places
        parts = [
            np.log(root_range / size * self.zoom / _BODY_SPREAD_M)[:, None],
            _BODY_SPREAD_M * ((root(joints)[:, 2] - ground) / root_range / self.zoom)[:, None],
            (np.linalg.norm(offsets, axis=-1) - root_range[:, None]) / size[:, None],
            _BODY_SPREAD_M * places.reshape(len(size), -1),
        ]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def rays(self, value: Floats, sigma: Floats) -> Rays:
        """The inverse of `targets`, for the network's output."""
        shape = self.places.shape
        growth = np.exp(value[:, _RANGE].astype(float))
        per_radian = self.zoom / _BODY_SPREAD_M
        places = self.places + value[:, _PLACES].reshape(shape) / _BODY_SPREAD_M
        guess = unit((places * self.zoom[:, None, None]) @ self.axes[:, :2] + self.axes[:, 2:])
        seen = self.confidence > 0
        # A seen joint keeps the detector's ray, which is off by the correction that it forgoes.
        forgone = value[:, _PLACES].reshape(shape) * seen[..., None]
        miss_sigma = np.sqrt((sigma[:, _PLACES].reshape(shape) ** 2 + forgone**2).mean(-1))
        miss_sigma = miss_sigma * growth[:, None]
        depth, depth_sigma = _with_own_depths(
            value[:, DEPTH_TARGETS], sigma[:, DEPTH_TARGETS], self.sightings
        )
        return Rays(
            view=self.sightings.view,
            origin=self.origin,
            direction=np.where(seen[..., None], self.direction, guess),
            confidence=self.confidence.astype(float),
            miss_sigma=miss_sigma,
            depth=depth,
            depth_sigma=depth_sigma,
            root_direction=unit(root(guess)),
            root_sigma=miss_sigma[:, HIPS].mean(1),
            root_range=growth / per_radian,
            range_sigma=sigma[:, _RANGE].astype(float),
            drop=value[:, _DROP] * per_radian,
            drop_sigma=sigma[:, _DROP] * per_radian,
        )


def estimate_rays(sightings: Sightings, rig: Rig, model: Model) -> Rays:
    """Rays and depths for at least one sighting, all of them `usable`."""
    close_ups = CloseUps.of(sightings, rig)
    rays = close_ups.rays(*model(close_ups.features()))
    if sightings.heatmaps is None:
        return rays
    # The backbone's own Depth Estimator says where its roots are.
    forward = np.array([camera.rotation[2] for camera in rig.cameras])[rays.view]
    depth, sigma = np.array(
        [(row.root_depth, row.root_depth_sigma) for row in sightings.heatmaps]
    ).T
    root_range = depth / np.vecdot(rays.root_direction, forward)
    return replace(rays, root_range=root_range, range_sigma=sigma, heatmaps=sightings.heatmaps)


def _with_own_depths(depth: Floats, sigma: Floats, sightings: Sightings) -> tuple[Floats, Floats]:
    """Blend in a detector's own depths. Both come from one picture, so they add no certainty."""
    own = np.isfinite(sightings.depth)
    share = np.where(
        own, sigma**2 / (sigma**2 + (_OWN_DEPTH_DOUBT * sightings.depth_sigma) ** 2), 0
    )
    return depth + share * np.where(own, sightings.depth - depth, 0), sigma.astype(float)


def _slopes(directions: Floats, axes: Floats) -> Floats:
    local = directions @ axes.transpose(0, 2, 1)
    return local[..., :2] / np.maximum(local[..., 2:], 0.05)
