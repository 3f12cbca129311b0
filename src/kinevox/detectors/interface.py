"""The interfaces of a detector, and of the top-down model inside one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from kinevox.core.arrays import Floats, Mask
from kinevox.core.camera import Camera
from kinevox.core.prediction import Prediction
from kinevox.core.sighting import Sightings
from kinevox.detectors.crop import Crop, Images


class Detector(Protocol):
    """Turns one recording's images into sightings, frame after frame."""

    joints: Mask  # (23,): the joints that it has
    # Its whole state between frames: immutable dataclasses, lists and arrays. A fresh detector that
    # is given this continues exactly as this one would.
    memory: Any

    def detect(
        self,
        images: Images,
        predictions: Sequence[Prediction],
        people: int | None = None,
        elapsed_s: float = 0.0,
    ) -> Sightings:
        """The next frame's sightings: of the predicted people, and of new ones.

        The predictions come sorted by score, best first. If only so many `people` are wanted, it
        may spend less on the others. After a long `elapsed_s` since the frame before, it may
        search more, and after a short one less.
        """

    def complete(self, images: Images, predictions: Sequence[Prediction]) -> Sightings:
        """The same frame's sightings again, with those people added to the views that missed them.

        The predictions name rows of what `detect` has just returned.
        """

    def anticipate(self, images: Images) -> None:
        """The next call of `detect` will be for these images. It may begin on them at once."""

    def reset(self) -> None:
        """Forget everything, at a cut."""


@dataclass(frozen=True, eq=False)
class CropPose:
    """The pose estimated from one crop. The arrays are one row of `Sightings`."""

    next_crop: Crop  # the region of interest that fits this pose
    keypoints: Floats  # (23, 2)
    confidence: Floats  # (23,)
    depth: Floats  # (23,)
    depth_sigma: Floats  # (23,)

    @property
    def view(self) -> int:
        return self.next_crop.view


class PoseEstimator(Protocol):
    """A single-person pose estimator."""

    def estimate(self, images: Images, crops: Sequence[Crop]) -> list[CropPose | None]:
        """The pose in each of at least one crop, or None where there is nobody."""


class TopDownModel(PoseEstimator, Protocol):
    """With a person detector."""

    joints: Mask  # (23,)

    def tiles(self, view: int, camera: Camera) -> list[Crop]:
        """The crops that must be searched to cover one view."""

    def detect(self, images: Images, tiles: Sequence[Crop]) -> list[Crop]:
        """A proposal for each possible person in at least one tile, by descending score."""

    def crop_around(self, view: int, keypoints: Floats) -> Crop:
        """The crop for a person whose joints are at `keypoints` (23, 2)."""
