"""Fits every track of a journal with the benefit of hindsight, a window of frames at a time."""

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from kinevox.body.fit import fit_motion
from kinevox.body.fitter import Bodies, Fitter
from kinevox.body.kinematics import Motion
from kinevox.body.subject import GROUND, Subject, size_of
from kinevox.core.arrays import Floats, Ints
from kinevox.core.settings import Settings
from kinevox.core.threads import spread
from kinevox.tracking.roster import Roster

# A longer gap is left open: nobody is made up for longer than a step takes.
_LONGEST_FILLED_GAP_S = 0.5
_WINDOW_FRAMES = 600
# Left and right, and the prior, see this far to either side of a window. The fit looks ahead by
# the second, or by some periods of a low cutoff. Both are bounded however fast the cameras are.
_CONTEXT_S, _AHEAD_S, _AHEAD_PERIODS, _MOST_MARGIN_FRAMES = 2.0, 1.0, 3, 1200
# A subject is measured on at most this many stretches of this length, spread over their track.
_SAMPLES, _SAMPLE_S = 4, 3.0
# The main people: at most so many, with this share of the best one's evidence. One who stands this
# far below the best one is on another level.
_MAIN_PEOPLE, _MAIN_SHARE, _OTHER_LEVEL_M = 4, 0.4, 0.3
# A window goes on from the last frames of the one before: the acceleration penalty's reach.
_HELD_FRAMES = 2
# Several cameras measure a size well within this share of it.
_OTHER_SIZE = 0.07


@dataclass(frozen=True, eq=False)
class FittedSpan:
    """One person in consecutive frames."""

    track: int
    frames: Ints  # (T,) indices in the window
    people: Ints  # (T,) their records in the window, or -1 in a filled gap
    bodies: Bodies


@dataclass(frozen=True, eq=False)
class FittedWindow:
    """Some frames' finished stretches, and the journal's records that they came from."""

    frames: np.ndarray
    people: np.ndarray
    sightings: np.ndarray
    stretches: list[FittedSpan]


@dataclass(eq=False)
class FitProgress:
    """All that one window hands on to the next. The keys are tracks."""

    frames: int = 0
    # By shot: who levelled its world, if it needed that, and the floor's height above their ground.
    grounds: dict[int, Subject] = field(default_factory=dict)
    floors: dict[int, float] = field(default_factory=dict)
    subjects: dict[int, Subject] = field(default_factory=dict)
    ends: dict[int, Motion] = field(default_factory=dict)


def fitted_windows(
    roster: Roster, fitter: Fitter, fps: float, progress: FitProgress
) -> Iterator[FittedWindow]:
    """From where `progress` stands, which is up to date whenever a window is yielded."""
    tracks, cutoff_hz = roster.tracks, fitter.settings.cutoff_hz
    ahead_s = max(_AHEAD_S, _AHEAD_PERIODS / cutoff_hz) if cutoff_hz else 0
    ahead, margin = (
        min(math.ceil(s * fps), _MOST_MARGIN_FRAMES) for s in (ahead_s, max(ahead_s, _CONTEXT_S))
    )
    if len(tracks) and not (fitter.level or fitter.settings.raw or progress.frames):
        shots = np.array([_shot(roster, track) for track in tracks])
        for shot in np.unique(shots).tolist():
            _level(roster, np.flatnonzero(shots == shot), fitter, fps, progress)
    while (start := progress.frames) < len(roster):
        low, stop = max(start - margin, 0), start + max(_WINDOW_FRAMES, ahead)
        frames, people, sightings = roster.read(low, stop + margin)
        jobs = [
            (int(people["track"][own[0]]), own)
            for own in _runs(frames["time"], people, tracks["number"], fitter.settings)
            if people["frame"][own[0]] < stop - low and people["frame"][own[-1]] >= start - low
        ]
        new = sorted({track for track, _ in jobs} - progress.subjects.keys())
        progress.subjects |= _measured(roster, new, fitter, fps, progress.grounds)
        window = FittedWindow(frames, people, sightings, [])
        span = range(start - low, stop - low)
        fitted = spread(lambda job: _fit(window, *job, span, ahead, fitter, progress), jobs)  # noqa: B023
        progress.ends = {stretch.track: end for stretch, end in fitted if end is not None}
        progress.subjects = {t: s for t, s in progress.subjects.items() if tracks["stop"][t] > stop}
        progress.frames = stop
        yield replace(window, stretches=[stretch for stretch, _ in fitted])


def subject_notes(roster: Roster, fitter: Fitter) -> tuple[str, ...]:
    """If several cameras show that track 0 is not of the size of the proportions it was given."""
    if not (known := fitter.settings.proportions) or len(fitter.rig) < 2 or not len(roster.tracks):
        return ()
    change = roster.tracks["size"][0] / size_of(known, fitter.detector) - 1
    note = (
        f"Track 0 was given the subject's body, but is {abs(change):.0%} "
        f"{'larger' if change > 0 else 'smaller'}. It may be someone else, or the calibration's "
        "scale may be wrong."
    )
    return (note,) if abs(change) > _OTHER_SIZE else ()


