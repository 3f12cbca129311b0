"""Scenes as FasterVoxelPose+'s backbone sees them, so that the voxel networks learn its heatmaps.

Rendering a scene and reading it takes a hundred times as long as a training sample does. So each is
read once, and used again from other cameras and turned about the vertical.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats, Image, Ints
from kinevox.core.camera import Camera
from kinevox.core.heatmaps import Heatmaps
from kinevox.core.image_presets import fitted
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import BODY, body_size, root
from kinevox.detectors.interface import Detector
from kinevox.geometry.lifting import usable
from kinevox.training.rendering.filming import Studio
from kinevox.training.scenes import Scene, Scenes

MOMENTS = 500
_IMAGE_SIZE = (896, 512)  # no backbone reads much more
# A sighting whose joints lie further than this from everybody's, at the median, is of nobody.
_SAME_PERSON_M = 0.25
_LEVELS = 255  # heatmaps are kept in 8 bits


def film(scene: Scene, rng: np.random.Generator) -> tuple[Scene, tuple[Image, ...]]:
    """The scene with the cameras and bodies that were rendered, and its images."""
    rig = replace(scene.rig, cameras=tuple(map(_small_pinhole, scene.rig.cameras)))
    studio = Studio.random(rng, rig, len(scene.people), 0)
    return replace(scene, rig=rig, people=studio.joints(scene.people)), studio.film(scene.people)


def detected(scene: Scene, images: tuple[Image, ...], detector: Detector) -> Scene:
    """The scene with that detector's sightings."""
    sightings = detector.detect(images, [])
    sightings = sightings[usable(sightings)]
    return replace(scene, sightings=sightings, person=_whose(sightings, scene))


@dataclass(frozen=True, eq=False, kw_only=True)
class FilmedScenes(Scenes):
    """The keypoint depth network's line-ups stay simulated."""

    open_backbone: Callable[[Rig], Detector]
    _read: dict[int, Scene] = field(default_factory=dict)

    heatmaps = "backbone"

    def moment(self, rng: np.random.Generator) -> Scene:
        index = int(rng.integers(MOMENTS))
        if index not in self._read:
            self._read[index] = _with_values(self.read(index), _packed)
        scene = self._read[index]
        views = np.sort(rng.permutation(len(scene.rig))[: rng.integers(len(scene.rig)) + 1])
        scene = seen_from(scene, views) if rng.random() < 0.7 else scene
        return _turned(_with_values(scene, _unpacked), rng.uniform(0, 2 * np.pi))

    def read(self, index: int) -> Scene:
        """One of the scenes, filmed and seen by the backbone."""
        rng = np.random.default_rng(index)
        scene, images = film(super().moment(rng), rng)
        return detected(scene, images, self.open_backbone(scene.rig))


def seen_from(scene: Scene, views: Ints) -> Scene:
    """With only those cameras, which are in order."""
    kept = np.isin(scene.sightings.view, views)
    sightings = scene.sightings[kept]
    return replace(
        scene,
        rig=replace(scene.rig, cameras=tuple(scene.rig.cameras[view] for view in views)),
        sightings=replace(sightings, view=np.searchsorted(views, sightings.view)),
        person=scene.person[kept],
    )


def _small_pinhole(camera: Camera) -> Camera:
    scale = fitted(camera.size, _IMAGE_SIZE)[1]
    size = round(scale * camera.size[0]), round(scale * camera.size[1])
    return camera.undistorted().resized(size, scale, scale)


def _whose(sightings: Sightings, scene: Scene) -> Ints:
    """Each sighting's person, or -1. A person has at most one in each view."""
    person = np.full(len(sightings), -1)
    for view, camera in enumerate(scene.rig.cameras):
        rows = np.flatnonzero(sightings.view == view)
        offsets = sightings.keypoints[rows, None] - camera.project(scene.people)
        reach = np.linalg.norm(root(scene.people) - camera.centre, axis=1) / body_size(scene.people)
        metres = np.linalg.norm(offsets[:, :, BODY], axis=-1) * reach[:, None] / camera.matrix[0, 0]
        errors = np.median(np.nan_to_num(metres, nan=np.inf), -1).clip(max=_SAME_PERSON_M)
        own, people = linear_sum_assignment(errors)
        near = errors[own, people] < _SAME_PERSON_M
        person[rows[own[near]]] = people[near]
    return person


def _packed(values: Floats) -> np.ndarray:
    return np.round(_LEVELS * values).astype(np.uint8)


def _unpacked(values: np.ndarray) -> Floats:
    return values * np.float32(1 / _LEVELS)


def _with_values(scene: Scene, convert: Callable[[np.ndarray], np.ndarray]) -> Scene:
    """A view's people go on sharing its heatmaps."""
    rows = () if scene.sightings.heatmaps is None else scene.sightings.heatmaps
    shared = {id(row.values): row.values for row in rows}
    converted = {key: convert(values) for key, values in shared.items()}
    return with_heatmaps(scene, [replace(row, values=converted[id(row.values)]) for row in rows])


def _turned(scene: Scene, angle: float) -> Scene:
    motion = np.eye(4)
    motion[:3, :3] = Rotation.from_rotvec([0, 0, angle]).as_matrix()
    rig = replace(scene.rig, cameras=tuple(camera.moved(motion) for camera in scene.rig.cameras))
    scene = replace(scene, rig=rig, people=scene.people @ motion[:3, :3].T)
    rows = () if scene.sightings.heatmaps is None else scene.sightings.heatmaps
    return with_heatmaps(scene, [replace(row, camera=row.camera.moved(motion)) for row in rows])


def with_heatmaps(scene: Scene, rows: list[Heatmaps]) -> Scene:
    """One for each of its sightings."""
    return replace(scene, sightings=replace(scene.sightings, heatmaps=np.array(rows, object)))
