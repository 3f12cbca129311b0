"""A room that is empty at the start, and whose people later tell of the calibration."""

from dataclasses import replace

import pytest
from studio import film, ring, walk

from kinevox import KinevoxError
from kinevox.live.rig_check import RigChecker
from kinevox.runner.loop import Job


def watched(order):
    """The survey and the warnings once someone has walked past cameras that are in that order."""
    rig, warned = ring(len(order)), []
    cameras = [replace(rig.cameras[view], name=f"cam{n}") for n, view in enumerate(order)]
    job = Job(say=lambda note, warning: warning and warned.append(note))
    surveyor = RigChecker(replace(rig, cameras=tuple(cameras)), job)
    for frame in film(rig, [walk(150, (0.8, -1.5), speed=0.6)])[::4]:
        surveyor.check(frame, frame.sightings)
    return surveyor.survey, warned


def test_a_sound_rig_gives_no_warning():
    survey, warned = watched([0, 1, 2])
    assert (survey.left_out(0), warned) == (set(), [])


def test_swapped_cameras_are_said_once_and_left_out():
    survey, [warning] = watched([1, 0, 2, 3])
    assert (survey.left_out(0), "cam0 and cam1 are swapped" in warning) == ({0, 1}, True)


def test_it_ends_if_too_few_are_left():
    with pytest.raises(KinevoxError, match=r"Too few cameras agree.*swapped"):
        watched([1, 0, 2])
