"""MediaPipe Hands (Zhang et al. 2020): its full landmark network and Holistic's re-crop network."""

from dataclasses import dataclass, replace

import numpy as np

from kinevox.core.arrays import Floats, unit
from kinevox.core.hand import FINGER_POINTS, HAND_POINTS
from kinevox.detectors.crop import Crop, Images
from kinevox.inference.download_sources import MEDIAPIPE
from kinevox.inference.downloads import Asset, fetch
from kinevox.inference.runtime import Network

ASSETS = (
    Asset(
        "hand_landmark_full.tflite",
        "11c272b891e1a99ab034208e23937a8008388cf11ed2a9d776ed3d01d0ba00e3",
        MEDIAPIPE,
        "mediapipe/modules/hand_landmark/hand_landmark_full.tflite",
    ),
    Asset(
        "hand_recrop.tflite",
        "67d996ce96f9d36fe17d2693022c6da93168026ab2f028f9e2365398d8ac7d5d",
        MEDIAPIPE,
        "mediapipe/modules/holistic_landmark/hand_recrop.tflite",
    ),
)

_CROP, _RECROP = (224, 224), (256, 256)
# MediaPipe's own crop: twice the box around the palm and the fingers' first bones, shifted by a
# tenth of that box towards the fingertips.
_BOXED, _MARGIN, _SHIFT = np.r_[0, 3, FINGER_POINTS[:, :2].ravel()], 2.0, 0.1
_KNUCKLES = FINGER_POINTS[[1, 2, 2, 3], 0]  # whose mean is up from the wrist


@dataclass(frozen=True, eq=False)
class Landmarks:
    """A hand in one view."""

    view: int
    pixels: Floats  # (21, 2)
    depths: Floats  # (21,) metres behind the wrist, for an adult
    presence: float  # the probability that the crop shows a hand
    right: float  # and that it is a right one


class HandLandmarker:
    def __init__(self) -> None:
        landmarker, recropper = fetch(ASSETS)
        # Landmarks, presence, handedness and points in metres.
        outputs = ["Identity", "Identity_1", "Identity_2", "Identity_3"]
        self._landmarker, self._recropper = Network(landmarker, outputs), Network(recropper)
        for network in (self._landmarker, self._recropper):
            network.run(np.zeros(()))  # compiles it, which a live run's first hand cannot wait for

    def recrop(self, images: Images, rough: Crop) -> Crop:
        """The crop of the hand that lies somewhere in a rough one."""
        [points] = self._recropper.run(rough.cut(images, _RECROP) / np.float32(255))
        centre, rim = rough.to_image(points.reshape(2, 2) - 0.5, _RECROP)
        return replace(rough, centre=centre + 2 * _SHIFT * (centre - rim), up=centre - rim)

    def estimate(self, images: Images, crop: Crop) -> Landmarks:
        landmarks, presence, right, metric = self._landmarker.run(
            crop.cut(images, _CROP) / np.float32(255)
        )
        # It counts from the first pixel's corner.
        pixels = crop.to_image(landmarks.reshape(HAND_POINTS, 3)[:, :2] - 0.5, _CROP)
        depths = metric.reshape(HAND_POINTS, 3)[:, 2]
        return Landmarks(crop.view, pixels, depths - depths[0], float(presence[0]), float(right[0]))


def crop_around(hand: Landmarks) -> Crop:
    """The crop that the landmark network expects of it."""
    pixels = hand.pixels
    x, y = up = unit(pixels[_KNUCKLES].mean(0) - pixels[0])
    axes = np.array([[-y, x], up])
    own = pixels[_BOXED] @ axes.T
    centre, sides = (own.max(0) + own.min(0)) / 2, np.ptp(own, axis=0)
    return Crop(hand.view, centre @ axes + _SHIFT * sides[1] * up, up * _MARGIN * sides.max() / 2)
