"""BlazePose (Bazarevsky et al. 2020): Google's person detector and full landmark network."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, product
from pathlib import Path

import numpy as np
from scipy.special import expit

from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera
from kinevox.core.rig import Rig
from kinevox.core.skeleton import (
    JOINTS,
    SHOULDERS,
    SMALL_TOES,
    root,
)
from kinevox.core.threads import spread
from kinevox.detectors.blazepose_depth import depth_sigma
from kinevox.detectors.crop import Crop, Images, upward
from kinevox.detectors.follower import Follower
from kinevox.detectors.interface import CropPose
from kinevox.inference.download_sources import MEDIAPIPE
from kinevox.inference.downloads import Asset, fetch
from kinevox.inference.runtime import Network
from kinevox.inference.weights import Weights

ASSETS = (
    Asset(
        "pose_detection.tflite",
        "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c",
        MEDIAPIPE,
        "mediapipe/modules/pose_detection/pose_detection.tflite",
    ),
    Asset(
        "pose_landmark_full.tflite",
        "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
        MEDIAPIPE,
        "mediapipe/modules/pose_landmark/pose_landmark_full.tflite",
    ),
)

_TILE = (224, 224)
CROP = (256, 256)
_HEATMAP_CELL_PX = 4
# The landmark for each of our joints. Small toes copy the big toes, with zero confidence.
LANDMARKS = np.array(
    [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28, 31, 31, 29, 32, 32, 30]
)
# The alignment points of the next region of interest: the mid-hip, and one on the body's circle.
_ALIGNMENT_POINTS = np.array([33, 34])
# The network was trained on crops this much wider than that circle.
_MARGIN = 1.25

# Tile sides as shares of the image's shorter side, besides one tile for the whole image. The
# detector looks for faces, and misses those of people much smaller than a tile.
_TILE_SIDES = (1.0, 0.6)
# The joint furthest from the mid-hip lies a little inside the circle that the network draws.
_CIRCLE_SCALE = 1.05

# MediaPipe's own settings: the threshold for detection, the window of heatmap cells that refines a
# landmark, and the minimum peak for that.
_MIN_DETECTION_SCORE = 0.5
_WINDOW = np.array(list(product(range(-3, 4), repeat=2)))
_MIN_REFINE_SCORE = 0.5
# Clutter scores under 0.1. Small people and backs flicker around MediaPipe's own 0.5.
_MIN_PRESENCE_SCORE = 0.2

# The centres of the detector's 2,254 SSD anchors, in a tile's pixels.
_ANCHORS = np.array(
    [
        ((x + 0.5) * stride, (y + 0.5) * stride)
        for stride, count in ((8, 2), (16, 2), (32, 6))
        for y, x, _ in np.ndindex(_TILE[1] // stride, _TILE[0] // stride, count)
    ]
)


def open_detector(rig: Rig, weights: Weights) -> Follower:
    if weights.device == "cuda":
        warnings.warn(
            "BlazePose runs only on the CPU. For a detector on the GPU, choose --detector rtmpose.",
            stacklevel=1,
        )
    return Follower(BlazePose(*fetch(ASSETS)), rig)


class BlazePose:
    """A `TopDownModel` that also gives joint depths."""

    joints = ~np.isin(np.arange(JOINTS), SMALL_TOES)

    def __init__(self, detector: Path, landmarker: Path) -> None:
        self._detector = Network(detector, ["Identity", "Identity_1"])  # offsets, scores
        # Landmarks, presence score, heatmaps and points in metres. The mask is left out.
        self._landmarker = Network(
            landmarker, ["Identity", "Identity_1", "Identity_3", "Identity_4"]
        )

    def preload(self) -> None:
        self._detector.preload()
        self._landmarker.preload()

    def tiles(self, view: int, camera: Camera) -> list[Crop]:
        """Squares that overlap by half, each rotated so that standing people are upright."""
        tiles = []
        sides = {max(camera.size), *(share * min(camera.size) for share in _TILE_SIDES)}
        for side in sorted(sides):
            for centre in product(*(_tile_centres(length, side) for length in camera.size)):
                pixel = np.array(centre)
                tiles.append(Crop(view, pixel, upward(camera, pixel) * side / 2))
        return tiles

    def detect(self, images: Images, tiles: Sequence[Crop]) -> list[Crop]:
        found = chain(*spread(partial(self._detect_in, images), tiles))
        return [crop for _, crop in sorted(found, key=lambda pair: -pair[0])]

    def crop_around(self, view: int, keypoints: Floats) -> Crop:
        hips = root(keypoints)
        torso = keypoints[SHOULDERS].mean(0) - hips
        radius = _CIRCLE_SCALE * np.linalg.norm(keypoints - hips, axis=1).max()
        angle = np.arctan2(torso[1], torso[0])
        return _circle_crop(view, hips, hips + radius * np.array([np.cos(angle), np.sin(angle)]))

    def estimate(self, images: Images, crops: Sequence[Crop]) -> list[CropPose | None]:
        return spread(partial(self._estimate_one, images), crops)

    def _detect_in(self, images: Images, tile: Crop) -> list[tuple[float, Crop]]:
        offsets, logits = self._detector.run(tile.cut(images, _TILE) / np.float32(127.5) - 1)
        scores = expit(logits[:, 0])
        likely = scores > _MIN_DETECTION_SCORE
        return [
            (score, _circle_crop(tile.view, *tile.to_image(alignment, _TILE)))
            for score, alignment in _weighted_nms(scores[likely], offsets[likely], _ANCHORS[likely])
        ]

    def _estimate_one(self, images: Images, crop: Crop) -> CropPose | None:
        landmarks, score, heatmaps, metric = self._landmarker.run(
            crop.cut(images, CROP) / np.float32(255)
        )
        if score[0] <= _MIN_PRESENCE_SCORE:
            return None
        return _pose(crop, landmarks.reshape(-1, 5), heatmaps, metric.reshape(-1, 3))


def _tile_centres(length: float, side: float) -> Floats:
    spare = max(length - side, 0)
    return length / 2 + np.linspace(-spare / 2, spare / 2, int(np.ceil(2 * spare / side)) + 1)


def _circle_crop(view: int, hips: Floats, rim: Floats) -> Crop:
    return Crop(view, hips, (rim - hips) * _MARGIN)


def _weighted_nms(
    scores: Floats, offsets: Floats, anchors: Floats
) -> Iterator[tuple[float, Floats]]:
    """Weighted non-maximum suppression: each face's score and mean alignment points (2, 2)."""
    faces, widths = offsets[:, :2] + anchors, offsets[:, 2]
    alignment = offsets[:, 4:8].reshape(-1, 2, 2) + anchors[:, None]
    remaining = np.ones(len(scores), bool)
    for best in np.argsort(-scores):
        if remaining[best]:
            same = remaining & (
                np.linalg.norm(faces - faces[best], axis=1) <= abs(widths[best]) / 2
            )
            remaining &= ~same
            yield float(scores[best]), np.average(alignment[same], axis=0, weights=scores[same])


