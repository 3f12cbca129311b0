"""FasterVoxelPose+'s own detector (section 3.4): dense heatmaps, boxes and root depths."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import cv2
import numpy as np

from kinevox.core.arrays import Floats, Image, Ints, Mask
from kinevox.core.camera import Camera
from kinevox.core.heatmaps import Heatmaps
from kinevox.core.image_presets import STRIDE, BackbonePreset, fitted, to_cells
from kinevox.core.prediction import Prediction
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import BODY, JOINT_NAMES, JOINTS, MIRROR, root
from kinevox.detectors.backbone_peaks import Peaks, distinct_roots
from kinevox.detectors.crop import Images
from kinevox.inference.runtime import Network
from kinevox.inference.weights import BACKBONE, Model, Weights

# The least peaks: of a root that makes a person, and of one of their joints.
_ROOT_SCORE, _JOINT_SCORE = 0.25, 0.1
MOST_PEAKS = 100  # of one heatmap, and so the most people in one view
# A joint may lie this share of its box's size outside it, as the box is an estimate too.
_BOX_SLACK = 0.1
# Of someone whom other views have placed: the least mean peak that shows them in this one, and
# how far their box reaches beyond their joints.
_EXPECTED_SCORE, _EXPECTED_MARGIN_M = 0.2, 0.3
# The steps in x and y from a peak to itself, to the cells before it and to those after it.
CROSS = np.array([(0, 0), (-1, 0), (0, -1), (1, 0), (0, 1)])
# Half precision makes neighbours equal, and of those only the first in reading order is a peak.
_EARLIER = np.array([(1, 1, 1), (1, 0, 0), (0, 0, 0)], np.uint8)


@dataclass(frozen=True, eq=False)
class BackboneOutput:
    """What the networks make of one view. Peaks come highest first, and then ones of no height."""

    view: int
    values: Any  # as in `Heatmaps`
    cells: Ints  # (24, MOST_PEAKS, 2) x and y. The last heatmap is the root's.
    crosses: Floats  # (24, MOST_PEAKS, 5) the heatmap at `CROSS` from there
    sides: Floats  # (MOST_PEAKS, 4) cells from each root to its box's sides
    spans: Floats  # (MOST_PEAKS,) the Depth Estimator's answer at each root


# Runs a model's networks on those of the views that have a picture, for the joints that it knows.
BackboneRunner = Callable[
    [Model[BackbonePreset], Sequence["View"], Mask], Callable[[Images], Iterator[BackboneOutput]]
]


def open_detector(rig: Rig, weights: Weights) -> "Backbone":
    return Backbone(weights.model(BACKBONE), rig)


class Backbone:
    """A `Detector` that looks at whole pictures, and so needs no predictions."""

    memory = None  # it keeps nothing from frame to frame

    def __init__(
        self, model: Model[BackbonePreset], rig: Rig, reader: BackboneRunner | None = None
    ) -> None:
        self.joints = np.isin(JOINT_NAMES, model.validation["joints"])
        self._views = [View(camera, model.preset.picture) for camera in rig.cameras]
        self._read = (reader or _CpuReader)(model, self._views, self.joints)
        self._depth_sigma = model.validation["root_depth_sigma"]
        self.reset()

    def detect(
        self, images: Images, predictions: Sequence[Prediction], people: int | None = None
    ) -> Sightings:
        self._readings = list(self._read(images))
        self._latest = Sightings.join([self._around_roots(view) for view in self._readings])
        return self._latest

    def complete(self, images: Images, predictions: Sequence[Prediction]) -> Sightings:
        """A root that was hidden, or peaks that were shared out wrongly, need not cost a view."""
        guided = [
            self._where_expected(reading, person.joints)
            for person in predictions
            for reading in self._readings
            if person.sightings[reading.view] < 0
            and self._views[reading.view].cells.sees(root(person.joints))
        ]
        clear = [one for one in guided if one.confidence[:, BODY].mean() >= _EXPECTED_SCORE]
        return Sightings.join([self._latest, *clear])

    def reset(self) -> None:
        self._readings = []
        self._latest = Sightings.join([])

    def _around_roots(self, reading: BackboneOutput) -> Sightings:
        people = (reading.crosses[JOINTS, :, 0] >= _ROOT_SCORE).sum()
        kept = distinct_roots(reading.cells[JOINTS, :people], STRIDE * reading.spans)
        roots, cell_m = reading.cells[JOINTS, kept], STRIDE * reading.spans[kept]
        boxes = np.tile(roots, 2) + reading.sides[kept] * [-1, -1, 1, 1]
        boxes += _BOX_SLACK * (boxes - boxes[:, [2, 3, 0, 1]])
        points, confidence = self._peaks(reading).share_out(roots, boxes, cell_m)
        return self._sightings(reading, points, confidence, boxes, cell_m)

    def _where_expected(self, reading: BackboneOutput, joints: Floats) -> Sightings:
        camera = self._views[reading.view].cells
        cell_m = (root(joints) - camera.centre) @ camera.rotation[2] / camera.matrix[1, 1]
        expected, margin = camera.project(joints), _EXPECTED_MARGIN_M / cell_m
        box = np.concatenate([np.nanmin(expected, 0) - margin, np.nanmax(expected, 0) + margin])
        own = (*self._peaks(reading).near(expected, cell_m), box, cell_m)
        return self._sightings(reading, *(part[None] for part in own))

    def _peaks(self, reading: BackboneOutput) -> Peaks:
        high = reading.crosses[..., 0] >= _JOINT_SCORE
        used = np.s_[:JOINTS, : max(high.sum(1).max(), 1)]
        heights = reading.crosses[used][..., 0] * high[used] * self.joints[:, None]
        return Peaks(reading.cells[used] + _shifts(reading.crosses[used]), heights)

    def _sightings(
        self,
        reading: BackboneOutput,
        points: Floats,
        confidence: Floats,
        boxes: Floats,
        cell_m: Floats,
    ) -> Sightings:
        view, heatmaps = self._views[reading.view], np.empty(len(boxes), object)
        heatmaps[:] = [
            Heatmaps(view.cells, reading.values, *own, self._depth_sigma)
            for own in zip(boxes, (cell_m * view.cells.matrix[1, 1]).tolist(), strict=True)
        ]
        return replace(
            Sightings.in_view(reading.view, view.to_picture(points), confidence), heatmaps=heatmaps
        )


class _CpuReader:
    """A `BackboneRunner`. Its twin is `kinevox.gpu.backbone`, and a test holds the two equal."""

    def __init__(self, model: Model[BackbonePreset], views: Sequence["View"], joints: Mask) -> None:
        @cache
        def networks(size: tuple[int, int]) -> list[Network]:
            return [Network(model.path(name), shape=(3, *size[::-1])) for name in BACKBONE.networks]

        self._views, self._networks = views, [networks(view.size) for view in views]
        self._joints, self._mirrored_too = joints, model.preset.mirrored_too

    def __call__(self, images: Images) -> Iterator[BackboneOutput]:
        for index, image in enumerate(images):
            if image is None:
                continue
            backbone, estimator = self._networks[index]
            picture = self._views[index].fit(np.asarray(image))
            [(maps, sides)], [(spans,)] = backbone.each([picture]), estimator.each([picture])
            if self._mirrored_too:
                [(mirrored, _)] = backbone.each([picture[..., ::-1]])
                maps = (maps + mirrored[[*MIRROR, JOINTS], :, ::-1]) / 2
            values = np.ascontiguousarray(
                maps[:JOINTS].transpose(1, 2, 0).clip(0, 1) * self._joints
            )
            cells, crosses = map(np.array, zip(*map(_peaks, maps), strict=True))
            x, y = cells[JOINTS].T
            yield BackboneOutput(index, values, cells, crosses, sides[:, y, x].T, spans[y, x])


class View:
    """A camera's pictures, freed of distortion and fitted into the networks' size."""

    def __init__(self, camera: Camera, picture: tuple[int, int]) -> None:
        self.camera = camera
        self.size, scale = fitted(camera.size, picture)
        self.shrunk = (round(scale * camera.size[0]), round(scale * camera.size[1]))
        pinhole = Camera(
            camera.name, camera.size, camera.matrix, camera.rotation, camera.translation
        )
        cells = self.size[0] // STRIDE, self.size[1] // STRIDE
        self.cells = pinhole.resized(cells, scale / STRIDE, scale / STRIDE)
        pixels = np.stack(np.meshgrid(*map(np.arange, self.size)), -1)
        filmed = self.to_picture(to_cells(pixels))
        self.source = ((filmed + 0.5) * np.divide(self.shrunk, camera.size) - 0.5).astype(
            np.float32
        )

    def fit(self, image: Image) -> Floats:
        shrunk = cv2.resize(image, self.shrunk, interpolation=cv2.INTER_AREA)
        level = cv2.remap(shrunk, self.source[..., 0], self.source[..., 1], cv2.INTER_LINEAR)
        return level.transpose(2, 0, 1) / np.float32(255)

    def to_picture(self, cells: Floats) -> Floats:
        return self.camera.project(self.camera.centre + self.cells.directions(cells))


def _peaks(heatmap: Floats) -> tuple[Ints, Floats]:
    """One heatmap's cells and crosses, as in `BackboneOutput`."""
    top = (heatmap >= cv2.dilate(heatmap, np.ones((3, 3)))) & (heatmap >= _JOINT_SCORE)
    y, x = np.nonzero(top & (heatmap > cv2.dilate(heatmap, _EARLIER)))
    found = np.column_stack([x, y])[np.argsort(-heatmap[y, x], kind="stable")[:MOST_PEAKS]]
    around = np.clip(found[:, None] + CROSS, 0, np.array(heatmap.shape[::-1]) - 1)
    rest = (0, MOST_PEAKS - len(found)), (0, 0)
    return np.pad(found, rest), np.pad(heatmap[around[..., 1], around[..., 0]], rest)


def _shifts(crosses: Floats) -> Floats:
    """How far (..., 2) peaks lie from their cells. A Gaussian's logarithm is a parabola."""
    logs = np.log(crosses.clip(1e-3))
    top, before, after = logs[..., :1], logs[..., 1:3], logs[..., 3:]
    return (after - before) / (2 * (2 * top - before - after) + 1e-6)
