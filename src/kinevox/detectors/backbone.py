"""FasterVoxelPose+'s own detector (section 3.4): dense heatmaps, boxes and root depths."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from kinevox.core.arrays import Floats, Image, Ints
from kinevox.core.camera import Camera
from kinevox.core.heatmaps import Heatmaps
from kinevox.core.image_presets import STRIDE, BackbonePreset, fitted, to_cells
from kinevox.core.prediction import Prediction
from kinevox.core.rig import Rig
from kinevox.core.runtime import Network
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import JOINT_NAMES, JOINTS, MIRROR
from kinevox.core.weights import BACKBONE, Model, Weights
from kinevox.detectors.crop import Images

# The least peaks: of a root that makes a person, and of one of their joints.
_ROOT_SCORE, _JOINT_SCORE = 0.25, 0.1
_MOST_PEOPLE = 100  # in one view
# A joint may lie this share of its box's size outside it, as the box is an estimate too.
_BOX_SLACK = 0.1
_AROUND = np.array([(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1)])


def open_detector(rig: Rig, weights: Weights) -> "Backbone":
    return Backbone(weights.model(BACKBONE), rig)


class Backbone:
    """A `Detector` that looks at whole pictures, and so needs no predictions."""

    def __init__(self, model: Model[BackbonePreset], rig: Rig) -> None:
        @cache
        def networks(size: tuple[int, int]) -> list[Network]:
            return [Network(model.path(name), shape=(3, *size[::-1])) for name in BACKBONE.networks]

        self.joints = np.isin(JOINT_NAMES, model.validation["joints"])
        self._views = [_View(camera, model.preset.picture) for camera in rig.cameras]
        self._networks = [networks(view.size) for view in self._views]
        self._mirrored_too = model.preset.mirrored_too
        self._depth_sigma = model.validation["root_depth_sigma"]
        self._latest = Sightings.join([])

    def detect(self, images: Images, predictions: Sequence[Prediction]) -> Sightings:
        seen = [self._read(view, image) for view, image in enumerate(images) if image is not None]
        self._latest = Sightings.join(seen)
        return self._latest

    def complete(self, images: Images, predictions: Sequence[Prediction]) -> Sightings:
        return self._latest

    def reset(self) -> None:
        self._latest = Sightings.join([])

    def _read(self, index: int, image: Image) -> Sightings:
        view, (backbone, estimator) = self._views[index], self._networks[index]
        picture = view.fit(image)
        [(maps, sides)], [(spans,)] = backbone.each([picture]), estimator.each([picture])
        if self._mirrored_too:
            [(mirrored, _)] = backbone.each([picture[..., ::-1]])
            maps = (maps + mirrored[[*MIRROR, JOINTS], :, ::-1]) / 2
        cells, _, _ = _peaks(maps[JOINTS], _ROOT_SCORE)
        x, y = cells[:_MOST_PEOPLE].T
        boxes = np.column_stack([x, y, x, y]) + sides[:, y, x].T * [-1, -1, 1, 1]
        boxes += _BOX_SLACK * (boxes - boxes[:, [2, 3, 0, 1]])
        values = np.ascontiguousarray(maps[:JOINTS].transpose(1, 2, 0).clip(0, 1) * self.joints)
        points, confidence = _share_out(values, boxes)
        depths = spans[y, x] * STRIDE * view.cells.matrix[1, 1]
        heatmaps = np.empty(len(boxes), object)
        heatmaps[:] = [
            Heatmaps(view.cells, values, *own, self._depth_sigma)
            for own in zip(boxes, depths.tolist(), strict=True)
        ]
        return replace(
            Sightings.in_view(index, view.to_picture(points), confidence), heatmaps=heatmaps
        )


class _View:
    """A camera's pictures, freed of distortion and fitted into the networks' size."""

    def __init__(self, camera: Camera, picture: tuple[int, int]) -> None:
        self._camera = camera
        self.size, scale = fitted(camera.size, picture)
        self._shrunk = (round(scale * camera.size[0]), round(scale * camera.size[1]))
        pinhole = Camera(
            camera.name, camera.size, camera.matrix, camera.rotation, camera.translation
        )
        cells = self.size[0] // STRIDE, self.size[1] // STRIDE
        self.cells = pinhole.resized(cells, scale / STRIDE, scale / STRIDE)
        pixels = np.stack(np.meshgrid(*map(np.arange, self.size)), -1)
        filmed = self.to_picture(to_cells(pixels))
        self._source = ((filmed + 0.5) * np.divide(self._shrunk, camera.size) - 0.5).astype(
            np.float32
        )

    def fit(self, image: Image) -> Floats:
        shrunk = cv2.resize(image, self._shrunk, interpolation=cv2.INTER_AREA)
        level = cv2.remap(shrunk, self._source[..., 0], self._source[..., 1], cv2.INTER_LINEAR)
        return level.transpose(2, 0, 1) / np.float32(255)

    def to_picture(self, cells: Floats) -> Floats:
        return self._camera.project(self._camera.centre + self.cells.directions(cells))


def _peaks(heatmap: Floats, least: float) -> tuple[Ints, Floats, Floats]:
    """A heatmap's peaks, the highest first: their cells (N, 2), exact places and heights."""
    y, x = np.nonzero((heatmap >= least) & (heatmap >= cv2.dilate(heatmap, np.ones((3, 3)))))
    order = np.argsort(-heatmap[y, x], kind="stable")
    cells = np.column_stack([x, y])[order]
    around = cells[:, None] + _AROUND
    logs = np.log(np.pad(heatmap, 1, "edge")[around[..., 1] + 1, around[..., 0] + 1].clip(1e-3))
    # A Gaussian's logarithm is a parabola, whose top three values fix.
    before, top, after = logs[:, [3, 1]], logs[:, [4]], logs[:, [5, 7]]
    shift = (after - before) / (2 * (2 * top - before - after) + 1e-6)
    return cells, cells + shift, np.exp(top[:, 0])


def _share_out(heatmaps: Floats, boxes: Floats) -> tuple[Floats, Floats]:
    """Each box's joints (P, 23, 2) and their confidences. A peak serves one person at most."""
    points, confidence = np.zeros((len(boxes), JOINTS, 2)), np.zeros((len(boxes), JOINTS))
    middle, reach = (boxes[:, 2:] + boxes[:, :2]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
    for joint in range(JOINTS):
        _, places, heights = _peaks(np.ascontiguousarray(heatmaps[..., joint]), _JOINT_SCORE)
        astray = np.abs(places - middle[:, None]) / reach[:, None]
        merit = heights * (astray.max(-1, initial=0) < 1) * (1 - astray[..., 0] ** 2 / 2)
        people, peaks = linear_sum_assignment(merit, maximize=True)
        points[people, joint] = places[peaks]
        confidence[people, joint] = heights[peaks] * (merit[people, peaks] > 0)
    return points, confidence
