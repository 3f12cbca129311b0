"""Find once, follow everywhere: a `Detector` made from any top-down pair of networks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from kinevox.core.prediction import Prediction
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.threads import spread
from kinevox.detectors.crop import Crop, Images
from kinevox.detectors.follower.estimation import estimate_apart, evidence, newcomers
from kinevox.detectors.follower.memory import FollowerMemory, Row
from kinevox.detectors.follower.optical_flow import make_template
from kinevox.detectors.follower.overlap import distinct
from kinevox.detectors.follower.regions import Region, followed, missed_by_view, projected
from kinevox.detectors.follower.schedule import due
from kinevox.detectors.follower.search import SWEEP_FRAMES, KnownPerson, Search
from kinevox.detectors.interface import CropPose, TopDownModel

# A sighting that no track claims is followed for this many frames, which gives a second camera
# half a sweep to find the same person, and does not spend a crop on a coat stand for ever.
UNCLAIMED_FRAMES = SWEEP_FRAMES // 2
_NEARLY_EVERY = 0.75  # as a share of the views


class Follower:
    """Reads or carries known people where they are expected, and searches for others."""

    def __init__(self, model: TopDownModel, rig: Rig) -> None:
        cv2.setNumThreads(0)  # each core has crops of its own, and OpenCV's threads only spin
        self.joints = model.joints
        self._model, self._rig = model, rig
        self._search = Search([model.tiles(*pair) for pair in enumerate(rig.cameras)])
        self.reset()

    def reset(self) -> None:
        self.memory = FollowerMemory(self._search.start())

    def detect(
        self, images: Images, predictions: Sequence[Prediction], people: int | None = None
    ) -> Sightings:
        before, model = self.memory, self._model
        expected = projected(model, self._rig, images, predictions)
        missed = missed_by_view(before, predictions, expected)
        by_person = [
            followed(self._rig, images, before, *own)
            for own in zip(predictions, expected, missed, strict=True)
        ]
        spots = [spot for own in by_person for spot in own]
        reads, strays = due(by_person, len(self._rig), people), self._unclaimed(predictions, images)
        chosen = set(reads)
        rows = [Row(spot.look) for spot in spots if spot.look and spot not in chosen]
        bodies = [KnownPerson(spot.crop, spot.keypoints) for spot in spots]
        turns = self._search.turns(images, before.frames, before.glances, bodies + _bodies(strays))

        crops = [spot.crop for spot in reads] + [pose.next_crop for pose in _poses(strays)]
        small = [turn for turn in turns if people and self._search.is_small(turn.tile)]
        turns = [turn for turn in turns if turn not in small]
        tiles = [turn.tile for turn in turns if turn.is_due]
        poses, found = self._read_and_find(images, crops, _poses(rows), tiles)
        pasts = [(spot.look, 0) for spot in reads]
        pasts += [(row.look, row.unclaimed_frames + 1) for row in strays]
        fresh = [
            Row(make_template(images, pose, past), frames)
            for pose, (past, frames) in zip(poses, pasts, strict=True)
            if pose
        ]

        known = _poses(rows + fresh)
        # A view that is passed over still shows its people, who are not new.
        taken = [spot.crop for spot in spots if not spot.look and spot not in chosen]
        rough = _others(found, taken + [pose.next_crop for pose in known])
        new = _first_seen(images, newcomers(model, images, rough, known))
        known += _poses(new)
        if people and small and not self._are_enough(known, images, people):
            turns, tiles = turns + small, [turn.tile for turn in small if turn.is_due]
            found = model.find(images, tiles) if tiles else []
            rough = _others(found, taken + [pose.next_crop for pose in known])
            new += _first_seen(images, newcomers(model, images, rough, known))
        failed = {spot for spot, pose in zip(reads, poses, strict=False) if not pose}
        lost = list(_lost(by_person, failed))
        glances = self._search.after(before.glances, turns, bodies + _bodies(fresh + new), lost)
        self.memory = FollowerMemory(glances, before.frames + 1, [], missed)
        return self._publish(_best_first(rows + fresh) + new)

    def complete(self, images: Images, predictions: Sequence[Prediction]) -> Sightings:
        expected = projected(self._model, self._rig, images, predictions)
        crops = [
            spot.crop
            for person, spots in zip(predictions, expected, strict=True)
            for spot in spots
            if person.sightings[spot.crop.view] < 0
        ]
        known = _poses(self.memory.rows)
        rough = [
            pose.next_crop for pose in estimate_apart(self._model, images, crops, known) if pose
        ]
        added = [pose for pose in estimate_apart(self._model, images, rough, known) if pose]
        return self._publish(self.memory.rows + _first_seen(images, added))

    def _unclaimed(self, predictions: Sequence[Prediction], images: Images) -> list[Row]:
        claimed = {int(row) for person in predictions for row in person.sightings}
        return [
            row
            for index, row in enumerate(self.memory.rows)
            if index not in claimed
            and row.unclaimed_frames < UNCLAIMED_FRAMES
            and images[row.look.pose.view] is not None
        ]

    def _are_enough(self, poses: Sequence[CropPose], images: Images, people: int) -> bool:
        """Whether nearly every view shows that many large people, whom no small one can rival."""
        crops = (poses[index].next_crop for index in distinct(poses))
        large = Counter(crop.view for crop in crops if not self._search.is_small(crop))
        full = [large[view] >= people for view, image in enumerate(images) if image is not None]
        return sum(full) >= _NEARLY_EVERY * len(full)

    def _read_and_find(
        self,
        images: Images,
        crops: Sequence[Crop],
        carried: Sequence[CropPose],
        tiles: Sequence[Crop],
    ) -> tuple[list[CropPose | None], list[Crop]]:
        """The two networks run side by side, as neither has enough to do for all the cores."""
        jobs: list[Callable[[], Any]] = [
            lambda: estimate_apart(self._model, images, crops, carried),
            lambda: self._model.find(images, tiles) if tiles else [],
        ]
        poses, found = spread(lambda job: job(), jobs) if crops and tiles else [j() for j in jobs]
        return poses, found

    def _publish(self, rows: Sequence[Row]) -> Sightings:
        """Of rows that show the same person, the first is kept."""
        kept = sorted((rows[i] for i in distinct(_poses(rows))), key=lambda row: row.look.pose.view)
        self.memory = replace(self.memory, rows=kept)
        return _sightings(_poses(kept))


def _lost(people: Sequence[Sequence[Region]], failed: set[Region]) -> Iterator[Crop]:
    """Where people were who have just gone from every view."""
    for spots in people:
        had = [spot for spot in spots if not spot.missed]
        if failed.issuperset(had):
            yield from (spot.crop for spot in had)


def _others(found: Sequence[Crop], taken: Sequence[Crop]) -> list[Crop]:
    """The crops that repeat neither a taken one nor each other."""
    by_view, others = defaultdict(list), []
    for crop in taken if found else ():
        by_view[crop.view].append(crop)
    for crop in found:
        if not any(crop.agrees_with(other) for other in by_view[crop.view]):
            by_view[crop.view].append(crop)
            others.append(crop)
    return others


def _first_seen(images: Images, poses: Sequence[CropPose]) -> list[Row]:
    return _best_first([Row(make_template(images, pose)) for pose in poses])


def _best_first(rows: Sequence[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: -evidence(row.look.pose))


def _poses(rows: Sequence[Row]) -> list[CropPose]:
    return [row.look.pose for row in rows]


def _bodies(rows: Sequence[Row]) -> list[KnownPerson]:
    return [KnownPerson(pose.next_crop, pose.keypoints) for pose in _poses(rows)]


def _sightings(poses: Sequence[CropPose]) -> Sightings:
    if not poses:
        return Sightings.join([])
    rows = [(pose.keypoints, pose.confidence, pose.depth, pose.depth_sigma) for pose in poses]
    together = Sightings.in_view(0, *(np.array(own, float) for own in zip(*rows, strict=True)))
    return replace(together, view=np.array([pose.view for pose in poses]))