def _level(roster: Roster, among: Ints, fitter: Fitter, fps: float, progress: FitProgress) -> None:
    """The best seen of a shot's tracks gives its ground. Its floor is a main person's lowest."""
    tracks = roster.tracks
    order = among[np.argsort(-tracks["evidence"][among], kind="stable")]
    best, *others = order[:_MAIN_PEOPLE].tolist()
    shot, ground = _shot(roster, tracks[best]), _measured(roster, [best], fitter, fps, {})[best]
    progress.subjects[best], progress.grounds[shot], progress.floors[shot] = ground, ground, 0.0
    main = [t for t in others if tracks["evidence"][t] >= _MAIN_SHARE * tracks["evidence"][best]]
    for track, own in _measured(roster, main, fitter, fps, progress.grounds).items():
        progress.subjects[track] = own
        height = float(ground.heights(np.append(own.pivot, own.mean[GROUND][2])))
        if height < -_OTHER_LEVEL_M:
            progress.floors[shot] = min(progress.floors[shot], height)


def _fit(
    records: FittedWindow,
    track: int,
    own: Ints,
    span: range,
    ahead: int,
    fitter: Fitter,
    progress: FitProgress,
) -> tuple[FittedSpan, Motion | None]:
    """A run of one person's records within the `span`, and its last frames if it goes on."""
    subject, seen = progress.subjects[track], records.people["frame"][own]
    window = fitter.window(records.frames, records.people[own], records.sightings, subject.size)
    end = progress.ends.get(track) if seen[0] < span.start else None
    held, first = len(end or ()), max(span.start, seen[0])
    window = window[first - held - seen[0] : span.stop + ahead - seen[0]]
    start = window.start().after(end) if end else None
    motion = fit_motion(window, subject, fitter.settings.cutoff_hz, start, held)
    frames = np.arange(first, min(span.stop, seen[-1] + 1))
    at = np.searchsorted(seen, frames)
    people = np.where(seen[at] == frames, own[at], -1)
    last = held + len(frames)
    bodies = Bodies.of(motion, subject, window)[held:last]
    if fitter.settings.raw:
        bodies = bodies.with_joints(records.people["joints"][people])
    going_on = motion[max(last - _HELD_FRAMES, 0) : last] if seen[-1] >= span.stop else None
    return FittedSpan(track, frames, people, bodies), going_on


def _shot(roster: Roster, track: np.void) -> int:
    return int(roster.read(int(track["first"]), int(track["first"]) + 1)[0]["shot"][0])


def _measured(
    roster: Roster, numbers: list[int], fitter: Fitter, fps: float, grounds: dict[int, Subject]
) -> dict[int, Subject]:
    """Those tracks' subjects, on their shots' `grounds`. One thread at a time reads the roster."""
    jobs = (
        _measurement(roster, track, fitter, fps, grounds.get(_shot(roster, track)))
        for track in roster.tracks[numbers]
    )
    return dict(zip(numbers, spread(operator.call, jobs), strict=True))


def _measurement(
    roster: Roster, track: np.void, fitter: Fitter, fps: float, ground: Subject | None
) -> Callable[[], Subject]:
    first, stop = int(track["first"]), int(track["stop"])
    length = min(math.ceil(_SAMPLE_S * fps), _MOST_MARGIN_FRAMES)
    count = min(math.ceil((stop - first) / length), _SAMPLES)
    length = min(length, math.ceil((stop - first) / count))
    known = fitter.settings.proportions if track["number"] == 0 else None
    size, records = size_of(known, fitter.detector) if known else float(track["size"]), []
    # The first of them begins with a frame in which the person was seen.
    for start in np.linspace(first, stop - length, count).astype(int).tolist():
        frames, people, sightings = roster.read(start, start + length)
        lenient = replace(fitter.settings, raw=False)
        if runs := list(_runs(frames["time"], people, track["number"], lenient)):
            records.append((frames, people[max(runs, key=len)], sightings))
    return lambda: fitter.measure([fitter.window(*own, size) for own in records], ground, known)


def _runs(times: Floats, people: np.ndarray, numbers: Ints, settings: Settings) -> Iterator[Ints]:
    """The records of each stretch in which one of those tracks is seen with no long gap."""
    kept = np.isin(people["track"], numbers)
    if not kept.any():
        return
    order = np.flatnonzero(kept)[np.argsort(people["track"][kept], kind="stable")]
    frame, longest_gap_s = people["frame"][order], 0 if settings.raw else _LONGEST_FILLED_GAP_S
    gaps = (np.diff(frame) > 1) & (np.diff(times[frame]) > longest_gap_s)
    yield from np.split(order, 1 + np.flatnonzero(gaps | (np.diff(people["track"][order]) > 0)))
