"""Speculative work on the next frame, which keeps a core busy while the 3D stage has this one.

Optical flow and inference depend on their inputs alone, so a guess changes no result.
"""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import cache, partial

from kinevox.core.threads import begin
from kinevox.detectors.crop import Crop, Images
from kinevox.detectors.follower.optical_flow import track_template
from kinevox.detectors.interface import CropPose, TopDownModel


class Anticipation:
    """One frame's optical flow and poses, each worked out at most once."""

    def __init__(self, model: TopDownModel, images: Images) -> None:
        self.images, self._model = images, model
        self.track = cache(partial(track_template, images))
        self._begun: dict[Crop, Future[list[CropPose | None]]] = {}

    def begin(self, crops: Sequence[Crop]) -> None:
        self._begun |= {crop: begin(self._model.estimate, self.images, [crop]) for crop in crops}

    def estimate(self, images: Images, crops: Sequence[Crop]) -> list[CropPose | None]:
        """As the model's. Crops that no other core has taken up yet are shared out afresh."""
        taken = {
            crop: future
            for crop in crops
            if (future := self._begun.pop(crop, None)) and not future.cancel()
        }
        self.cancel()
        rest = [crop for crop in crops if crop not in taken]
        poses = dict(zip(rest, self._model.estimate(images, rest) if rest else (), strict=True))
        return [taken[crop].result()[0] if crop in taken else poses[crop] for crop in crops]

    def cancel(self) -> None:
        while self._begun:
            self._begun.popitem()[1].cancel()
