"""The limb depth model (Wu and Xiao 2020), on crops from BlazePose's search and from the tracks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera
from kinevox.core.image_presets import LimbPreset
from kinevox.core.rig import Rig
from kinevox.core.skeleton import BODY, JOINT_NAMES, MIRROR, body_size
from kinevox.detectors.blazepose import ASSETS, BlazePose
from kinevox.detectors.crop import Crop, Images
from kinevox.detectors.follower import Follower
from kinevox.detectors.follower.estimation import convincing
from kinevox.detectors.interface import CropPose
from kinevox.detectors.limb_crops import cut_smoothly, framing
from kinevox.detectors.limb_peaks import read_heatmaps
from kinevox.inference.cuda_runtime import open_network
from kinevox.inference.downloads import fetch
from kinevox.inference.weights import LIMB_DEPTH, Model, Weights

# A crop with nobody in it has flat heatmaps, whose mean confidence is below this.
_SOMEBODY = 0.15
# The crops that are tried on a newcomer: the logarithm of their growth, and their turn in radians.
_TRIES = (0, 0.1, -0.1, 0.2j, -0.2j)


def open_detector(rig: Rig, weights: Weights) -> Follower:
    return Follower(LimbDepth(BlazePose(*fetch(ASSETS)), weights.model(LIMB_DEPTH)), rig)


@dataclass(frozen=True, eq=False)
class LimbDepthOutput:
    """What the network makes of one crop."""

    keypoints: Floats  # (23, 2) in the picture's pixels
    confidence: Floats  # (23,)
    joints: Floats  # (23, 3) metres from the mid-hip, on the axes that look through the crop


class Lifter:
    """The network alone."""

    def __init__(self, model: Model[LimbPreset]) -> None:
        self.size = model.preset.crop
        self._network = open_network(model.path(LIMB_DEPTH.name), device=model.device)

    def lift(self, images: Images, crops: Sequence[Crop]) -> list[LimbDepthOutput]:
        """Each crop is read as it is and mirrored. What both agree on seldom mixes the sides."""
        cuts = (cut_smoothly(crop, images, self.size).transpose(2, 0, 1) for crop in crops)
        readings = self._network.each(
            cut[..., ::step] / np.float32(255) for cut in cuts for step in (1, -1)
        )
        lifted = []
        for crop, (heatmaps, _, joints), mirrored in zip(
            crops, readings[::2], readings[1::2], strict=True
        ):
            heatmaps = (heatmaps + mirrored[0][MIRROR, :, ::-1]) / 2
            joints = (joints + mirrored[2][MIRROR] * [-1, 1, 1]) / 2
            points, confidence = read_heatmaps(heatmaps, joints)
            lifted.append(LimbDepthOutput(crop.to_image(points, self.size), confidence, joints))
        return lifted


class LimbDepth:
    """A `TopDownModel`. A joint's depth is the lifting module's, and its sigma from validation."""

    def __init__(self, search: BlazePose, model: Model[LimbPreset]) -> None:
        self.joints = np.isin(JOINT_NAMES, model.validation["joints"])
        self._search, self._lifter = search, Lifter(model)
        self._sigma = np.array(model.validation["depth_sigma_m"])

    def tiles(self, view: int, camera: Camera) -> list[Crop]:
        return self._search.tiles(view, camera)

    def find(self, images: Images, tiles: Sequence[Crop]) -> list[Crop]:
        """BlazePose vouches for each find and frames it, as this model sees people in clutter."""
        poses = convincing(self._search, images, self._search.find(images, tiles))
        return [self._clearest(images, self.frame(pose.view, pose.keypoints)) for pose in poses]

    def frame(self, view: int, keypoints: Floats) -> Crop:
        return framing(view, np.where(self.joints[:, None], keypoints, np.nan), self._lifter.size)

    def read(self, images: Images, crops: Sequence[Crop]) -> list[CropPose | None]:
        return [
            self._pose(crop, lifted) if lifted.confidence[BODY].mean() > _SOMEBODY else None
            for crop, lifted in zip(crops, self._lifter.lift(images, crops), strict=True)
        ]

    def _clearest(self, images: Images, crop: Crop) -> Crop:
        """A newcomer has no track to vouch for them, so they get more than one try."""
        ups = (complex(*crop.up) * np.exp(change) for change in _TRIES)
        crops = [replace(crop, up=np.array([up.real, up.imag])) for up in ups]
        sureness = [lifted.confidence[BODY].mean() for lifted in self._lifter.lift(images, crops)]
        return crops[np.argmax(sureness)]

    def _pose(self, crop: Crop, lifted: LimbDepthOutput) -> CropPose:
        depth = lifted.joints[:, 2] / body_size(lifted.joints)
        next_crop = self.frame(crop.view, lifted.keypoints)
        return CropPose(
            next_crop, lifted.keypoints, lifted.confidence * self.joints, depth, self._sigma
        )
