"""Random bodies: a motion bank's poses with other proportions and sizes.

Detectors do not put joints where motion capture does, and differ among themselves, most of all
in the hips. So every link of the skeleton gets a random length.
"""

import numpy as np
from numpy.typing import ArrayLike

from kinevox.core import skeleton
from kinevox.core.arrays import Floats
from kinevox.core.skeleton import EARS, ELBOWS, HIPS, JOINTS, KNEES, SHOULDERS, body_size, root

_PELVIS, _NECK, _HEAD = range(JOINTS, JOINTS + 3)
_MIDPOINTS = {_PELVIS: HIPS, _NECK: SHOULDERS, _HEAD: EARS}
# Groups of links that grow together, parents first: their parents, their children and their range.
_GROUPS: list[tuple[ArrayLike, ArrayLike, tuple[float, float]]] = [
    (_PELVIS, HIPS, (0.9, 1.55)),
    (_PELVIS, _NECK, (0.9, 1.25)),
    (_NECK, SHOULDERS, (0.8, 1.12)),
    (_NECK, _HEAD, (0.75, 1.2)),
    (_HEAD, EARS, (0.9, 1.25)),
    (_HEAD, [skeleton.NOSE, *skeleton.EYES], (0.85, 1.2)),
    (SHOULDERS, ELBOWS, (0.9, 1.12)),
    (ELBOWS, skeleton.WRISTS, (0.83, 1.08)),
    (HIPS, KNEES, (0.9, 1.1)),
    (KNEES, skeleton.ANKLES, (0.88, 1.06)),
    (skeleton.ANKLES[:, None], [skeleton.LEFT_FOOT, skeleton.RIGHT_FOOT], (0.8, 1.15)),
]
_LINKS = [(link, group) for group, row in enumerate(_GROUPS) for link in np.broadcast(*row[:2])]
# The index of the link that ends in each joint.
LINK_TO = {child: index for index, ((_, child), _) in enumerate(_LINKS)}
NECK_LINK = LINK_TO[_HEAD]
_GROUP_OF_LINK = np.array([group for _, group in _LINKS])
_LOWEST, _HIGHEST = np.array([limits for *_, limits in _GROUPS]).T

_CHILD_SIZES = (0.5, 0.85)
_ADULT_SIZE_SIGMA = 0.07


def _link_matrices() -> tuple[Floats, Floats]:
    """Matrices from joints to link vectors, and from those back to joints about the root."""
    nodes = np.eye(JOINTS + len(_MIDPOINTS), JOINTS)
    for node, pair in _MIDPOINTS.items():
        nodes[node, pair] = 0.5
    paths = np.zeros((len(nodes), len(_LINKS)))
    for index, ((parent, child), _) in enumerate(_LINKS):
        paths[child] = paths[parent]
        paths[child, index] = 1
    return np.array([nodes[child] - nodes[parent] for (parent, child), _ in _LINKS]), paths[:JOINTS]


TO_LINKS, TO_JOINTS = _link_matrices()


def random_sizes(rng: np.random.Generator, count: int, children: float) -> Floats:
    """Sizes against an average adult, with that fraction of children."""
    adults = rng.normal(1, _ADULT_SIZE_SIGMA, count)
    return np.where(rng.random(count) < children, rng.uniform(*_CHILD_SIZES, count), adults)


def rebuild(rng: np.random.Generator, poses: Floats, sizes: Floats) -> Floats:
    """Give each person of `poses` (T, P, 23, 3) random proportions and the given size.

    The root keeps its place on the floor, and the lowest point its height for that size.
    """
    scales = rng.uniform(_LOWEST, _HIGHEST, (len(sizes), len(_GROUPS)))[:, _GROUP_OF_LINK, None]
    bodies = TO_JOINTS @ (scales * (TO_LINKS @ poses))
    bodies *= (sizes / body_size(bodies).mean(0))[:, None, None]
    bodies[..., :2] += root(poses)[..., None, :2]
    bodies[..., 2] += (sizes * poses[..., 2].min(-1) - bodies[..., 2].min(-1))[..., None]
    return bodies


def rotated(poses: Floats, angles: Floats, axes: tuple[int, int] = (0, 1)) -> Floats:
    """Rotate each person (..., P, 23, 3) about the origin by their angle (P,), in that plane."""
    cos, sin = np.cos(angles)[:, None], np.sin(angles)[:, None]
    a, b = poses[..., axes[0]], poses[..., axes[1]]
    result = poses.copy()
    result[..., axes[0]], result[..., axes[1]] = cos * a - sin * b, sin * a + cos * b
    return result
