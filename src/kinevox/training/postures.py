"""New postures from a motion bank's poses.

People in a motion bank are performing: knees bent, arms busy, head up. People in footage mostly
stand about, so some poses are relaxed towards that.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats, unit
from kinevox.core.skeleton import ARMS, FACE, MIRROR, root
from kinevox.training.bodies import LINK_TO, NECK_LINK, TO_JOINTS, TO_LINKS, rotated

# Shares of the poses.
_BORROWED_ARMS = 0.3
_STRAIGHTER_KNEES = 0.6
_HANGING_ARMS = 0.25
_LYING = 0.025
# Every link is bent by about this many radians.
_BEND = 0.045

# What `loosen` turns, about which joints, and by about how many radians: the trunk, each arm,
# each forearm and each leg.
_LOOSENED = 0.3
_HINGES = [
    (range(11), [11, 12], 0.15),
    ([7, 9], [5], 0.4),
    ([8, 10], [6], 0.4),
    ([9], [7], 0.3),
    ([10], [8], 0.3),
    ([13, 15, 17, 18, 19], [11], 0.25),
    ([14, 16, 20, 21, 22], [12], 0.25),
]

_FACE_LINKS = [LINK_TO[joint] for joint in FACE.tolist()]
_ARM_LINKS = [[LINK_TO[7], LINK_TO[9]], [LINK_TO[8], LINK_TO[10]]]
_LEG_LINKS = [[LINK_TO[13], LINK_TO[15]], [LINK_TO[14], LINK_TO[16]]]


def vary(rng: np.random.Generator, poses: Floats, others: Floats) -> Floats:
    """Poses (P, 23, 3) over the origin and facing anywhere. Some borrow the arms of `others`."""
    count = len(poses)
    ground = poses[..., 2].min(-1)
    poses = poses - root(poses)[:, None]
    borrowed = (others[:, ARMS] - others[:, [5, 6] * 3]) @ _chest_axes(others).mT
    arms = borrowed @ _chest_axes(poses) + poses[:, [5, 6] * 3]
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

    A network that reads pictures must then look for each limb, and cannot go by habit.
    """
    ground, poses = poses[..., 2].min(-1), poses.copy()
    chosen = rng.random((len(poses), 1)) < _LOOSENED
    for moved, about, radians in _HINGES:
        turn = Rotation.from_rotvec(chosen * rng.normal(0, radians, (len(poses), 3))).as_matrix()
        pivot = poses[:, about].mean(1, keepdims=True)
        poses[:, moved] = (poses[:, moved] - pivot) @ turn + pivot
    poses[..., 2] += (ground - poses[..., 2].min(-1))[:, None]
    return poses


def _relaxed(rng: np.random.Generator, links: Floats, chest: Floats) -> Floats:
    count = len(links)
    legs = links[:, _LEG_LINKS]  # (P, side, link, 3)
    reach = legs.sum(2, keepdims=True)
    standing = reach[..., 2:] < -0.85 * np.linalg.norm(legs, axis=-1).sum(2)[..., None, None]
    share = rng.uniform(0.3, 0.9, count) * (rng.random(count) < _STRAIGHTER_KNEES)
    links[:, _LEG_LINKS] = _towards(legs, reach, share[:, None, None, None] * standing)
    hanging = rng.random((count, 1)) + rng.normal(0, 0.05, (count, 2)) < _HANGING_ARMS
    share = rng.uniform(0.5, 0.9, (count, 2)) * hanging * standing.all(1)[..., 0]
    links[:, _ARM_LINKS] = _towards(
        links[:, _ARM_LINKS], np.array([0, 0, -1.0]), share[..., None, None]
    )
    links[:, NECK_LINK] += rng.uniform(-0.01, 0.07, (count, 1)) * chest[:, 1]
    face = rotated(links[:, _FACE_LINKS] @ chest.mT, rng.normal(0, 0.2, count), axes=(1, 2))
    links[:, _FACE_LINKS] = rotated(face, rng.normal(0, 0.3, count)) @ chest
    return links


def _towards(links: Floats, direction: Floats, share: Floats) -> Floats:
    """Links turned that share of the way towards a direction, at their own lengths."""
    blend = (1 - share) * unit(links) + share * unit(direction)
    return unit(blend) * np.linalg.norm(links, axis=-1, keepdims=True)


def _chest_axes(poses: Floats) -> Floats:
    """(P, 3, 3), rows: to the left, forward and down."""
    across = poses[:, 5] - poses[:, 6]
    forward = np.cross(across, (poses[:, 5] + poses[:, 6]) / 2 - root(poses))
    return unit(np.stack([across, forward, np.cross(across, forward)], axis=1))
