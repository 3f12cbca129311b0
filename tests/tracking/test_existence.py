"""Which tracks are people."""

from dataclasses import replace

import numpy as np
import pytest
from studio import capture, film, ring, walk

from kinevox.core.sighting import Sightings

RIG = ring(1)


def people_in(frames):
    return len(set(capture(RIG, frames).track))


def at_confidence(frames, confidence):
    for frame in frames:
        frame.sightings.confidence[:] = confidence
    return frames


@pytest.mark.parametrize(("frames", "people"), [((5, 45, 85), 0), ((5, 6, 7), 1)])
def test_scattered_flukes_do_not_add_up_to_a_person(frames, people):
    fluke = np.full((90, 23, 3), np.nan)
    fluke[[*frames]] = walk(1)
    assert people_in(film(RIG, [fluke])) == people


@pytest.mark.parametrize(
    ("inverted", "confidence", "people"), [(False, 0.45, 1), (True, 0.45, 0), (True, 0.8, 1)]
)
def test_a_faint_pose_must_be_upright(inverted, confidence, people):
    person = walk(15, speed=0)
    if inverted:
        person = person * [-1, 1, -1] + [0, 0, 1.7]
    assert people_in(at_confidence(film(RIG, [person]), confidence)) == people


def test_a_smaller_skeleton_inside_someone_is_nobody():
    frames = film(RIG, [walk(20, speed=0.5)])
    for index, frame in enumerate(frames):
        own = frame.sightings
        feet = own.keypoints[:, 15:17].mean(1)
        inside = replace(
            own, keypoints=feet + 0.6 * (own.keypoints - feet), confidence=0.7 * own.confidence
        )
        frames[index] = replace(frame, sightings=Sightings.join([own, inside]))
    assert people_in(frames) == 1


def test_someone_who_stands_behind_another_for_most_of_the_take_is_kept():
    behind = walk(60, -1.5 * RIG.centres[0, :2] / 5, speed=0)
    behind[40:] += (np.minimum(np.arange(20), 10) * 0.09)[:, None, None] * [-0.39, 0.92, 0]
    frames = film(RIG, [walk(60, speed=0), behind])
    for frame in frames:
        frame.sightings.confidence[np.ptp(frame.sightings.keypoints[..., 1], axis=1).argmin()] *= (
            0.8
        )
    assert people_in(frames) == 2
