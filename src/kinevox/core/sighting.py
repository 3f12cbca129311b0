"""People as the cameras see them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.skeleton import JOINTS, MIRROR


@dataclass(frozen=True, eq=False)
class Sightings:
    """One frame's sightings. A row is one person in one view, and rows are sorted by view.

    A joint that was not seen has confidence 0, and any finite position. Depths are how much
    further from the camera a joint is than the mid-hip, in metres for an average adult. They
    are NaN where the source has none, and the depth network then supplies them.
    """

    view: Ints  # (S,)
    keypoints: Floats  # (S, 23, 2) pixels, as filmed: lens distortion is still in them
    confidence: Floats  # (S, 23) from 0 to 1
    depth: Floats  # (S, 23)
    depth_sigma: Floats  # (S, 23)

    @classmethod
    def in_view(
        cls,
        view: int,
        keypoints: Floats,
        confidence: Floats,
        depth: Floats | None = None,
        depth_sigma: Floats | None = None,
    ) -> "Sightings":
        """The people of one view."""
        unknown = np.full(confidence.shape, np.nan)
        return cls(
            np.full(len(keypoints), view),
            keypoints,
            confidence,
            unknown if depth is None else depth,
            unknown if depth_sigma is None else depth_sigma,
        )

    @classmethod
    def join(cls, parts: Sequence["Sightings"]) -> "Sightings":
        """All the parts' rows, sorted by view and otherwise in the order given."""
        parts = parts or [cls.in_view(0, np.zeros((0, JOINTS, 2)), np.zeros((0, JOINTS)))]
        joined = cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))
        return joined[np.argsort(joined.view, kind="stable")]

    def __len__(self) -> int:
        return len(self.view)

    def __getitem__(self, rows: Ints | Mask) -> "Sightings":
        return Sightings(*(getattr(self, f.name)[rows] for f in fields(self)))

    def with_mirrors(self) -> "Sightings":
        """Twice the rows: each sighting, and then the same with left and right exchanged."""
        rows = np.repeat(np.arange(len(self)), 2)
        order = rows[:, None], np.tile([np.arange(JOINTS), MIRROR], (len(self), 1))
        depth = self.depth[order]
        depth[1::2] = np.nan  # a detector that mistook the sides mistook front and back too
        points, confidence, sigma = (
            self.keypoints[order],
            self.confidence[order],
            self.depth_sigma[order],
        )
        return Sightings(self.view[rows], points, confidence, depth, sigma)

    @property
    def boxes(self) -> Floats:
        """(S, 4): left, top, right and bottom of the seen keypoints."""
        seen = self.confidence[..., None] > 0
        low = np.where(seen, self.keypoints, np.inf).min(1)
        return np.concatenate([low, np.where(seen, self.keypoints, -np.inf).max(1)], axis=1)
