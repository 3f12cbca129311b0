"""Skeletons for live use, from the frames so far."""

from collections import deque

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.settings import Settings
from kinevox.tracking.moment import Moment
from kinevox.tracking.smoothing import smooth_person
from kinevox.tracking.track import Track, best_seen

# Older frames than this have no say in the present.
_WINDOW_S = 0.4


class CausalFilter:
    """Smooths the recent past and keeps its last frame, which is what a Kalman filter gives."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._recent: deque[Moment] = deque()

    def add(self, moment: Moment) -> dict[Track, Floats]:
        """The joints (23, 3) of those people who are believable by now."""
        recent, settings = self._recent, self._settings
        while recent and (moment.since_cut == 1 or moment.time - recent[0].time > _WINDOW_S):
            recent.popleft()
        recent.append(moment)
        shown = [
            track
            for track, person in moment.people.items()
            if (not person.vetoed if settings.raw else track.is_believable(moment.since_cut))
        ]
        poses = {}
        for track in best_seen(shown, settings.people):
            past = [m for m in recent if track in m.people]
            people, times = [m.people[track] for m in past], [m.time for m in past]
            poses[track] = smooth_person(
                np.array(times, float),
                np.ones(len(times), bool),
                np.array([person.joints for person in people]),
                np.array([person.information for person in people]),
                np.array([person.root_covariance for person in people]),
                settings.cutoff_hz,
            )[-1]
        return poses
