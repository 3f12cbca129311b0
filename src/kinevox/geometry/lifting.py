"""Single-view lifting: root and joint depths, with their uncertainty, from 2D keypoints.

The network looks through a virtual camera that is level, aimed at the sighting and zoomed to
fit it, so it never learns intrinsics or a rig. For each sighting it gives:

- the root's range for an average adult, and the root's height above the ground;
- each joint's depth beyond the root;
- each joint's place in the image, which is a guess at unseen joints and, through its sigma,
  says how far a seen one can be trusted.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.camera import Camera, level_axes
from kinevox.core.jit import dot, kernel
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import BODY, JOINTS, LEFT_HIP, RIGHT_HIP, body_size, root
from kinevox.geometry.rays import Rays

DepthModel = Callable[[Floats], Sequence[Floats]]

FEATURES = 4 * JOINTS + 3
# The exported network takes this many sightings at once, to share one pass over its weights.
BLOCK = 16
ROOT_TARGETS = _RANGE, _DROP = [0, 1]
DEPTH_TARGETS = slice(2, 2 + JOINTS)
_FIRST_PLACE = 2 + JOINTS
TARGETS = 2 + 3 * JOINTS

# Below this a keypoint is a detector's guess, and the network's own is better.
MIN_CONFIDENCE = 0.1
# Fewer body joints than this say too little about a person to place or to match them.
MIN_BODY_JOINTS = 4
# An adult's keypoints lie about this far from their centroid. It brings the targets near zero.
_BODY_SPREAD_M = 0.5
# A detector's depths err where its keypoints do, so they add less than their sigma promises.
_OWN_DEPTH_INFLATION = 1.5
_UPWARDS = np.array([[1.0], [-1], [1]])  # from a camera's axes, whose second points down


def usable(sightings: Sightings) -> Ints:
    """The rows that have enough joints, and not all at one pixel."""
    seen = sightings.confidence[:, BODY] >= MIN_CONFIDENCE
    points = sightings.keypoints[:, BODY]
    first = points[np.arange(len(points)), seen.argmax(1)]
    apart = (seen[..., None] * np.abs(points - first[:, None])).max((1, 2), initial=0) > 1
    return np.flatnonzero((seen.sum(1) >= MIN_BODY_JOINTS) & apart)


@dataclass(frozen=True, eq=False)
class VirtualViews:
    """Usable sightings, each seen through its own virtual camera."""

    sightings: Sightings
    origin: Floats  # (S, 3)
    direction: Floats  # (S, 23, 3)
    confidence: Floats  # (S, 23)
    axes: Floats  # (S, 3, 3) rows: right, up, forward
    zoom: Floats  # (S,) the keypoints' spread, in radians
    places: Floats  # (S, 23, 2) in spreads; 0 where unseen

    @classmethod
    def of(cls, sightings: Sightings, rig: Rig) -> "VirtualViews":
        direction = np.empty((len(sightings), JOINTS, 3))
        bounds = np.searchsorted(sightings.view, np.arange(len(rig) + 1))
        for camera, start, stop in zip(rig.cameras, bounds, bounds[1:], strict=False):
            if stop > start:
                direction[start:stop] = camera.directions(sightings.keypoints[start:stop])
        confidence = sightings.confidence * (sightings.confidence >= MIN_CONFIDENCE)
        axes = level_axes(_centroids(direction, confidence)) * _UPWARDS
        zoom, places = _zoomed(_slopes(direction, axes), confidence)
        origin = rig.centres[sightings.view]
        return cls(sightings, origin, direction, confidence, axes, zoom, places)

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
        """The network's targets for people (S, 23, 3) on ground at heights (S,)."""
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
        value, sigma = value.astype(float), sigma.astype(float)
        growth, per_radian = np.exp(value[:, _RANGE]), self.zoom / _BODY_SPREAD_M
        direction, root_direction, lateral_sigma = _aimed(
            self.direction, self.confidence, self.axes, self.zoom, self.places, value, sigma
        )
        depth_sigma = sigma[:, DEPTH_TARGETS].copy()
        own = self.sightings.depth, self.sightings.depth_sigma
        return Rays(
            view=self.sightings.view,
            origin=self.origin,
            direction=direction,
            confidence=self.confidence.astype(float),
            lateral_sigma=lateral_sigma,
            depth=_with_own_depths(value[:, DEPTH_TARGETS].copy(), depth_sigma, *own),
            depth_sigma=depth_sigma,
            root_direction=root_direction,
            root_sigma=(lateral_sigma[:, LEFT_HIP] + lateral_sigma[:, RIGHT_HIP]) / 2,
            root_range=growth / per_radian,
            range_sigma=sigma[:, _RANGE].copy(),
            drop=value[:, _DROP] * per_radian,
            drop_sigma=sigma[:, _DROP] * per_radian,
        )


