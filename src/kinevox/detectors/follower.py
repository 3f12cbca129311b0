"""Find once, follow everywhere: a `Detector` made from any top-down pair of networks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kinevox.core.prediction import Prediction
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import BODY, root
from kinevox.detectors.crop import Crop, Images
from kinevox.detectors.interface import Pose, TopDownModel
from kinevox.detectors.overlap import distinct, intruders, without
from kinevox.detectors.search import SWEEP_FRAMES, Search

# A sighting that no track claims is followed for this many frames, which gives a second camera
# half a sweep to find the same person, and does not spend a crop on a coat stand for ever.
UNCLAIMED_FRAMES = SWEEP_FRAMES // 2
# A view is worth a crop if this many of a person's 13 body joints are in its picture.
_JOINTS_IN_VIEW = 4
# The least mean confidence of those in the picture: to go on following a person, and to believe
# in a new one, whom no track vouches for. Poses read into clutter score about a third.
_FOLLOW_CONFIDENCE = 0.25
_NEWCOMER_CONFIDENCE = 0.4
# A newcomer's least summed confidence, that of five clear joints: a picture's edge excuses no more.
_NEWCOMER_EVIDENCE = 4.0
# The confidence left to a joint that lies behind a person who was painted out: it is a guess.
_HIDDEN_SHARE = 0.4
# A crop lower than this holds too little to read a pose from.
_SMALLEST_CROP_PX = 16


@dataclass(frozen=True, eq=False)
class _Followed:
    pose: Pose
    unclaimed_frames: int = 0


@dataclass(frozen=True, eq=False)
class Memory:
    """What a `Follower` keeps from frame to frame."""

    frames: int = 0  # since a cut
    rows: list[_Followed] = field(default_factory=list)  # the sightings last returned


class Follower:
    """Crops known people where they are expected, and searches for others a little at a time."""

    def __init__(self, model: TopDownModel, rig: Rig) -> None:
        self.joints = model.joints
        self._model = model
        self._cameras = rig.cameras
        self._search = Search([model.tiles(*pair) for pair in enumerate(rig.cameras)])
        self.memory = Memory()

    def reset(self) -> None:
        self.memory = Memory()

    def detect(self, images: Images, predictions: Sequence[Prediction]) -> Sightings:
        crops = [crop for person in predictions for crop in self._crops_of(person, images)]
        ages = [0] * len(crops)
        for row in self._unclaimed(predictions, images):
            crops.append(row.pose.next_crop)
            ages.append(row.unclaimed_frames + 1)
        poses = self._read_apart(images, crops, [])
        rows = [_Followed(pose, age) for pose, age in zip(poses, ages, strict=True) if pose]
        newcomers = [_Followed(p) for p in self._newcomers(images, [row.pose for row in rows])]
        self.memory = replace(self.memory, frames=self.memory.frames + 1)
        return self._publish(_best_first(rows) + _best_first(newcomers))

    def complete(self, images: Images, predictions: Sequence[Prediction]) -> Sightings:
        crops = [
            crop
            for person in predictions
            for crop in self._projected_crops(person, images)
            if person.sightings[crop.view] < 0
        ]
        known = [row.pose for row in self.memory.rows]
        rough = [pose.next_crop for pose in self._read_apart(images, crops, known) if pose]
        added = [_Followed(pose) for pose in self._read_apart(images, rough, known) if pose]
        return self._publish(self.memory.rows + _best_first(added))

    def _crops_of(self, person: Prediction, images: Images) -> Iterator[Crop]:
        """A view's own next crop fits best, unless the other views say that it has jumped."""
        for projected in self._projected_crops(person, images):
            row = person.sightings[projected.view]
            own = (
                self.memory.rows[row].pose.next_crop
                if 0 <= row < len(self.memory.rows)
                else projected
            )
            camera = self._cameras[projected.view]
            distance = np.linalg.norm(root(person.joints) - camera.centre)
            slack_px = float(person.spread * camera.matrix[0, 0] / distance)
            yield own if own.agrees_with(projected, slack_px) else projected

    def _projected_crops(self, person: Prediction, images: Images) -> Iterator[Crop]:
        for view, camera in enumerate(self._cameras):
            if images[view] is None or camera.sees(person.joints[BODY]).sum() < _JOINTS_IN_VIEW:
                continue
            keypoints = camera.project(person.joints)
            if np.isfinite(keypoints).all():
                yield self._model.frame(view, keypoints)

    def _unclaimed(self, predictions: Sequence[Prediction], images: Images) -> list[_Followed]:
        claimed = {int(row) for person in predictions for row in person.sightings}
        return [
            row
            for index, row in enumerate(self.memory.rows)
            if index not in claimed
            and row.unclaimed_frames < UNCLAIMED_FRAMES
            and images[row.pose.view] is not None
        ]

    def _newcomers(self, images: Images, known: Sequence[Pose]) -> list[Pose]:
        """People in this frame's tiles. The doubtful must show with the others painted out."""
        poses = _read_twice(self._model, images, self._candidates(images, known))
        sure = [pose for pose in poses if _is_convincing(pose)]
        doubtful = [without(p.next_crop, [*known, *sure]) for p in poses if p not in sure]
        retried = _read(self._model, images, [crop for crop in doubtful if crop.erased])
        return sure + [pose for pose in retried if pose and _is_convincing(pose)]

    def _candidates(self, images: Images, known: Sequence[Pose]) -> list[Crop]:
        tiles = [
            tile for tile in self._search.tiles(self.memory.frames) if images[tile.view] is not None
        ]
        taken = [pose.next_crop for pose in known]
        for crop in self._model.find(images, tiles) if tiles else ():
            if not any(crop.agrees_with(other) for other in taken):
                taken.append(crop)
        return taken[len(known) :]

    def _read_apart(
        self, images: Images, crops: Sequence[Crop], known: Sequence[Pose]
    ) -> list[Pose | None]:
        """Crops that slid onto somebody else are read again with that person painted out."""
        poses = _read(self._model, images, crops)
        retries = intruders(crops, poses, known)
        again = _read(self._model, images, list(retries.values()))
        for (index, crop), pose in zip(retries.items(), again, strict=True):
            # What is left of the other person can still look like a body, but not like this one.
            poses[index] = pose if pose and crop.agrees_with(pose.next_crop) else None
        return poses

    def _publish(self, rows: Sequence[_Followed]) -> Sightings:
        """Of rows that show the same person, the first is kept."""
        kept = [rows[index] for index in distinct([row.pose for row in rows])]
        self.memory = replace(self.memory, rows=sorted(kept, key=lambda row: row.pose.view))
        return Sightings.join([_sighting(row.pose) for row in self.memory.rows])


