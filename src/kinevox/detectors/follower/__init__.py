"""A top-down `Detector`: person detection, pose estimation and optical-flow tracking."""

import math
import operator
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
from kinevox.detectors.follower.anticipation import Anticipation
from kinevox.detectors.follower.estimation import (
    estimate_poses,
    may_be_new,
    new_people,
    pose_score,
    recovered,
)
from kinevox.detectors.follower.memory import Detection, FollowerMemory
from kinevox.detectors.follower.optical_flow import FlowTemplate, make_template
from kinevox.detectors.follower.overlap import distinct
from kinevox.detectors.follower.rate import stride_of
from kinevox.detectors.follower.regions import (
    Region,
    count_misses,
    followed,
    project_regions,
    track_regions,
)
from kinevox.detectors.follower.schedule import select_regions
from kinevox.detectors.follower.search import SWEEP_FRAMES, KnownPerson, Search, sweep_steps
from kinevox.detectors.interface import CropPose, TopDownModel

# A sighting with no track is followed for this many frames. A second camera then has some time to
# find the same person, and a false positive does not cost inference for ever.
UNMATCHED_FRAMES = SWEEP_FRAMES // 2
_MIN_FULL_VIEWS = 0.75  # the fraction of the views that must show enough large people


class Follower:
    """Estimates or tracks known people in their regions of interest, and searches for others."""

    def __init__(self, model: TopDownModel, rig: Rig) -> None:
        cv2.setNumThreads(0)  # each core has crops of its own, and OpenCV's threads only spin
        self.joints = model.joints
        self._model, self._rig = model, rig
        self._search = Search([model.tiles(*pair) for pair in enumerate(rig.cameras)])
        self._next = Anticipation(model, ())
        self.reset()

    def reset(self) -> None:
        self.memory = FollowerMemory(self._search.start())
        # The latest frame's regions, each with its template if it had the person, and its options.
        self._latest: list[dict[Region, FlowTemplate | None]] = []
        self._wanted: int | None = None
        self._stride = 1

    def anticipate(self, images: Images) -> None:
        """Begins on the crops that `detect` will choose if the 3D stage agrees with every view."""
        self._next = work = Anticipation(self._model, images)
        people = []
        for regions in self._latest:
            seen = {r: last for r, last in regions.items() if images[r.crop.view] is not None}
            views = sum(map(bool, seen.values()))
            people.append(
                [followed(last, work.track, self._stride, views) for last in seen.values() if last]
            )
        chosen = select_regions(people, len(self._rig), self._wanted, self._stride)
        work.begin([region.crop for region in chosen])

    def detect(
        self,
        images: Images,
        predictions: Sequence[Prediction],
        people: int | None = None,
        elapsed_s: float = 0.0,
    ) -> Sightings:
        before, model, stride = self.memory, self._model, stride_of(elapsed_s)
        work = self._next if self._next.images is images else Anticipation(model, images)
        expected = project_regions(model, self._rig, images, predictions)
        missed = count_misses(before, predictions, expected)
        by_person = [
            track_regions(self._rig, work.track, stride, before, *own)
            for own in zip(predictions, expected, missed, strict=True)
        ]
        regions = [region for own in by_person for region in own]
        to_estimate, unmatched = (
            select_regions(by_person, len(self._rig), people, stride),
            self._unmatched(predictions, images),
        )
        chosen = set(to_estimate)
        detections = [
            Detection(region.template)
            for region in regions
            if region.template and region not in chosen
        ]
        bodies = [KnownPerson(region.crop, region.keypoints) for region in regions]
        done = sweep_steps(before.steps, elapsed_s)
        steps = range(math.ceil(before.steps), math.ceil(done))
        visits = self._search.visits(images, steps, before.backgrounds, bodies + _bodies(unmatched))

        crops = [region.crop for region in to_estimate] + [
            pose.next_crop for pose in _poses(unmatched)
        ]
        small = [visit for visit in visits if people and self._search.is_small(visit.tile)]
        visits = [visit for visit in visits if visit not in small]
        tiles = [visit.tile for visit in visits if visit.is_due]
        poses, found = self._estimate_and_detect(work, crops, _poses(detections), tiles)
        histories = [(region.template, 0) for region in to_estimate]
        histories += [
            (detection.template, detection.unmatched_frames + 1) for detection in unmatched
        ]
        renewed = [
            Detection(make_template(images, pose, previous), frames) if pose else None
            for pose, (previous, frames) in zip(poses, histories, strict=True)
        ]
        estimated = [detection for detection in renewed if detection]
        keyframes = {
            r: d.template if d else None for r, d in zip(to_estimate, renewed, strict=False)
        }
        self._latest = [{r: keyframes.get(r, r.template) for r in own} for own in by_person]
        self._wanted, self._stride = people, stride

        failed = {region for region, template in keyframes.items() if not template}
        for person, own in zip(predictions, by_person, strict=True):
            last = _last_view(own, failed, chosen)
            if last and (person.believable or not last.missed):
                others = _poses(detections + estimated)
                pose = recovered(model, images, last.crop, others, rotate=person.believable)
                estimated += _new_detections(images, [pose] if pose else [])

        known = _poses(detections + estimated)
        # People in a skipped view are still there, and are not new.
        taken = [region.crop for region in regions if not region.template and region not in chosen]
        proposals = _new_proposals(found, taken + [pose.next_crop for pose in known])
        new = _new_detections(images, new_people(model, images, proposals, known))
        known += _poses(new)
        if people and small and not self._are_enough(known, images, people):
            visits, tiles = visits + small, [visit.tile for visit in small if visit.is_due]
            found = model.detect(images, tiles) if tiles else []
            proposals = _new_proposals(found, taken + [pose.next_crop for pose in known])
            new += _new_detections(images, new_people(model, images, proposals, known))
        lost = list(_lost(by_person, failed))
        backgrounds = self._search.update(
            before.backgrounds, visits, bodies + _bodies(estimated + new), lost
        )
        self.memory = FollowerMemory(backgrounds, done, [], missed)
        return self._publish(_best_first(detections + estimated) + new)

    def complete(self, images: Images, predictions: Sequence[Prediction]) -> Sightings:
        known = _poses(self.memory.detections)
        # Seeking a faint false positive in the other views would make more of them.
        predictions = [person for person in predictions if not _is_faint(person, known)]
        expected = project_regions(self._model, self._rig, images, predictions)
        crops = [
            region.crop
            for person, regions in zip(predictions, expected, strict=True)
            for region in regions
            if person.sightings[region.crop.view] < 0
        ]
        proposals = [
            pose.next_crop for pose in estimate_poses(self._model, images, crops, known) if pose
        ]
        added = [pose for pose in estimate_poses(self._model, images, proposals, known) if pose]
        for person, regions in zip(predictions, expected, strict=True):
            if person.believable and regions and not any(_fits(pose, regions) for pose in added):
                pose = recovered(self._model, images, regions[0].crop, known + added, rotate=True)
                added += [pose] if pose else []
        return self._publish(self.memory.detections + _new_detections(images, added))

    def _unmatched(self, predictions: Sequence[Prediction], images: Images) -> list[Detection]:
        matched = {int(row) for person in predictions for row in person.sightings}
        return [
            detection
            for index, detection in enumerate(self.memory.detections)
            if index not in matched
            and detection.unmatched_frames < UNMATCHED_FRAMES
            and images[detection.template.pose.view] is not None
        ]

    def _are_enough(self, poses: Sequence[CropPose], images: Images, people: int) -> bool:
        """Whether nearly every view shows that many large people, so small ones cannot matter."""
        crops = (poses[index].next_crop for index in distinct(poses))
        large = Counter(crop.view for crop in crops if not self._search.is_small(crop))
        full = [large[view] >= people for view, image in enumerate(images) if image is not None]
        return sum(full) >= _MIN_FULL_VIEWS * len(full)

    def _estimate_and_detect(
        self,
        work: Anticipation,
        crops: Sequence[Crop],
        tracked: Sequence[CropPose],
        tiles: Sequence[Crop],
    ) -> tuple[list[CropPose | None], list[Crop]]:
        """The two networks run concurrently, as neither alone keeps all the cores busy."""
        jobs: list[Callable[[], Any]] = [
            lambda: self._model.detect(work.images, tiles) if tiles else [],
            lambda: estimate_poses(work, work.images, crops, tracked),
        ]
        found, poses = spread(operator.call, jobs) if crops and tiles else [j() for j in jobs]
        return poses, found

    def _publish(self, detections: Sequence[Detection]) -> Sightings:
        """Of duplicate detections, the first is kept."""
        kept = sorted(
            (detections[i] for i in distinct(_poses(detections))),
            key=lambda detection: detection.template.pose.view,
        )
        self.memory = replace(self.memory, detections=kept)
        return _sightings(_poses(kept))


