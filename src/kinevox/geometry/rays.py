"""Sightings as rays in the world, with what is known of their depths."""

from dataclasses import dataclass, fields

import numpy as np

from kinevox.core.arrays import Floats, Ints, Objects
from kinevox.core.jit import dot, kernel


@dataclass(frozen=True, eq=False)
class Rays:
    """A row is one sighting. Lengths are metres for an average adult, and grow with size.

    A joint that was not seen has confidence 0, and the depth network's guess as its ray.
    """

    view: Ints  # (S,)
    origin: Floats  # (S, 3)
    direction: Floats  # (S, 23, 3) unit
    confidence: Floats  # (S, 23)
    lateral_sigma: Floats  # (S, 23) the standard deviation across the ray
    depth: Floats  # (S, 23) the joint's range less the root's
    depth_sigma: Floats  # (S, 23)
    root_direction: Floats  # (S, 3) unit
    root_sigma: Floats  # (S,) the standard deviation across that ray
    root_range: Floats  # (S,)
    range_sigma: Floats  # (S,) as a share of the range
    drop: Floats  # (S,) the root's height above the ground, as a share of the range
    drop_sigma: Floats  # (S,)
    heatmaps: Objects | None = None  # (S,) as in `Sightings`

    @property
    def points(self) -> Floats:
        """(S, 23, 3): the lifted poses, from each camera and for an average adult."""
        return self.direction * self.ranges[..., None]

    @property
    def ranges(self) -> Floats:
        """(S, 23): each joint's distance from its camera."""
        return self.root_range[:, None] + self.depth

    def __len__(self) -> int:
        return len(self.view)

    def __getitem__(self, rows: Ints) -> "Rays":
        columns = [getattr(self, name).take(rows, 0) for name in _FIELDS]
        return Rays(*columns, *([] if self.heatmaps is None else [self.heatmaps[rows]]))


_FIELDS = [field.name for field in fields(Rays) if field.name != "heatmaps"]


@kernel
def ray_residual(point: Floats, origin: Floats, direction: Floats) -> tuple[float, float]:
    """A point's range along a ray, and its squared distance from it. Rays begin at their origin."""
    x, y, z = point[0] - origin[0], point[1] - origin[1], point[2] - origin[2]
    along = max(x * direction[0] + y * direction[1] + z * direction[2], 0)
    return along, max(x * x + y * y + z * z - along * along, 0)


@kernel
def ray_distance(point: Floats, origin: Floats, direction: Floats) -> float:
    """The point-to-ray distance."""
    return np.sqrt(ray_residual(point, origin, direction)[1])


@kernel
def triangulate_rays(
    gap: Floats, first: Floats, second: Floats, lateral: float, along_a: float, along_b: float
) -> tuple[float, float, float]:
    """Two-ray triangulation with a Gaussian prior on each ray's depth.

    `gap` (3,) is the first ray's point less the second's. Its covariance has the variance
    `lateral` in every direction, plus `along_a` and `along_b` along the two unit rays. Gives the
    gap's chi-squared, and how far each point moves along its ray.
    """
    cosine, gap_a, gap_b = dot(first, second), dot(gap, first), dot(gap, second)
    determinant = (along_a + lateral) * (along_b + lateral) - cosine**2 * along_a * along_b
    x = along_a * (cosine * along_b * gap_b - (along_b + lateral) * gap_a) / determinant
    y = along_b * ((along_a + lateral) * gap_b - cosine * along_a * gap_a) / determinant
    return max(dot(gap, gap) + x * gap_a - y * gap_b, 0) / lateral, x, y
