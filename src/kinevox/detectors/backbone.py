"""FasterVoxelPose+'s own detector (section 3.4): dense heatmaps, boxes and root depths."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from operator import methodcaller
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
from kinevox.core.threads import spread
from kinevox.detectors.backbone_peaks import Peaks, suppress_roots
from kinevox.detectors.blazepose_trunk import trunk_weights
from kinevox.detectors.crop import Images
from kinevox.inference.runtime import Network
from kinevox.inference.weights import BACKBONE, Model, Weights

# The minimum heatmap scores of a root, which starts a person, and of a joint.
_MIN_ROOT_SCORE, _MIN_JOINT_SCORE = 0.25, 0.1
MAX_PEAKS = 100  # of one heatmap, and so the most people in one view
# Boxes are estimates too, so each is widened by this fraction of its size.
_BOX_MARGIN = 0.1
# For a person located by other views: the minimum mean score to add them to this one, and the
# margin of their box around the projected joints.
_MIN_GUIDED_SCORE, _GUIDED_MARGIN_M = 0.2, 0.3
# The five-point stencil in x and y: a cell, the cells before it and the cells after it.
STENCIL = np.array([(0, 0), (-1, 0), (0, -1), (1, 0), (0, 1)])
# Half precision makes ties between neighbours. Only the first in row-major order is a peak.
_EARLIER = np.array([(1, 1, 1), (1, 0, 0), (0, 0, 0)], np.uint8)


@dataclass(frozen=True, eq=False)
class BackboneOutput:
    """The networks' output for one view. Peaks are sorted by score and padded with zeros."""

    view: int
    values: Any  # as in `Heatmaps`
    cells: Ints  # (24, MAX_PEAKS, 2) x and y. The last heatmap is the root's.
    stencils: Floats  # (24, MAX_PEAKS, 5) the heatmap at `STENCIL` from there
    sides: Floats  # (MAX_PEAKS, 4) cells from each root to its box's sides
    spans: Floats  # (MAX_PEAKS,) the Depth Estimator's metres per pixel at each root


# Runs a model's networks on the views that have an image. The mask holds the joints it knows.
BackboneRunner = Callable[
    [Model[BackbonePreset], Sequence["View"], Mask], Callable[[Images], Iterator[BackboneOutput]]
]


def open_detector(rig: Rig, weights: Weights) -> "Backbone":
    return Backbone(weights.model(BACKBONE), rig)


class Backbone:
    """A bottom-up `Detector`. It runs on whole images, so it needs no predictions."""

    memory = None  # it keeps nothing from frame to frame

    def __init__(
        self, model: Model[BackbonePreset], rig: Rig, runner: BackboneRunner | None = None
    ) -> None:
        self.joints = np.isin(JOINT_NAMES, model.validation["joints"])
        self._views = [View(camera, model.preset.picture) for camera in rig.cameras]
        self._run = (runner or _CpuRunner)(model, self._views, self.joints)
        self._depth_sigma = model.validation["root_depth_sigma"]
        self.reset()

    def detect(
        self,
        images: Images,
        predictions: Sequence[Prediction],
        people: int | None = None,
        elapsed_s: float = 0.0,
    ) -> Sightings:
        self._outputs = list(self._run(images))
        self._latest = Sightings.join([self._decode(view) for view in self._outputs])
        return self._latest

    def complete(self, images: Images, predictions: Sequence[Prediction]) -> Sightings:
        """Recovers the views in which a root was occluded or peaks were grouped wrongly."""
        guided = [
            self._decode_guided(output, person.joints)
            for person in predictions
            for output in self._outputs
            if person.sightings[output.view] < 0
            and self._views[output.view].cells.sees(root(person.joints))
        ]
        visible = [one for one in guided if one.confidence[:, BODY].mean() >= _MIN_GUIDED_SCORE]
        return Sightings.join([self._latest, *visible])

    def anticipate(self, images: Images) -> None:
        """Its networks already keep the cores busy."""

    def reset(self) -> None:
        self._outputs = []
        self._latest = Sightings.join([])

    def _decode(self, output: BackboneOutput) -> Sightings:
        people = (output.stencils[JOINTS, :, 0] >= _MIN_ROOT_SCORE).sum()
        kept = suppress_roots(output.cells[JOINTS, :people], STRIDE * output.spans)
        roots, cell_m = output.cells[JOINTS, kept], STRIDE * output.spans[kept]
        boxes = np.tile(roots, 2) + output.sides[kept] * [-1, -1, 1, 1]
        boxes += _BOX_MARGIN * (boxes - boxes[:, [2, 3, 0, 1]])
        points, confidence = self._peaks(output).group(roots, boxes, cell_m)
        return self._sightings(output, points, confidence, boxes, cell_m)

    def _decode_guided(self, output: BackboneOutput, joints: Floats) -> Sightings:
        camera = self._views[output.view].cells
        cell_m = (root(joints) - camera.centre) @ camera.rotation[2] / camera.matrix[1, 1]
        expected, margin = camera.project(joints), _GUIDED_MARGIN_M / cell_m
        box = np.concatenate([np.nanmin(expected, 0) - margin, np.nanmax(expected, 0) + margin])
        own = (*self._peaks(output).near(expected, cell_m), box, cell_m)
        return self._sightings(output, *(part[None] for part in own))

    def _peaks(self, output: BackboneOutput) -> Peaks:
        high = output.stencils[..., 0] >= _MIN_JOINT_SCORE
        used = np.s_[:JOINTS, : max(high.sum(1).max(), 1)]
        scores = output.stencils[used][..., 0] * high[used] * self.joints[:, None]
        return Peaks(output.cells[used] + _subpixel_offsets(output.stencils[used]), scores)

    def _sightings(
        self,
        output: BackboneOutput,
        points: Floats,
        confidence: Floats,
        boxes: Floats,
        cell_m: Floats,
    ) -> Sightings:
        view, heatmaps = self._views[output.view], np.empty(len(boxes), object)
        heatmaps[:] = [
            Heatmaps(view.cells, output.values, *own, self._depth_sigma)
            for own in zip(boxes, (cell_m * view.cells.matrix[1, 1]).tolist(), strict=True)
        ]
        return replace(
            Sightings.in_view(output.view, view.to_image(points), confidence), heatmaps=heatmaps
        )


