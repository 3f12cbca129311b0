"""Sightings as rays in the world, with what is known of their depths."""

from dataclasses import dataclass, fields

import numpy as np

from kinevox.core.arrays import Floats, Ints, Objects
from kinevox.core.jit import kernel


@dataclass(frozen=True, eq=False)
class Rays:
    """A row is one sighting. Lengths are metres for an average adult, and grow with size.

    A joint that was not seen has confidence 0, and the depth network's guess as its ray.
    """

    view: Ints  # (S,)
    origin: Floats  # (S, 3)
    direction: Floats  # (S, 23, 3) unit
    confidence: Floats  # (S, 23)
    miss_sigma: Floats  # (S, 23) how far the ray may pass from its joint
    depth: Floats  # (S, 23) the joint's range less the root's
    depth_sigma: Floats  # (S, 23)
    root_direction: Floats  # (S, 3) unit
    root_sigma: Floats  # (S,) how far that ray may pass from the root
    root_range: Floats  # (S,)
    range_sigma: Floats  # (S,) as a share of the range
    drop: Floats  # (S,) the root's height above the ground, as a share of the range
    drop_sigma: Floats  # (S,)
    heatmaps: Objects | None = None  # (S,) as in `Sightings`

    def __len__(self) -> int:
        return len(self.view)

    def __getitem__(self, rows: Ints) -> "Rays":
        columns = [getattr(self, name).take(rows, 0) for name in _FIELDS]
        return Rays(*columns, *([] if self.heatmaps is None else [self.heatmaps[rows]]))


_FIELDS = [field.name for field in fields(Rays) if field.name != "heatmaps"]


@kernel
def ray_distance(point: Floats, origin: Floats, direction: Floats) -> float:
    """How far a ray passes from a point. It begins at its origin."""
    x, y, z = point[0] - origin[0], point[1] - origin[1], point[2] - origin[2]
    along = max(x * direction[0] + y * direction[1] + z * direction[2], 0)
    return np.sqrt(max(x * x + y * y + z * z - along * along, 0))