def convincing(model: TopDownModel, images: Images, crops: Sequence[Crop]) -> list[Pose]:
    """The different people whom a model is sure of in rough crops, the best seen first."""
    poses = sorted(filter(_is_convincing, _read_twice(model, images, crops)), key=_evidence)[::-1]
    return [poses[index] for index in distinct(poses)]


def _read_twice(model: TopDownModel, images: Images, crops: Sequence[Crop]) -> list[Pose]:
    """A rough crop's pose gives a better crop, unless that grows over a neighbour."""
    rough = [pose for pose in _read(model, images, crops) if pose]
    again = _read(model, images, [pose.next_crop for pose in rough])
    return [max(a, b, key=_evidence) for a, b in zip(rough, again, strict=True) if b]


def _read(model: TopDownModel, images: Images, crops: Sequence[Crop]) -> list[Pose | None]:
    poses = model.read(images, crops) if crops else []
    return [pose and _credible(pose, crop, images) for pose, crop in zip(poses, crops, strict=True)]


def _credible(pose: Pose, crop: Crop, images: Images) -> Pose | None:
    """The pose, trusted only where its joints could be seen, if enough of it is left."""
    image = images[pose.view]
    assert image is not None
    inside = ((pose.keypoints >= 0) & (pose.keypoints < image.shape[1::-1])).all(1)
    share = np.where(crop.hides(pose.keypoints), _HIDDEN_SHARE, 1.0) * inside
    pose = replace(pose, confidence=pose.confidence * share)
    enough = _is_seen(pose, _FOLLOW_CONFIDENCE) and pose.next_crop.height >= _SMALLEST_CROP_PX
    return pose if enough else None


def _is_seen(pose: Pose, least_confidence: float) -> bool:
    body = pose.confidence[BODY]
    seen = body[body > 0]
    return len(seen) >= _JOINTS_IN_VIEW and bool(seen.mean() >= least_confidence)


def _is_convincing(pose: Pose) -> bool:
    return _is_seen(pose, _NEWCOMER_CONFIDENCE) and _evidence(pose) >= _NEWCOMER_EVIDENCE


def _evidence(pose: Pose) -> float:
    return float(pose.confidence[BODY].sum())


def _best_first(rows: Sequence[_Followed]) -> list[_Followed]:
    return sorted(rows, key=lambda row: -_evidence(row.pose))


def _sighting(pose: Pose) -> Sightings:
    arrays = (pose.keypoints, pose.confidence, pose.depth, pose.depth_sigma)
    return Sightings.in_view(pose.view, *(array[None].astype(float) for array in arrays))
