"""The limb depth model (Wu and Xiao 2020), on crops from BlazePose's detector and the tracks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera
from kinevox.core.image_presets import LimbPreset
from kinevox.core.rig import Rig
from kinevox.core.skeleton import BODY, JOINT_NAMES, MIRROR, body_size
from kinevox.detectors.blazepose import ASSETS, BlazePose
from kinevox.detectors.blazepose_trunk import trunk_weights
from kinevox.detectors.crop import Crop, Images
from kinevox.detectors.follower import Follower
from kinevox.detectors.follower.estimation import confident_poses
from kinevox.detectors.interface import CropPose
from kinevox.detectors.limb_crops import cut_smoothly, framing
from kinevox.detectors.limb_peaks import decode_heatmaps
from kinevox.inference.cuda_runtime import open_network
from kinevox.inference.downloads import fetch
from kinevox.inference.weights import LIMB_DEPTH, Model, Weights

# A crop with nobody in it has flat heatmaps, whose mean confidence is below this.
_MIN_MEAN_CONFIDENCE = 0.15
# The crops that are tried on a new person: log scale, plus i times the rotation in radians.
_PERTURBATIONS = (0, 0.1, -0.1, 0.2j, -0.2j)


def open_detector(rig: Rig, weights: Weights) -> Follower:
    return Follower(LimbDepth(BlazePose(*fetch(ASSETS)), weights.model(LIMB_DEPTH)), rig)


@dataclass(frozen=True, eq=False)
class LimbDepthOutput:
    """The network's output for one crop."""

    keypoints: Floats  # (23, 2) in the image's pixels
    confidence: Floats  # (23,)
    joints: Floats  # (23, 3) metres from the mid-hip, on the crop's virtual camera's axes


class Lifter:
    """The network alone."""

    def __init__(self, model: Model[LimbPreset]) -> None:
        self.size = model.preset.crop
        self._network = open_network(
            model.path(LIMB_DEPTH.name), constants=trunk_weights, device=model.device
        )

    def lift(self, images: Images, crops: Sequence[Crop]) -> list[LimbDepthOutput]:
        """With a flip test: each crop's output is averaged with its mirror image's."""
        cuts = (cut_smoothly(crop, images, self.size).transpose(2, 0, 1) for crop in crops)
        outputs = self._network.each(
            cut[..., ::step] / np.float32(255) for cut in cuts for step in (1, -1)
        )
        lifted = []
        for crop, (heatmaps, _, joints), mirrored in zip(
            crops, outputs[::2], outputs[1::2], strict=True
        ):
            heatmaps = (heatmaps + mirrored[0][MIRROR, :, ::-1]) / 2
            joints = (joints + mirrored[2][MIRROR] * [-1, 1, 1]) / 2
            points, confidence = decode_heatmaps(heatmaps, joints)
            lifted.append(LimbDepthOutput(crop.to_image(points, self.size), confidence, joints))
        return lifted


class LimbDepth:
    """A `TopDownModel`. A joint's depth is the lifting module's, and its sigma from validation."""

    def __init__(self, detector: BlazePose, model: Model[LimbPreset]) -> None:
        self.joints = np.isin(JOINT_NAMES, model.validation["joints"])
        self._detector, self._lifter = detector, Lifter(model)
        self._sigma = np.array(model.validation["depth_sigma_m"])

    def tiles(self, view: int, camera: Camera) -> list[Crop]:
        return self._detector.tiles(view, camera)

    def detect(self, images: Images, tiles: Sequence[Crop]) -> list[Crop]:
        """BlazePose verifies each proposal, as this model gives false positives on clutter."""
        poses = confident_poses(self._detector, images, self._detector.detect(images, tiles))
        return [
            self._best_perturbation(images, self.crop_around(pose.view, pose.keypoints))
            for pose in poses
        ]

    def crop_around(self, view: int, keypoints: Floats) -> Crop:
        return framing(view, np.where(self.joints[:, None], keypoints, np.nan), self._lifter.size)

    def estimate(self, images: Images, crops: Sequence[Crop]) -> list[CropPose | None]:
        return [
            self._pose(crop, lifted)
            if lifted.confidence[BODY].mean() > _MIN_MEAN_CONFIDENCE
            else None
            for crop, lifted in zip(crops, self._lifter.lift(images, crops), strict=True)
        ]

    def _best_perturbation(self, images: Images, crop: Crop) -> Crop:
        """Test-time augmentation: a new person has no track to support them, so try several."""
        ups = (complex(*crop.up) * np.exp(change) for change in _PERTURBATIONS)
        crops = [replace(crop, up=np.array([up.real, up.imag])) for up in ups]
        scores = [lifted.confidence[BODY].mean() for lifted in self._lifter.lift(images, crops)]
        return crops[np.argmax(scores)]

    def _pose(self, crop: Crop, lifted: LimbDepthOutput) -> CropPose:
        depth = lifted.joints[:, 2] / body_size(lifted.joints)
        next_crop = self.crop_around(crop.view, lifted.keypoints)
        return CropPose(
            next_crop, lifted.keypoints, lifted.confidence * self.joints, depth, self._sigma
        )