def _pose(crop: Crop, landmarks: Floats, heatmaps: Floats, metric: Floats) -> CropPose:
    """From landmarks (39, 5), heatmap logits (64, 64, 39) and points (39, 3) in metres."""
    points, peaks = _refine(landmarks[:, :2], heatmaps)
    points = crop.to_image(points - 0.5, CROP)  # it counts from the first pixel's corner
    confidence = (expit(landmarks[:, 3]) * peaks)[LANDMARKS] * BlazePose.joints
    body = metric[LANDMARKS]
    depth = body[:, 2] - root(body)[2]
    next_crop = _circle_crop(crop.view, *points[_ALIGNMENT_POINTS])
    return CropPose(next_crop, points[LANDMARKS], confidence, depth, depth_sigma(confidence))


def _refine(points: Floats, heatmaps: Floats) -> tuple[Floats, Floats]:
    """Each point (N, 2) moved to its heatmap's centre of mass nearby, and the peak there (N,)."""
    side = len(heatmaps)
    cells = (points // _HEATMAP_CELL_PX).astype(int)[:, None] + _WINDOW
    x, y = np.clip(cells, 0, side - 1).transpose(2, 0, 1)
    heat = expit(heatmaps[y, x, np.arange(len(points))[:, None]])
    heat *= ((cells >= 0) & (cells < side)).all(-1)
    peaks = heat.max(1)
    centres = (heat[..., None] * cells).sum(1) / (heat.sum(1, keepdims=True) + 1e-9)
    return np.where(peaks[:, None] > _MIN_REFINE_SCORE, centres * _HEATMAP_CELL_PX, points), peaks
