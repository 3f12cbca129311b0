"""Everyone found in a run, believable or not, kept on disk until hindsight can judge them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kinevox.core.arrays import Ints
from kinevox.core.camera_path import CAMERA_FIELDS, store_camera
from kinevox.core.sighting import COLOURS
from kinevox.core.skeleton import JOINTS
from kinevox.storage.checkpoint import Work
from kinevox.tracking.moment import Moment
from kinevox.tracking.track import Track
from kinevox.tracking.tracker import REMEMBERED_S

# A frame's people are the records from `first` up to `stop`.
_FRAME = np.dtype(
    [
        ("number", "i8"),
        ("time", "f8"),
        ("first", "i8"),
        ("stop", "i8"),
        ("shot", "i8"),
        *CAMERA_FIELDS,
    ]
)
_OF_PERSON: list[tuple] = [
    ("joints", "f8", (JOINTS, 3)),
    ("confidence", "f4", (JOINTS,)),
    ("views", "u1", (JOINTS,)),
    ("assumed_size", "f8"),
    ("vetoed", "?"),
    ("mirrored", "?"),
]
# `frame` counts from the run's first. A person's sightings are those from `first` up to `stop`.
_PERSON = np.dtype([("frame", "i8"), ("track", "i8"), ("first", "i8"), ("stop", "i8"), *_OF_PERSON])
_SIGHTING = np.dtype(
    [
        ("view", "i2"),
        ("keypoints", "f4", (JOINTS, 2)),
        ("confidence", "f4", (JOINTS,)),
        ("depth", "f4", (JOINTS,)),
        ("colours", "f4", COLOURS),
    ]
)
# `shot` is the first frame after the cut that precedes the track.
_TRACK = np.dtype(
    [
        ("number", "i8"),
        ("believable", "?"),
        ("promising", "?"),  # it may lack only more frames
        ("size", "f8"),
        ("size_sigma", "f8"),
        ("evidence", "f8"),
        ("shot", "i8"),
    ]
)
# Inserted people, from `first` up to `stop`, who are all in frames from `start` up to `end`.
_INSERTION = np.dtype([("start", "i8"), ("end", "i8"), ("first", "i8"), ("stop", "i8")])
# Written at once, which spreads NumPy's overhead thinly.
_BATCH_FRAMES = 64


@dataclass(frozen=True)
class _Open:
    """A track that may yet go on."""

    track: Track
    seen_at: float
    shot: int


class Journal:
    """Takes a run's moments in order. Its tables are whole after `close`."""

    def __init__(self, work: Work | None = None, name: str = "run") -> None:
        """It goes on from what the `work` holds under that name."""
        self.work, self.name = work or Work(), name
        self.frames = self.work.table(f"{name}-frames", _FRAME)
        self.people = self.work.table(f"{name}-people", _PERSON)
        self.sightings = self.work.table(f"{name}-assigned", _SIGHTING)
        self.tracks = self.work.table(f"{name}-tracks", _TRACK)  # as each of them ended
        self._insertions = self.work.table(f"{name}-insertions", _INSERTION)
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
            self._follow(moments)
            self._write(moments)
        self.work.state[f"{self.name}-journal"] = self._open, self._since_cut

    def close(self) -> None:
        self.flush()
        self._end(list(self._open))

    def ended(self, verdict: Literal["believable", "promising"] | None) -> np.ndarray:
        """The records of those tracks, or of all, by number. Of two records, the later holds."""
        tracks = np.concatenate([p[p[verdict]] if verdict else p for p in self.tracks.pieces()])[
            ::-1
        ]
        return tracks[np.unique(tracks["number"], return_index=True)[1]]

    def insert(self, moments: Mapping[int, Moment]) -> None:
        """More people for a closed journal's frames, by their ascending indices."""
        first, indices = len(self.people), np.array(list(moments))
        _, people, sightings = as_records(list(moments.values()), 0, first, len(self.sightings))
        if len(people):
            people["frame"] = frame = indices[people["frame"]]
            self.people.append(people)
            self.sightings.append(sightings)
            insertion = frame[0], frame[-1] + 1, first, len(self.people)
            self._insertions.append(np.array([insertion], _INSERTION))

    def read(
        self, start: int, stop: int, *, inserted: bool = True
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The records of some frames, at least one, as `as_records` gives them."""
        frames, more = self.frames.read(start, stop), self._insertions.read()
        more = more[(more["start"] < stop) & (more["end"] > start) & inserted]
        spans = [(frames["first"][0], frames["stop"][-1]), *more[["first", "stop"]].tolist()]
        people, sightings = list[np.ndarray](), list[np.ndarray]()
        for span in spans:
            own = self.people.read(*span).copy()
            first, last = (own["first"][0], own["stop"][-1]) if len(own) else (0, 0)
            own["frame"] -= start
            for name in ("first", "stop"):
                own[name] += sum(map(len, sightings)) - first
            people.append(own[(own["frame"] >= 0) & (own["frame"] < len(frames))])
            sightings.append(self.sightings.read(first, last))
        every = np.concatenate(people)
        return frames, every[np.argsort(every["frame"], kind="stable")], np.concatenate(sightings)

    def _write(self, moments: list[Moment]) -> None:
        tables = self.frames, self.people, self.sightings
        for table, records in zip(tables, as_records(moments, *map(len, tables)), strict=True):
            table.append(records)

    def _follow(self, moments: list[Moment]) -> None:
        for index, moment in enumerate(moments, len(self.frames)):
            if moment.since_cut == 1:
                self._end(list(self._open))
            self._since_cut = moment.since_cut
            for track in moment.people:
                self._open[track.number] = _Open(track, moment.time, index + 1 - moment.since_cut)
        now = moments[-1].time
        self._end([n for n, each in self._open.items() if now - each.seen_at > REMEMBERED_S])

    def _end(self, numbers: list[int]) -> None:
        ended = []
        for each in map(self._open.pop, numbers):
            track, believable = each.track, each.track.is_believable(self._since_cut)
            size = track.size.mean, track.size.sigma
            verdicts = believable, believable or track.existence.is_promising
            ended.append((track.number, *verdicts, *size, track.evidence, each.shot))
        self.tracks.append(np.array(ended, _TRACK))


def as_records(
    moments: Sequence[Moment], frame: int = 0, person: int = 0, sighting: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The moments' frames, people and sightings, for tables that have that many already."""
    counts = [len(moment.people) for moment in moments]
    frames = _slices(_FRAME, person, counts)
    frames["number"] = [moment.number for moment in moments]
    frames["time"] = [moment.time for moment in moments]
    frames["shot"] = [moment.shot for moment in moments]
    for record, moment in zip(frames, moments, strict=True):
        if moment.camera:
            store_camera(record, moment.camera)
    found = [each for moment in moments for each in moment.people.values()]
    seen = [len(each.sightings) for each in found]
    people, sightings = _slices(_PERSON, sighting, seen), np.empty(sum(seen), _SIGHTING)
    if found:
        people["frame"] = frame + np.repeat(np.arange(len(moments)), counts)
        people["track"] = [track.number for moment in moments for track in moment.people]
        for name, *_ in _OF_PERSON:
            people[name] = np.array([getattr(each, name) for each in found])
        for name in _SIGHTING.names or ():
            sightings[name] = np.concatenate([each.sightings.column(name) for each in found])
    return frames, people, sightings


def sighting_rows(people: np.ndarray) -> Ints:
    """The rows of those records' sightings, in their order."""
    counts = people["stop"] - people["first"]
    return np.arange(counts.sum()) + np.repeat(people["stop"] - counts.cumsum(), counts)


def _slices(dtype: np.dtype, first: int, counts: list[int]) -> np.ndarray:
    """Records that each own that many of another table's, from its record `first` on."""
    records = np.zeros(len(counts), dtype)
    records["stop"] = first + np.cumsum(counts)
    records["first"] = records["stop"] - counts
    return records
