"""Follows people who were found late backwards in time, to where they came into view.

One sweep goes from the take's end to its start. It decodes only the frames that someone is being
followed through, a few at a time, as a video cannot be read backwards.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from kinevox.core.frame import Frame
from kinevox.core.person import Person
from kinevox.core.prediction import Prediction
from kinevox.core.skeleton import root
from kinevox.formats.recording import Recording
from kinevox.geometry.occlusion import lies_on
from kinevox.runner.loop import Pass, without_views
from kinevox.tracking.existence import lone_score
from kinevox.tracking.journal import Journal, sighting_rows
from kinevox.tracking.moment import Moment
from kinevox.tracking.size import Size
from kinevox.tracking.track import Track
from kinevox.tracking.tracker import FOLLOWED_S

# Decoded at once: at most this many frames, and about 150 MB.
_MOST_FRAMES, _MOST_PIXELS = 32, 100_000_000
_OWN_CROP_M = 1.5  # from a prediction to its person, with one camera's error in depth
# An entrance: a track is in the journal's frame `index`, and was not for a while before.
_ENTRANCE = np.dtype([("index", "i8"), ("track", "i8"), ("size", "f8")])


@dataclass(eq=False)
class _Sweep:
    stop: int  # the journal's frames from here on are done
    tracks: dict[int, Track] = field(default_factory=dict)  # being followed, in negative time
    # By track: a faint pose has broken with its prediction, as on clutter, and no clear one since.
    astray: dict[int, bool] = field(default_factory=dict)


def follow_back(own: Pass, recording: Recording) -> None:
    """Adds to the pass's journal, which it closes. The `recording` has images on its clock."""
    journal, work = own.journal, own.journal.work
    journal.close()
    tracks = journal.ended("promising")
    # Decoding backwards is slow, and several cameras soon agree on anyone who is really there.
    entrances = _entrances(journal, tracks[tracks["believable"] | (len(recording.rig) == 1)])
    sweep = work.state.setdefault(f"{journal.name}-backtracking", _Sweep(len(journal)))
    pixels = sum(camera.size[0] * camera.size[1] for camera in recording.rig.cameras)
    length = int(np.clip(_MOST_PIXELS // pixels, 2, _MOST_FRAMES))
    while sweep.stop and (
        (waiting := entrances[entrances["index"] < sweep.stop]).size or sweep.tracks
    ):
        stop = sweep.stop if sweep.tracks else int(waiting["index"][-1]) + 1
        start = max(stop - length, 0)
        frames, people, sightings = journal.read(start, stop)
        tracks = journal.ended("promising")
        believable = np.isin(people["track"], tracks["number"][tracks["believable"]])
        images, found = _decoded(recording, frames["number"]), []
        for index in reversed(range(len(frames))):
            number, time = int(frames["number"][index]), float(frames["time"][index])
            frame = images.pop(number, None)
            here, entering = people["frame"] == index, waiting["index"] == start + index
            there, others = people[here], sightings[sighting_rows(people[here & believable])]
            sweep.tracks = {
                key: track
                for key, track in sweep.tracks.items()
                if -time - track.time <= FOLLOWED_S and key not in there["track"]
            }
            if frame and (sweep.tracks or entering.any()):
                frame = without_views(frame, own.check.left_out(number))
                revisit = partial(own.pipeline.revisit, frame, frames[index])
                followed = _step(revisit, frame, sweep, waiting[entering], there, others)
                found.append((start + index, Moment(number, time, 0, followed)))
            # A track's shot is its first frame that anyone can be followed back to.
            for key in tracks["number"][tracks["shot"] == start + index].tolist():
                sweep.tracks.pop(key, None)
        journal.insert(dict(reversed(found)))
        _confirm(journal, tracks, {track for _, moment in found for track in moment.people})
        sweep.stop = start
        if work.is_due:
            work.save()


def _confirm(journal: Journal, tracks: np.ndarray, followed: set[Track]) -> None:
    """Someone who was found too late to be believed may have earned it on the way back."""
    numbers = [track.number for track in followed if track.is_believable(len(journal))]
    confirmed = tracks[np.isin(tracks["number"], numbers) & ~tracks["believable"]]
    confirmed["believable"] = True
    journal.tracks.append(confirmed)


def _entrances(journal: Journal, tracks: np.ndarray) -> np.ndarray:
    """In the order of the frames. Nobody enters in the first frame of a shot."""
    seen_at, found = np.full(len(tracks), -np.inf), []
    for start in range(0, len(journal), 8 * _MOST_FRAMES):
        frames, people, _ = journal.read(start, start + 8 * _MOST_FRAMES, inserted=False)
        people = people[np.isin(people["track"], tracks["number"])]
        rows = np.searchsorted(tracks["number"], people["track"])
        before = np.append(
            journal.frames.read(max(start - 1, 0), start + 1)["time"][0], frames["time"]
        )
        for row, index in zip(rows.tolist(), people["frame"].tolist(), strict=True):
            if before[index] - seen_at[row] >= FOLLOWED_S and start + index > tracks["shot"][row]:
                found.append((start + index, tracks["number"][row], tracks["size"][row]))
            seen_at[row] = frames["time"][index]
    return np.array(found, _ENTRANCE)


def _decoded(recording: Recording, numbers: np.ndarray) -> dict[int, Frame]:
    frames, wanted = dict[int, Frame](), set(numbers.tolist())
    for run in np.split(numbers, np.flatnonzero(np.diff(numbers) > _MOST_FRAMES) + 1):
        with closing(recording.frames(int(run[0]), int(run[-1]) + 1)) as read:
            frames |= {frame.number: frame for frame in read if frame.number in wanted}
    return frames


def _step(
    revisit: Callable[[list[Prediction]], list[Person]],
    frame: Frame,
    sweep: _Sweep,
    entering: np.ndarray,
    there: np.ndarray,
    others: np.ndarray,
) -> dict[Track, Person]:
    """The people whom this frame adds to the records that are `there`, and not on `others`."""
    time, nowhere = -frame.time, np.full(len(frame.images), -1)
    sizes = dict(entering[["track", "size"]].tolist())
    predictions = [t.predict(time, just_seen=False, believable=True) for t in sweep.tracks.values()]
    predictions += [
        Prediction(key, there["joints"][there["track"] == key][0], nowhere, size=size)
        for key, size in sizes.items()
    ]
    added = {}
    for key, person in _owned(revisit(predictions), predictions).items():
        if key in sizes:
            sweep.tracks[key] = Track(key, time, person, Size(sizes[key]))
            sweep.astray[key] = False
        elif not (person.vetoed or _is_taken(person, others)):
            sweep.tracks[key].add(time, person)
            broken = person.track is None or sweep.astray[key]
            sweep.astray[key] = broken and lone_score(person) <= 0
            if not sweep.astray[key]:
                added[sweep.tracks[key]] = person
    return added


def _owned(people: list[Person], predictions: list[Prediction]) -> dict[int, Person]:
    """By track. Every crop was a prediction's, so a pose that fits none is the nearest one's."""
    owned = {person.track: person for person in people if person.track is not None}
    for person in (person for person in people if person.track is None):
        distances = {
            each.track: float(np.linalg.norm(root(each.joints - person.joints)))
            for each in predictions
            if each.track not in owned
        }
        if distances and min(distances.values()) < _OWN_CROP_M:
            owned[min(distances, key=distances.__getitem__)] = person
    return owned


def _is_taken(person: Person, others: np.ndarray) -> bool:
    """Whether a sighting has slid onto somebody else."""
    own = person.sightings
    return any(
        lies_on(
            keypoints, confidence, *(other[n].astype(float) for n in ("keypoints", "confidence"))
        )
        for view, keypoints, confidence in zip(own.view, own.keypoints, own.confidence, strict=True)
        for other in others[others["view"] == view]
    )
