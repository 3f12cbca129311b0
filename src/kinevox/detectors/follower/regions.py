"""Where each known person is in each view, before any network has looked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.prediction import Prediction
from kinevox.core.rig import Rig
from kinevox.core.skeleton import BODY, root
from kinevox.detectors.crop import Crop, Images
from kinevox.detectors.follower.estimation import JOINTS_IN_VIEW, evidence
from kinevox.detectors.follower.memory import FollowerMemory, Missed
from kinevox.detectors.follower.optical_flow import FlowTemplate, track_template
from kinevox.detectors.interface import TopDownModel

# More views than this add next to nothing. A large rig keeps a few more, so that the cameras that
# were passed over cannot veto a person.
_ENOUGH_VIEWS, _CAMERAS_PER_KEPT_VIEW = 6, 4
# A view that has never shown a person, or is passed over, counts as without them for this many
# frames, which spares it the first quick retries.
_LONG_MISSED = 8


@dataclass(frozen=True, eq=False)
class Region:
    """A known person in one view."""

    crop: Crop  # for a network, if it is to read them
    keypoints: Floats  # (23, 2)
    look: FlowTemplate | None = None  # carried to this frame, if it can be trusted
    missed: int = 0  # the frames that the view has been without them


def kept_views(cameras: int) -> int:
    """How many views of one person are followed."""
    return max(_ENOUGH_VIEWS, cameras // _CAMERAS_PER_KEPT_VIEW + 2)


def projected(
    model: TopDownModel, rig: Rig, images: Images, people: Sequence[Prediction]
) -> list[list[Region]]:
    """Each person in the views that can see them, by their joints in the world."""
    spots: list[list[Region]] = [[] for _ in people]
    joints = np.array([person.joints for person in people])
    for view, camera in enumerate(rig.cameras):
        if people and images[view] is not None:
            pixels = camera.project(joints)
            seen = camera.sees(joints[:, BODY]).sum(1) >= JOINTS_IN_VIEW
            for index in np.flatnonzero(seen & np.isfinite(pixels).all((1, 2))):
                spots[index].append(Region(model.frame(view, pixels[index]), pixels[index]))
    return spots


def missed_by_view(
    memory: FollowerMemory, people: Sequence[Prediction], spots: Sequence[Sequence[Region]]
) -> list[Missed]:
    """For each person, with this frame counted."""
    so_far, missed = {each.track: each.frames for each in memory.missed}, []
    for person, own in zip(people, spots, strict=True):
        sighted = (person.sightings >= 0) & (person.sightings < len(memory.rows))
        could = np.zeros_like(sighted)
        could[[spot.crop.view for spot in own]] = True
        # A view that they are outside of, or that has no picture, starts afresh when that ends.
        frames = np.where(could & ~sighted, so_far.get(person.track, _LONG_MISSED) + 1, 0)
        views = np.flatnonzero(could & sighted)
        seen = np.array([evidence(memory.rows[row].look.pose) for row in person.sightings[views]])
        frames[views[np.argsort(-seen, kind="stable")[kept_views(len(frames)) :]]] = _LONG_MISSED
        missed.append(Missed(person.track, frames))
    return missed


def followed(
    rig: Rig,
    images: Images,
    memory: FollowerMemory,
    person: Prediction,
    spots: list[Region],
    missed: Missed,
) -> list[Region]:
    """A view's own next crop fits best, unless the other views say that it has jumped."""
    frames = [int(missed.frames[spot.crop.view]) for spot in spots]
    found = []
    for expected, without in zip(spots, frames, strict=True):
        spot, view = replace(expected, missed=without), expected.crop.view
        if not without:
            last, camera = memory.rows[person.sightings[view]].look, rig.cameras[view]
            # What one view alone shows, no other can correct, so it is read in every frame.
            look = track_template(images, last) if frames.count(0) > 1 else None
            pose = (look or last).pose
            distance = np.linalg.norm(root(person.joints) - camera.centre)
            if pose.next_crop.agrees_with(
                spot.crop, person.spread * camera.matrix[0, 0] / distance
            ):
                spot = Region(pose.next_crop, pose.keypoints, look)
        found.append(spot)
    return found
