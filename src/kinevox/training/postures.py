"""New postures from a motion bank's poses.

People in a motion bank are performing: knees bent, arms busy, head up. People in footage mostly
stand about, so some poses are relaxed towards that.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats, Ints, unit
from kinevox.core.skeleton import (
    ARMS,
    FACE,
    HIPS,
    LEFT_ANKLE,
    LEFT_ELBOW,
    LEFT_FOOT,
    LEFT_HIP,
    LEFT_KNEE,
    LEFT_SHOULDER,
    LEFT_WRIST,
    MIRROR,
    RIGHT_ANKLE,
    RIGHT_ELBOW,
    RIGHT_FOOT,
    RIGHT_HIP,
    RIGHT_KNEE,
    RIGHT_SHOULDER,
    RIGHT_WRIST,
    SHOULDERS,
    root,
)
from kinevox.training.bodies import LINK_TO, NECK_LINK, TO_JOINTS, TO_LINKS, rotated

# Fractions of the poses.
_BORROWED_ARMS = 0.3
_STRAIGHTER_KNEES = 0.4
_HANGING_ARMS = 0.25
_LYING = 0.025
# Every link is bent by about this many radians.
_BEND = 0.045

# What `loosen` rotates, about which joints, and by about how many radians: the trunk, each arm,
# each forearm and each leg.
_LOOSENED = 0.3
_HINGES: list[tuple[list[int], Ints | list[int], float]] = [
    ([*FACE, *ARMS], HIPS, 0.15),
    ([LEFT_ELBOW, LEFT_WRIST], [LEFT_SHOULDER], 0.4),
    ([RIGHT_ELBOW, RIGHT_WRIST], [RIGHT_SHOULDER], 0.4),
    ([LEFT_WRIST], [LEFT_ELBOW], 0.3),
    ([RIGHT_WRIST], [RIGHT_ELBOW], 0.3),
    ([LEFT_KNEE, LEFT_ANKLE, *LEFT_FOOT], [LEFT_HIP], 0.25),
    ([RIGHT_KNEE, RIGHT_ANKLE, *RIGHT_FOOT], [RIGHT_HIP], 0.25),
]

_FACE_LINKS = [LINK_TO[joint] for joint in FACE.tolist()]
_ARM_LINKS = [
    [LINK_TO[LEFT_ELBOW], LINK_TO[LEFT_WRIST]],
    [LINK_TO[RIGHT_ELBOW], LINK_TO[RIGHT_WRIST]],
]
_LEG_LINKS = [
    [LINK_TO[LEFT_KNEE], LINK_TO[LEFT_ANKLE]],
    [LINK_TO[RIGHT_KNEE], LINK_TO[RIGHT_ANKLE]],
]


def vary(rng: np.random.Generator, poses: Floats, others: Floats) -> Floats:
    """Poses (P, 23, 3) over the origin and facing anywhere. Some borrow the arms of `others`."""
    count = len(poses)
    ground = poses[..., 2].min(-1)
    poses = poses - root(poses)[:, None]
    borrowed = (others[:, ARMS] - others[:, [*SHOULDERS] * 3]) @ _chest_axes(others).mT
    arms = borrowed @ _chest_axes(poses) + poses[:, [*SHOULDERS] * 3]
    poses[:, ARMS] = np.where(rng.random((count, 1, 1)) < _BORROWED_ARMS, arms, poses[:, ARMS])
    poses = np.where(rng.random((count, 1, 1)) < 0.5, poses[:, MIRROR] * [-1, 1, 1], poses)
    links = _relaxed(rng, TO_LINKS @ poses, _chest_axes(poses))
    bend = _BEND * np.linalg.norm(links, axis=-1, keepdims=True) * rng.normal(size=links.shape)
    poses = rotated(TO_JOINTS @ (links + bend), rng.uniform(0, 2 * np.pi, count))
    lying = rng.random(count) < _LYING
    poses = rotated(poses, rng.normal(0, 0.03, count) + lying * np.pi / 2, axes=(0, 2))
    poses[..., 2] += (np.where(lying, 0.05, ground) - poses[..., 2].min(-1))[:, None]
    return rotated(poses, rng.uniform(0, 2 * np.pi, count))


def loosen(rng: np.random.Generator, poses: Floats) -> Floats:
    """Some of the poses (P, 23, 3) with their limbs flung wider than a motion bank has them.

    An image network must then look for each limb, and cannot go by habit.
    """
    ground, poses = poses[..., 2].min(-1), poses.copy()
    chosen = rng.random((len(poses), 1)) < _LOOSENED
    for moved, about, radians in _HINGES:
        rotation = Rotation.from_rotvec(
            chosen * rng.normal(0, radians, (len(poses), 3))
        ).as_matrix()
        pivot = poses[:, about].mean(1, keepdims=True)
        poses[:, moved] = (poses[:, moved] - pivot) @ rotation + pivot
    poses[..., 2] += (ground - poses[..., 2].min(-1))[:, None]
    return poses


def _relaxed(rng: np.random.Generator, links: Floats, chest: Floats) -> Floats:
    count = len(links)
    legs = links[:, _LEG_LINKS]  # (P, side, link, 3)
    reach = legs.sum(2, keepdims=True)
    standing = reach[..., 2:] < -0.85 * np.linalg.norm(legs, axis=-1).sum(2)[..., None, None]
    fraction = rng.uniform(0.3, 0.9, count) * (rng.random(count) < _STRAIGHTER_KNEES)
    links[:, _LEG_LINKS] = _towards(legs, reach, fraction[:, None, None, None] * standing)
    hanging = rng.random((count, 1)) + rng.normal(0, 0.05, (count, 2)) < _HANGING_ARMS
    fraction = rng.uniform(0.5, 0.9, (count, 2)) * hanging * standing.all(1)[..., 0]
    links[:, _ARM_LINKS] = _towards(
        links[:, _ARM_LINKS], np.array([0, 0, -1.0]), fraction[..., None, None]
    )
    links[:, NECK_LINK] += rng.uniform(-0.01, 0.07, (count, 1)) * chest[:, 1]
    face = rotated(links[:, _FACE_LINKS] @ chest.mT, rng.normal(0, 0.2, count), axes=(1, 2))
    links[:, _FACE_LINKS] = rotated(face, rng.normal(0, 0.3, count)) @ chest
    return links


def _towards(links: Floats, direction: Floats, fraction: Floats) -> Floats:
    """Links rotated that fraction of the way towards a direction, at their own lengths."""
    blend = (1 - fraction) * unit(links) + fraction * unit(direction)
    return unit(blend) * np.linalg.norm(links, axis=-1, keepdims=True)


def _chest_axes(poses: Floats) -> Floats:
    """(P, 3, 3), rows: to the left, forward and down."""
    across = poses[:, LEFT_SHOULDER] - poses[:, RIGHT_SHOULDER]
    forward = np.cross(
        across, (poses[:, LEFT_SHOULDER] + poses[:, RIGHT_SHOULDER]) / 2 - root(poses)
    )
    return unit(np.stack([across, forward, np.cross(across, forward)], axis=1))
