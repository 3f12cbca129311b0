"""People as the cameras see them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from kinevox.core.arrays import Floats, Ints, Mask, Objects
from kinevox.core.errors import KinevoxError
from kinevox.core.skeleton import COCO_JOINTS, JOINTS, MIRROR

# The torso, the thighs and the shanks, each in CIELAB.
COLOURS = (3, 3)
_BOTH_WAYS = np.concatenate([np.arange(JOINTS), MIRROR])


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
    # (S,) `Heatmaps`. The voxel stage then projects those, and not the keypoints.
    heatmaps: Objects | None = None
    # (S, *COLOURS) where there were images. NaN for a part that was not seen.
    colours: Floats | None = None

    @classmethod
    def in_view(
        cls,
        view: int,
        keypoints: Floats,
        confidence: Floats,
        depth: Floats | None = None,
        depth_sigma: Floats | None = None,
    ) -> "Sightings":
        """The people of one view, with all 23 joints or with COCO's 17. NaN marks an unseen one."""
        keypoints, confidence = np.asarray(keypoints, float), np.asarray(confidence, float)
        known_skeleton = confidence.shape[1:] in ((COCO_JOINTS,), (JOINTS,))
        if not known_skeleton or keypoints.shape != (*confidence.shape, 2):
            raise KinevoxError(
                f"View {view} has keypoints {keypoints.shape} and confidences {confidence.shape}. "
                "Give (people, joints, 2) and (people, joints), with 17 or 23 joints."
            )
        valid = np.isfinite(keypoints).all(-1) & (confidence >= 0)
        unknown = np.full((len(keypoints), JOINTS), np.nan)
        parts = [np.zeros((*unknown.shape, 2)), np.zeros(unknown.shape), unknown, unknown.copy()]
        given = (keypoints, np.minimum(confidence, 1), depth, depth_sigma)
        for part, values in zip(parts, given, strict=True):
            if values is not None:
                part[:, : valid.shape[1]][valid] = values[valid]
        return cls(np.full(len(keypoints), view), *parts)

    @classmethod
    def join(cls, parts: Sequence["Sightings"]) -> "Sightings":
        """All the parts' rows, sorted by view and otherwise in the order given."""
        parts = parts or [cls.in_view(0, np.zeros((0, JOINTS, 2)), np.zeros((0, JOINTS)))]
        parts = [part for part in parts if len(part)] or parts[:1]
        names = set.intersection(*({*part._filled} for part in parts))
        joined = cls(**{n: np.concatenate([getattr(part, n) for part in parts]) for n in names})
        return joined[np.argsort(joined.view, kind="stable")]

    def __len__(self) -> int:
        return len(self.view)

    def __getitem__(self, rows: Ints | Mask) -> "Sightings":
        return Sightings(**{name: getattr(self, name)[rows] for name in self._filled})

    @property
    def _filled(self) -> list[str]:
        return [name for name in _FIELDS if getattr(self, name) is not None]

    def column(self, name: str) -> np.ndarray:
        """An array by its name, as it is stored: with NaN for colours that there are none of."""
        array = getattr(self, name)
        return np.full((len(self), *COLOURS), np.nan) if array is None else array

    def with_mirrors(self) -> "Sightings":
        """Twice the rows: each sighting, and then the same with left and right exchanged."""
        arrays = self.keypoints, self.confidence, self.depth, self.depth_sigma
        twice: list[Any] = [
            array.take(_BOTH_WAYS, 1).reshape(-1, *array.shape[1:]) for array in arrays
        ]
        both = Sightings(self.view.repeat(2), *twice)
        if self.colours is not None:
            both = replace(both, colours=self.colours.repeat(2, 0))
        both.depth[1::2] = np.nan  # a detector that mistook the sides mistook front and back too
        if self.heatmaps is None:
            return both
        heatmaps = self.heatmaps.repeat(2)
        heatmaps[1::2] = [row.mirrored() for row in self.heatmaps]
        return replace(both, heatmaps=heatmaps)


_FIELDS = [field.name for field in fields(Sightings)]
