"""Random rigs, from a small room to a hall, and from the floor to the ceiling."""

import numpy as np

from kinevox.core.camera import aimed_camera
from kinevox.core.rig import Rig

_SIZES = ((1920, 1080), (1280, 960), (1080, 1920))


def random_rig(rng: np.random.Generator, views: int, radius: float) -> Rig:
    """Cameras around an area of that radius about the origin. Each sees most of it."""
    arc = 2 * np.pi if rng.random() < 0.7 else rng.uniform(0.3, 1) * 2 * np.pi
    headings = rng.uniform(0, 2 * np.pi) + arc * (np.arange(views) + rng.random(views)) / views
    cameras = []
    for view, heading in enumerate(headings):
        distance = radius + np.exp(rng.uniform(np.log(1.2), np.log(9)))
        height = rng.uniform(0.5, 3.2) if rng.random() < 0.85 else rng.uniform(3, 6)
        centre = np.array([distance * np.cos(heading), distance * np.sin(heading), height])
        target = rng.normal([0, 0, 0.9], [0.2 * radius, 0.2 * radius, 0.15])
        reach = rng.uniform(0.6, 1.2) * (radius + 1) / np.linalg.norm(target - centre)
        size = _SIZES[rng.integers(len(_SIZES))]
        cameras.append(aimed_camera(str(view), centre, target, 2 * np.arctan(reach), size))
    return Rig(tuple(cameras))


def ring_rig(rng: np.random.Generator, views: int, radius: float) -> Rig:
    """Cameras set up with care: evenly spread above head height, each seeing the whole area."""
    headings = rng.uniform(0, 2 * np.pi) + rng.normal(np.arange(views), 0.1) * 2 * np.pi / max(
        views, 3
    )
    distance = 1.25 * radius + 2.5
    cameras = []
    for view, heading in enumerate(headings):
        centre = np.array(
            [distance * np.cos(heading), distance * np.sin(heading), rng.uniform(2, 3.5)]
        )
        cameras.append(
            aimed_camera(str(view), centre, np.array([0, 0, 1.0]), np.radians(75), _SIZES[0])
        )
    return Rig(tuple(cameras))