def _lost(people: Sequence[Sequence[Region]], failed: set[Region]) -> Iterator[Crop]:
    """The crops of people who have just been lost in every view."""
    for regions in people:
        had = [region for region in regions if not region.missed]
        if had and failed.issuperset(had):
            yield from (region.crop for region in regions)


def _last_view(regions: Sequence[Region], failed: set[Region], tried: set[Region]) -> Region | None:
    """Of a person whom no view has in this frame, the region that had them last."""
    if any(region.template or region in tried for region in set(regions) - failed):
        return None
    return min(regions, key=lambda region: region.missed, default=None)


def _is_faint(person: Prediction, known: Sequence[CropPose]) -> bool:
    own = [known[row] for row in person.sightings if row >= 0]
    return bool(own) and not any(map(may_be_new, own))


def _fits(pose: CropPose, regions: Sequence[Region]) -> bool:
    return any(region.crop.agrees_with(pose.next_crop) for region in regions)


def _new_proposals(found: Sequence[Crop], taken: Sequence[Crop]) -> list[Crop]:
    """The crops that duplicate neither a taken one nor each other."""
    by_view, others = defaultdict(list), []
    for crop in taken if found else ():
        by_view[crop.view].append(crop)
    for crop in found:
        if not any(crop.agrees_with(other) for other in by_view[crop.view]):
            by_view[crop.view].append(crop)
            others.append(crop)
    return others


def _new_detections(images: Images, poses: Sequence[CropPose]) -> list[Detection]:
    return _best_first([Detection(make_template(images, pose)) for pose in poses])


def _best_first(detections: Sequence[Detection]) -> list[Detection]:
    return sorted(detections, key=lambda detection: -pose_score(detection.template.pose))


def _poses(detections: Sequence[Detection]) -> list[CropPose]:
    return [detection.template.pose for detection in detections]


def _bodies(detections: Sequence[Detection]) -> list[KnownPerson]:
    return [KnownPerson(pose.next_crop, pose.keypoints) for pose in _poses(detections)]


def _sightings(poses: Sequence[CropPose]) -> Sightings:
    if not poses:
        return Sightings.join([])
    rows = [(pose.keypoints, pose.confidence, pose.depth, pose.depth_sigma) for pose in poses]
    together = Sightings.in_view(0, *(np.array(own, float) for own in zip(*rows, strict=True)))
    return replace(together, view=np.array([pose.view for pose in poses]))
