"""Everyone found in a run, believable or not, kept on disk until hindsight can judge them."""

from dataclasses import dataclass

import numpy as np

from kinevox.core.person import Person
from kinevox.core.skeleton import JOINTS
from kinevox.storage.checkpoint import Work
from kinevox.tracking.moment import Moment
from kinevox.tracking.track import Track
from kinevox.tracking.tracker import REMEMBERED_S

# A frame's people are the records from `first` up to `stop`.
_FRAME = np.dtype([("number", "i8"), ("time", "f8"), ("first", "i8"), ("stop", "i8")])
_OF_PERSON: list[tuple] = [
    ("joints", "f8", (JOINTS, 3)),
    ("information", "f4", (JOINTS, 3, 3)),
    ("root_covariance", "f8", (3, 3)),
    ("confidence", "f4", (JOINTS,)),
    ("views", "u1", (JOINTS,)),
    ("per_size", "f4", (JOINTS, 3)),
    ("assumed_size", "f8"),
    ("vetoed", "?"),
]
# `frame` counts from the run's first. A person's sightings are those from `first` up to `stop`.
_PERSON = np.dtype([("frame", "i8"), ("track", "i8"), ("first", "i8"), ("stop", "i8"), *_OF_PERSON])
_SIGHTING = np.dtype([("view", "i2"), ("keypoints", "f4", (JOINTS, 2))])
_TRACK = np.dtype([("number", "i8"), ("believable", "?"), ("size", "f8"), ("evidence", "f8")])
# A keypoint less sure than this says more about the detector than about the result. It is NaN here.
_SURE = 0.3
# Written at once, which spreads NumPy's overhead thinly.
_BATCH_FRAMES = 64


@dataclass(frozen=True)
class _Open:
    """A track that may yet go on."""

    track: Track
    seen_at: float


class Journal:
    """Takes a run's moments in order. Its tables are whole after `close`."""

    def __init__(self, work: Work | None = None, name: str = "run") -> None:
        """It goes on from what the `work` holds under that name."""
        self.work, self.name = work or Work(), name
        self.frames = self.work.table(f"{name}-frames", _FRAME)
        self.people = self.work.table(f"{name}-people", _PERSON)
        self.sightings = self.work.table(f"{name}-claimed", _SIGHTING)
        self.tracks = self.work.table(f"{name}-tracks", _TRACK)  # as each of them ended
        self._open: dict[int, _Open]
        self._open, self._since_cut = self.work.state.get(f"{name}-journal", ({}, 0))
        self._pending: list[Moment] = []

    def __len__(self) -> int:
        return len(self.frames) + len(self._pending)

    def add(self, moment: Moment) -> None:
        self._pending.append(moment)
        if len(self._pending) == _BATCH_FRAMES:
            self.flush()

    def flush(self) -> None:
        """Bring the tables and the work's state up to date."""
        moments, self._pending = self._pending, []
        if moments:
            self._write(moments)
            self._follow(moments)
        self.work.state[f"{self.name}-journal"] = self._open, self._since_cut

    def close(self) -> None:
        self.flush()
        self._end(list(self._open))

    def _write(self, moments: list[Moment]) -> None:
        counts = [len(moment.people) for moment in moments]
        frames = _slices(_FRAME, len(self.people), counts)
        frames["number"] = [moment.number for moment in moments]
        frames["time"] = [moment.time for moment in moments]
        if people := [person for moment in moments for person in moment.people.values()]:
            records = _slices(_PERSON, len(self.sightings), [len(p.sightings) for p in people])
            records["frame"] = len(self.frames) + np.repeat(np.arange(len(moments)), counts)
            records["track"] = [track.number for moment in moments for track in moment.people]
            for name, *_ in _OF_PERSON:
                records[name] = np.array([getattr(person, name) for person in people])
            self.people.append(records)
            self.sightings.append(_sightings_of(people))
        self.frames.append(frames)

    def _follow(self, moments: list[Moment]) -> None:
        for moment in moments:
            if moment.since_cut == 1:
                self._end(list(self._open))
            self._since_cut = moment.since_cut
            self._open |= {track.number: _Open(track, moment.time) for track in moment.people}
        now = moments[-1].time
        self._end([n for n, each in self._open.items() if now - each.seen_at > REMEMBERED_S])

    def _end(self, numbers: list[int]) -> None:
        if tracks := [self._open.pop(number).track for number in numbers]:
            frames = self._since_cut
            ended = [(t.number, t.is_believable(frames), t.body.size, t.evidence) for t in tracks]
            self.tracks.append(np.array(ended, _TRACK))


def _slices(dtype: np.dtype, first: int, counts: list[int]) -> np.ndarray:
    """Records that each own that many of another table's, from its record `first` on."""
    records = np.empty(len(counts), dtype)
    records["stop"] = first + np.cumsum(counts)
    records["first"] = records["stop"] - counts
    return records


def _sightings_of(people: list[Person]) -> np.ndarray:
    own = [person.sightings for person in people]
    keypoints = np.concatenate([sightings.keypoints for sightings in own])
    keypoints[np.concatenate([sightings.confidence for sightings in own]) < _SURE] = np.nan
    records = np.empty(len(keypoints), _SIGHTING)
    records["view"], records["keypoints"] = np.concatenate([s.view for s in own]), keypoints
    return records
