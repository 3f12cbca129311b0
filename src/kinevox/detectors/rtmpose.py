"""RTMPose-m on Halpe's 26 joints (Jiang et al. 2023), on boxes from YOLOX-s (Ge et al. 2021)."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera
from kinevox.core.rig import Rig
from kinevox.core.skeleton import HALPE, JOINTS
from kinevox.detectors.crop import Crop, Images, upward
from kinevox.detectors.follower import Follower
from kinevox.detectors.interface import CropPose
from kinevox.inference.cuda_runtime import open_network
from kinevox.inference.download_sources import WebFile
from kinevox.inference.downloads import Asset, fetch
from kinevox.inference.weights import Weights

_ARCHIVE = (
    "rtmposev1/onnx_sdk/rtmpose-m_simcc-body7_pt-body7-halpe26_700e-256x192-4d3e73dd_20230605.zip"
)
_HOSTS = (
    "https://download.openmmlab.com/mmpose/v1/projects/",
    "https://huggingface.co/Tau-J/RTMPose/resolve/main/",
)
ASSETS = (
    Asset(
        "yolox_s.onnx",
        "c5c2d13e59ae883e6af3b45daea64af4833a4951c92d116ec270d9ddbe998063",
        WebFile(
            (
                "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/yolox_s.onnx",
            )
        ),
        hash_is_quoted=True,
    ),
    Asset(
        "rtmpose-m-halpe26.onnx",
        "26f3a19e61304a600dfb82d1001d41d24343b89fc70a33ffc84657e0b0bf2ecf",
        WebFile(tuple(host + _ARCHIVE for host in _HOSTS)),
        "end2end.onnx",
        hash_is_quoted=True,
    ),
)

_TILE = (640, 640)
_TILE_FILL = 114  # the grey that YOLOX's training images were padded with
# A row for each of YOLOX's 8,400 outputs: its cell's column and row, and the cell's side.
_CELLS = np.array(
    [
        (x, y, stride)
        for stride in (8, 16, 32)
        for y, x in np.ndindex(_TILE[1] // stride, _TILE[0] // stride)
    ]
)
# The minimum score of a box, low because the pose network verifies it, and YOLOX's own threshold
# for non-maximum suppression.
_MIN_DETECTION_SCORE = 0.3
_NMS_IOU = 0.45

_CROP = (192, 256)
_MEAN = np.array([123.675, 116.28, 103.53], np.float32)
_STD = np.array([58.395, 57.12, 57.375], np.float32)
_BINS_PER_PX = 2
# The network was trained on crops this much larger than the person's box.
_MARGIN = 1.25
# A person's box is about this much larger than that of their joints, which end at the eyes.
_BOX_PER_JOINTS = 1.15
# The network has no presence score. A joint below this score is unreliable, often far from the
# body, and a crop with too few others holds nobody.
_MIN_JOINT_SCORE = 0.3
_MIN_JOINTS = 6


def open_detector(rig: Rig, weights: Weights) -> Follower:
    return Follower(RTMPose(rig, *fetch(ASSETS), device=weights.device), rig)


class RTMPose:
    """A `TopDownModel` whose crops are rotated so that standing people are upright."""

    joints = np.ones(JOINTS, bool)

    def __init__(self, rig: Rig, detector: Path, estimator: Path, *, device: str = "cpu") -> None:
        self._detector = open_network(detector, shape=(3, *_TILE[::-1]), device=device)
        self._estimator = open_network(
            estimator, ["simcc_x", "simcc_y"], (3, *_CROP[::-1]), device=device
        )
        self._cameras = rig.cameras

    def tiles(self, view: int, camera: Camera) -> list[Crop]:
        """The whole image, rotated by a multiple of 90 degrees so that none of it is cut off."""
        centre = np.divide(camera.size, 2)
        up = upward(camera, centre)
        axis = np.eye(2)[np.abs(up).argmax()]
        return [Crop(view, centre, axis * np.sign(up @ axis) * centre.max())]

    def detect(self, images: Images, tiles: Sequence[Crop]) -> list[Crop]:
        rgb = np.stack([tile.cut(images, _TILE, _TILE_FILL) for tile in tiles])
        (outputs,) = self._detector(rgb[..., ::-1].transpose(0, 3, 1, 2))
        crops = []
        for tile, output in zip(tiles, outputs, strict=True):
            for box in _person_boxes(output):
                centre = tile.to_image(box[:2] + box[2:] / 2, _TILE)
                extent = box[2:] * tile.height / _TILE[1]
                crops.append(_box_crop(tile.view, centre, 2 * tile.up / tile.height, extent))
        return crops

    def crop_around(self, view: int, keypoints: Floats) -> Crop:
        up = upward(self._cameras[view], keypoints.mean(0))
        axes = np.array([[-up[1], up[0]], up])
        along = keypoints @ axes.T
        centre = (along.min(0) + along.max(0)) / 2 @ axes
        return _box_crop(view, centre, up, np.ptp(along, axis=0) * _BOX_PER_JOINTS)

    def estimate(self, images: Images, crops: Sequence[Crop]) -> list[CropPose | None]:
        batch = (np.stack([crop.cut(images, _CROP) for crop in crops]) - _MEAN) / _STD
        outputs = self._estimator(batch.transpose(0, 3, 1, 2))
        return [
            self._pose(crop, simcc_x.take(HALPE, 0), simcc_y.take(HALPE, 0))
            for crop, simcc_x, simcc_y in zip(crops, *outputs, strict=True)
        ]

    def _pose(self, crop: Crop, simcc_x: Floats, simcc_y: Floats) -> CropPose | None:
        """Decodes SimCC: each joint's scores for the bins in x (23, 384) and y (23, 512)."""
        confidence = np.clip((simcc_x.max(1) + simcc_y.max(1)) / 2, 0, 1)
        confident = confidence > _MIN_JOINT_SCORE
        if confident.sum() < _MIN_JOINTS:
            return None
        bins = np.column_stack([simcc_x.argmax(1), simcc_y.argmax(1)])
        keypoints = crop.to_image(bins / _BINS_PER_PX, _CROP)
        no_depth = np.full(JOINTS, np.nan)
        next_crop = self.crop_around(crop.view, keypoints[confident])
        return CropPose(next_crop, keypoints, confidence, no_depth, no_depth)


def _person_boxes(output: Floats) -> Floats:
    """Left, top, width and height (N, 4), by descending score, from YOLOX's (8400, 85)."""
    scores = output[:, 4] * output[:, 5]  # objectness, times COCO's person class
    likely = scores > _MIN_DETECTION_SCORE
    cells, strides = _CELLS[likely, :2], _CELLS[likely, 2:]
    extents = np.exp(output[likely, 2:4]) * strides
    boxes = np.hstack([(output[likely, :2] + cells) * strides - extents / 2, extents])
    kept = cv2.dnn.NMSBoxes(boxes.tolist(), scores[likely].tolist(), _MIN_DETECTION_SCORE, _NMS_IOU)
    return boxes[np.array(kept, int)]


def _box_crop(view: int, centre: Floats, up: Floats, extent: Floats) -> Crop:
    """The crop around a box of `extent` (across, along the unit vector `up`)."""
    height = max(extent[1], extent[0] * _CROP[1] / _CROP[0])
    return Crop(view, centre, up * height * _MARGIN / 2)
