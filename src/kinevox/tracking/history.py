"""Turns a whole recording's moments into tracks, with the benefit of hindsight."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from kinevox.core.arrays import Floats
from kinevox.core.person import Person
from kinevox.core.settings import Settings
from kinevox.tracking.moment import Moment
from kinevox.tracking.smoothing import smooth_people
from kinevox.tracking.track import Track, best_seen

# A longer gap is left open: nobody is made up for longer than a step takes.
_LONGEST_FILLED_GAP_S = 0.5


@dataclass(frozen=True, eq=False)
class Row:
    """One person in one frame, in the upright world."""

    moment: Moment
    track: int  # counted from 0 in order of appearance
    joints: Floats  # (23, 3)
    person: Person | None  # None in a filled gap


def settle_rows(moments: Sequence[Moment], settings: Settings) -> list[Row]:
    """The believable people, smoothed and with short gaps filled, by frame and then by track."""
    seen_at: defaultdict[Track, list[int]] = defaultdict(list)
    for index, moment in enumerate(moments):
        for track, person in moment.people.items():
            if not (settings.raw and person.vetoed):
                seen_at[track].append(index)
    shot_frames = _shot_frames(moments)
    present: list[dict[Track, Floats]] = [{} for _ in moments]
    for track, indices in seen_at.items():
        if settings.raw or track.is_believable(shot_frames[indices[0]]):
            for span in _spans(indices, moments, 0 if settings.raw else _LONGEST_FILLED_GAP_S):
                times = [moments[index].time for index in span]
                people = [moments[index].people.get(track) for index in span]
                if not settings.raw:
                    people = [person and track.body.resized(person) for person in people]
                poses = smooth_people(times, people, settings.cutoff_hz)
                for index, joints in zip(span, poses, strict=True):
                    present[index][track] = joints
    numbers: dict[Track, int] = {}
    rows = []
    for moment, tracks in zip(moments, present, strict=True):
        best = best_seen(tracks, settings.people)
        for track in sorted(best, key=lambda track: numbers.setdefault(track, len(numbers))):
            rows.append(Row(moment, numbers[track], tracks[track], moment.people.get(track)))
    return rows


def _shot_frames(moments: Sequence[Moment]) -> list[int]:
    """For each moment, how many there are between the cuts on either side of it."""
    starts = [i for i, moment in enumerate(moments) if i == 0 or moment.since_cut == 1]
    return [
        stop - start
        for start, stop in pairwise([*starts, len(moments)])
        for _ in range(start, stop)
    ]


def _spans(indices: list[int], moments: Sequence[Moment], longest_gap_s: float) -> Iterator[range]:
    start = indices[0]
    for before, after in pairwise(indices):
        if after > before + 1 and moments[after].time - moments[before].time > longest_gap_s:
            yield range(start, before + 1)
            start = after
    yield range(start, indices[-1] + 1)