class _CpuRunner:
    """A `BackboneRunner`. A test holds it equal to `kinevox.gpu.backbone`."""

    def __init__(self, model: Model[BackbonePreset], views: Sequence["View"], joints: Mask) -> None:
        @cache
        def networks(size: tuple[int, int]) -> list[Network]:
            return [
                Network(model.path(name), None, (3, *size[::-1]), trunk_weights)
                for name in BACKBONE.networks
            ]

        self._views, self._networks = views, [networks(view.size) for view in views]
        self._joints, self._flip_test = joints, model.preset.mirrored_too

    def __call__(self, images: Images) -> Iterator[BackboneOutput]:
        for index, image in enumerate(images):
            if image is None:
                continue
            backbone, estimator = self._networks[index]
            resized = self._views[index].fit(np.asarray(image))
            (maps, sides), (spans,) = spread(methodcaller("run", resized), [backbone, estimator])
            if self._flip_test:
                mirrored, _ = backbone.run(resized[..., ::-1])
                maps = (maps + mirrored[[*MIRROR, JOINTS], :, ::-1]) / 2
            values = np.ascontiguousarray(
                maps[:JOINTS].transpose(1, 2, 0).clip(0, 1) * self._joints
            )
            cells, stencils = map(np.array, zip(*map(_peaks, maps), strict=True))
            x, y = cells[JOINTS].T
            yield BackboneOutput(index, values, cells, stencils, sides[:, y, x].T, spans[y, x])


class View:
    """Undistorts a camera's images, and resizes and pads them to the networks' input size."""

    def __init__(self, camera: Camera, input_size: tuple[int, int]) -> None:
        self.camera = camera
        self.size, scale = fitted(camera.size, input_size)
        self.resized = (round(scale * camera.size[0]), round(scale * camera.size[1]))
        cells = self.size[0] // STRIDE, self.size[1] // STRIDE
        self.cells = camera.undistorted().resized(cells, scale / STRIDE, scale / STRIDE)
        pixels = np.stack(np.meshgrid(*map(np.arange, self.size)), -1)
        distorted = self.to_image(to_cells(pixels))
        self.source = ((distorted + 0.5) * np.divide(self.resized, camera.size) - 0.5).astype(
            np.float32
        )

    def fit(self, image: Image) -> Floats:
        resized = cv2.resize(image, self.resized, interpolation=cv2.INTER_AREA)
        undistorted = cv2.remap(resized, self.source[..., 0], self.source[..., 1], cv2.INTER_LINEAR)
        return undistorted.transpose(2, 0, 1) / np.float32(255)

    def to_image(self, cells: Floats) -> Floats:
        return self.camera.project(self.camera.centre + self.cells.directions(cells))


def _peaks(heatmap: Floats) -> tuple[Ints, Floats]:
    """One heatmap's peaks by non-maximum suppression: cells and stencils."""
    is_peak = (heatmap >= cv2.dilate(heatmap, np.ones((3, 3)))) & (heatmap >= _MIN_JOINT_SCORE)
    y, x = np.nonzero(is_peak & (heatmap > cv2.dilate(heatmap, _EARLIER)))
    found = np.column_stack([x, y])[np.argsort(-heatmap[y, x], kind="stable")[:MAX_PEAKS]]
    around = np.clip(found[:, None] + STENCIL, 0, np.array(heatmap.shape[::-1]) - 1)
    rest = (0, MAX_PEAKS - len(found)), (0, 0)
    return np.pad(found, rest), np.pad(heatmap[around[..., 1], around[..., 0]], rest)


def _subpixel_offsets(stencils: Floats) -> Floats:
    """Sub-pixel offsets (..., 2) of peaks, from a parabola through the heatmap's logarithm."""
    logs = np.log(stencils.clip(1e-3))
    top, before, after = logs[..., :1], logs[..., 1:3], logs[..., 3:]
    return (after - before) / (2 * (2 * top - before - after) + 1e-6)
