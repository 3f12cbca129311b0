"""Sightings as rays in the world, with what is known of their depths."""

from dataclasses import dataclass, fields

import numpy as np

from kinevox.core.arrays import Floats, Ints, Mask, Objects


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

    def __getitem__(self, rows: Ints | Mask) -> "Rays":
        columns = [getattr(self, name)[rows] for name in _FIELDS]
        return Rays(*columns, *([] if self.heatmaps is None else [self.heatmaps[rows]]))

    def misses(self, joints: Floats) -> Floats:
        """(..., S, 23): how far each ray passes from its joint in poses (..., 23, 3)."""
        offsets = joints[..., None, :, :] - self.origin[:, None]
        along = np.maximum(np.einsum("...i,...i", offsets, self.direction), 0)
        return np.sqrt(np.maximum(np.einsum("...i,...i", offsets, offsets) - along * along, 0))


_FIELDS = [field.name for field in fields(Rays) if field.name != "heatmaps"]
