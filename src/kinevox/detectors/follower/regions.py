"""Each known person's region of interest in each view, before inference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.prediction import Prediction
from kinevox.core.rig import Rig
from kinevox.core.skeleton import BODY, root
from kinevox.detectors.crop import Crop, Images
from kinevox.detectors.follower.estimation import MIN_VISIBLE_JOINTS, pose_score
from kinevox.detectors.follower.memory import FollowerMemory, Missed
from kinevox.detectors.follower.optical_flow import FlowTemplate
from kinevox.detectors.interface import TopDownModel

# More views than this add next to nothing. A large rig keeps a few more, so that the skipped
# cameras cannot veto a person.
_ENOUGH_VIEWS, _CAMERAS_PER_KEPT_VIEW = 6, 4
# A view that has never shown a person, or is skipped, counts as having missed them for this many
# frames. That skips the first quick retries.
_LONG_MISSED = 8


@dataclass(frozen=True, eq=False)
class Region:
    """A known person in one view."""

    crop: Crop  # the network's input, if inference is run
    keypoints: Floats  # (23, 2)
    template: FlowTemplate | None = None  # tracked to this frame, if that is reliable
    missed: int = 0  # for how many frames the view has missed them


def kept_views(cameras: int) -> int:
    """How many views of one person are followed."""
    return max(_ENOUGH_VIEWS, cameras // _CAMERAS_PER_KEPT_VIEW + 2)


def project_regions(
    model: TopDownModel, rig: Rig, images: Images, people: Sequence[Prediction]
) -> list[list[Region]]:
    """Each person's regions, from their predicted 3D joints projected into each view."""
    regions: list[list[Region]] = [[] for _ in people]
    joints = np.array([person.joints for person in people])
    for view, camera in enumerate(rig.cameras):
        if people and images[view] is not None:
            pixels = camera.project(joints)
            seen = camera.sees(joints[:, BODY]).sum(1) >= MIN_VISIBLE_JOINTS
            for index in np.flatnonzero(seen & np.isfinite(pixels).all((1, 2))):
                regions[index].append(Region(model.crop_around(view, pixels[index]), pixels[index]))
    return regions


def count_misses(
    memory: FollowerMemory, people: Sequence[Prediction], regions: Sequence[Sequence[Region]]
) -> list[Missed]:
    """For each person, with this frame counted."""
    so_far, missed = {each.track: each.frames for each in memory.missed}, []
    for person, own in zip(people, regions, strict=True):
        sighted = (person.sightings >= 0) & (person.sightings < len(memory.detections))
        visible = np.zeros_like(sighted)
        visible[[region.crop.view for region in own]] = True
        # The count restarts for a view that they are outside of, or that has no image.
        frames = np.where(visible & ~sighted, so_far.get(person.track, _LONG_MISSED) + 1, 0)
        views = np.flatnonzero(visible & sighted)
        scores = np.array(
            [pose_score(memory.detections[row].template.pose) for row in person.sightings[views]]
        )
        frames[views[np.argsort(-scores, kind="stable")[kept_views(len(frames)) :]]] = _LONG_MISSED
        missed.append(Missed(person.track, frames))
    return missed


def track_regions(
    rig: Rig,
    track: Callable[[FlowTemplate], FlowTemplate],
    stride: int,
    memory: FollowerMemory,
    person: Prediction,
    regions: list[Region],
    missed: Missed,
) -> list[Region]:
    """A view's own next crop fits best, unless the projection shows that it has drifted."""
    frames = [int(missed.frames[region.crop.view]) for region in regions]
    found = []
    for expected, misses in zip(regions, frames, strict=True):
        # A false positive's crops in other views land on real people, and give more of its kind.
        if person.refuted and misses > _LONG_MISSED:
            continue
        region, view = replace(expected, missed=misses), expected.crop.view
        if not misses:
            last, camera = memory.detections[person.sightings[view]].template, rig.cameras[view]
            own = followed(last, track, stride, frames.count(0))
            distance = np.linalg.norm(root(person.joints) - camera.centre)
            if own.crop.agrees_with(region.crop, person.spread * camera.matrix[0, 0] / distance):
                region = own
        found.append(region)
    return found


def followed(
    last: FlowTemplate, track: Callable[[FlowTemplate], FlowTemplate], stride: int, views: int
) -> Region:
    """In the next frame. A lone view at a stride of one has no frames between its keyframes."""
    template = track(last) if views > 1 or stride > 1 else None
    pose = (template or last).pose
    return Region(pose.next_crop, pose.keypoints, template)