def estimate_rays(sightings: Sightings, rig: Rig, model: DepthModel) -> Rays:
    """Rays and depths for at least one sighting, all of them `usable`."""
    virtual = VirtualViews.of(sightings, rig)
    rays = virtual.rays(*model(virtual.features()))
    if sightings.heatmaps is None:
        return rays
    # The backbone's own Depth Estimator says where its roots are.
    forward = np.array([camera.rotation[2] for camera in rig.cameras])[rays.view]
    depth, sigma = np.array(
        [(row.root_depth, row.root_depth_sigma) for row in sightings.heatmaps]
    ).T
    root_range = depth / np.vecdot(rays.root_direction, forward)
    return replace(rays, root_range=root_range, range_sigma=sigma, heatmaps=sightings.heatmaps)


def lift_view(sightings: Sightings, camera: Camera, model: DepthModel) -> Rays:
    """`estimate_rays` for one camera's sightings, which may be of many frames."""
    alone = replace(sightings, view=np.zeros(len(sightings), int))
    return estimate_rays(alone, Rig((camera,)), model)


@kernel
def _centroids(direction: Floats, confidence: Floats) -> Floats:
    """(S, 3): towards the centroid of each sighting's body joints."""
    centroids = np.zeros((len(direction), 3))
    for s in range(len(direction)):
        for k in BODY:
            for i in range(3):
                centroids[s, i] += direction[s, k, i] * (confidence[s, k] > 0)
    return centroids


@kernel
def _slopes(directions: Floats, axes: Floats) -> Floats:
    """Directions (S, 23, 3) as places (S, 23, 2) in the virtual cameras' images."""
    slopes, local = np.empty((len(axes), JOINTS, 2)), np.empty(3)
    for s in range(len(axes)):
        for k in range(JOINTS):
            x, y, z = directions[s, k, 0], directions[s, k, 1], directions[s, k, 2]
            for i in range(3):
                local[i] = x * axes[s, i, 0] + y * axes[s, i, 1] + z * axes[s, i, 2]
            for i in range(2):
                slopes[s, k, i] = local[i] / max(local[2], 0.05)
    return slopes


@kernel
def _zoomed(slopes: Floats, confidence: Floats) -> tuple[Floats, Floats]:
    """The last two fields of `VirtualViews`."""
    zoom, places = np.empty(len(slopes)), np.empty(slopes.shape)
    for s in range(len(slopes)):
        total = seen = 0.0
        for k in BODY:
            if confidence[s, k] > 0:
                total, seen = total + slopes[s, k, 0] ** 2 + slopes[s, k, 1] ** 2, seen + 1
        zoom[s] = np.sqrt(total / seen)
        for k in range(JOINTS):
            for i in range(2):
                places[s, k, i] = slopes[s, k, i] / zoom[s] if confidence[s, k] > 0 else 0
    return zoom, places


@kernel
def _aimed(
    seen: Floats,
    confidence: Floats,
    axes: Floats,
    zoom: Floats,
    places: Floats,
    value: Floats,
    sigma: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Each joint's ray, the root's, and each joint's standard deviation across its ray."""
    direction, root_direction = seen.copy(), np.zeros((len(seen), 3))
    lateral_sigma, guess = np.empty(confidence.shape), np.empty(3)
    for s in range(len(seen)):
        growth = np.exp(value[s, _RANGE])
        for k in range(JOINTS):
            at = _FIRST_PLACE + 2 * k
            x = zoom[s] * (places[s, k, 0] + value[s, at] / _BODY_SPREAD_M)
            y = zoom[s] * (places[s, k, 1] + value[s, at + 1] / _BODY_SPREAD_M)
            for i in range(3):
                guess[i] = x * axes[s, 0, i] + y * axes[s, 1, i] + axes[s, 2, i]
                guess[i] /= np.sqrt(x * x + y * y + 1)
                root_direction[s, i] += guess[i] * (k in (LEFT_HIP, RIGHT_HIP))
                direction[s, k, i] = seen[s, k, i] if confidence[s, k] > 0 else guess[i]
            # A seen joint keeps the detector's ray, which is off by the correction that it forgoes.
            forgone = (value[s, at] ** 2 + value[s, at + 1] ** 2) * (confidence[s, k] > 0)
            variance = (sigma[s, at] ** 2 + sigma[s, at + 1] ** 2 + forgone) / 2
            lateral_sigma[s, k] = growth * np.sqrt(variance)
        root_direction[s] /= np.sqrt(dot(root_direction[s], root_direction[s]))
    return direction, root_direction, lateral_sigma


@kernel
def _with_own_depths(depth: Floats, sigma: Floats, own: Floats, own_sigma: Floats) -> Floats:
    """Blend in a detector's own depths. Both come from one image, so they add no certainty."""
    for at in np.ndindex(depth.shape):
        if np.isfinite(own[at]):
            share = sigma[at] ** 2 / (sigma[at] ** 2 + (_OWN_DEPTH_INFLATION * own_sigma[at]) ** 2)
            depth[at] += share * (own[at] - depth[at])
    return depth
