"""Bodies for live use: a sliding-window fit of the frames so far, of which the newest is given."""

from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from kinevox.body.fit import SLACKS, fit_motion
from kinevox.body.fitter import Bodies, Fitter
from kinevox.body.kinematics import Motion
from kinevox.body.normal_equations import one_blas_thread
from kinevox.body.subject import Subject
from kinevox.core.settings import Settings
from kinevox.tracking.journal import as_records
from kinevox.tracking.moment import Moment
from kinevox.tracking.selection import Selection
from kinevox.tracking.track import Track, best_seen
from kinevox.tracking.tracker import REMEMBERED_S

# The prior sees this far back. The fit takes fewer frames, and holds the first two as they were.
_PAST_S, _FITTED_FRAMES, _HELD_FRAMES = 0.55, 6, 2
# Two iterations will do, as each frame starts from the one before and is iterated on again.
_SLACKS = (2.0, 1.0)
# A subject is measured on each new past, until there have been this many.
_MEASUREMENTS = 40


@dataclass(eq=False)
class _Followed:
    """One person's recent past."""

    moments: deque[Moment] = field(default_factory=deque)
    subject: Subject | None = None
    motion: Motion | None = None  # in the frames before this one
    measured_at: float = 0.0
    measurements: int = 0


class CausalFit:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._followed: dict[Track, _Followed] = {}
        self._selection = Selection(settings.people)

    @one_blas_thread()
    def add(self, moment: Moment, fitter: Fitter) -> dict[Track, Bodies]:
        """The bodies, in this one frame, of those people who are believable by now."""
        settings = self._settings
        self._followed = {
            track: each
            for track, each in self._followed.items()
            if moment.since_cut > 1 and moment.time - each.moments[-1].time <= REMEMBERED_S
        }
        for track, person in moment.people.items():
            moments = self._followed.setdefault(track, _Followed()).moments
            while moments and moment.time - moments[0].time > _PAST_S:
                moments.popleft()
            moments.append(replace(moment, people={track: person}))
        shown = [
            track
            for track, person in moment.people.items()
            if (not person.vetoed if settings.raw else track.is_believable(moment.since_cut))
        ]
        if moment.since_cut == 1:
            self._selection = Selection(settings.people)
        chosen = self._selection.choose(moment.time, [track.number for track in best_seen(shown)])
        bodies = {t: _fit(self._followed[t], t, fitter) for t in shown if t.number in chosen}
        for track in moment.people.keys() - bodies.keys():
            self._followed[track].motion = None
        return bodies


def _fit(followed: _Followed, track: Track, fitter: Fitter) -> Bodies:
    frames, people, sightings = as_records(followed.moments)
    now, subject = frames["time"][-1], followed.subject
    window = fitter.window(frames, people, sightings, subject.size if subject else track.size.mean)
    is_due = now - followed.measured_at >= _PAST_S and followed.measurements < _MEASUREMENTS
    if subject is None or is_due:
        # A first frame's size is too rough to build on, so the second measurement starts afresh.
        afresh = subject is None or followed.measurements < 2
        subject = (
            fitter.measure_further(window, subject)
            if subject and not afresh
            else fitter.measure([window])
        )
        followed.subject, followed.measured_at = subject, now
        followed.measurements += 1
    window, earlier = replace(window[-_FITTED_FRAMES:], smoothed=False), followed.motion
    cutoff_hz, count = fitter.settings.cutoff_hz, len(window.evidence)
    if earlier and cutoff_hz and count > 2 and len(earlier) >= count - 1:
        start = _continued(window.start(), earlier[1 - count :])
        held = max(count - _FITTED_FRAMES + _HELD_FRAMES, 0)
        motion = fit_motion(window, subject, cutoff_hz, start, held, _SLACKS)
    else:
        window = window if cutoff_hz else window[-1:]
        motion = fit_motion(window, subject, cutoff_hz, slacks=SLACKS[1:-2])
    followed.motion = motion
    body = Bodies.of(motion, subject, window)[-1:]
    return body.with_joints(people["joints"][-1:]) if fitter.settings.raw else body


def _continued(prior: Motion, fitted: Motion) -> Motion:
    """The `fitted` frames, and one more that departs from the `prior` as the last of them does."""
    return Motion(
        np.vstack([fitted.position, fitted.position[-1] + np.diff(prior.position[-2:], axis=0)]),
        np.vstack(
            [
                fitted.orientation,
                prior.orientation[-1:] @ prior.orientation[-2].T @ fitted.orientation[-1],
            ]
        ),
        np.vstack([fitted.angles, fitted.angles[-1] + np.diff(prior.angles[-2:], axis=0)]),
    )
