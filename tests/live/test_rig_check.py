"""A room that is empty at the start, and whose people later tell of the calibration."""

from dataclasses import replace

import pytest
from studio import film, ring, walk

from kinevox import KinevoxError
from kinevox.live.rig_check import RigChecker
from kinevox.runner.context import RunContext
from kinevox.runner.options import Take


def watched(order):
    """The check and the warnings once someone has walked past cameras that are in that order."""
    rig, warned = ring(len(order)), []
    cameras = [replace(rig.cameras[view], name=f"cam{n}") for n, view in enumerate(order)]
    run = RunContext(Take.of(), say=lambda note, warning: warning and warned.append(note))
    checker = RigChecker(replace(rig, cameras=tuple(cameras)), run)
    for frame in film(rig, [walk(150, (0.8, -1.5), speed=0.6)])[::4]:
        checker.check(frame, frame.sightings)
    return checker.latest, warned


def test_a_sound_rig_gives_no_warning():
    check, warned = watched([0, 1, 2])
    assert (check.left_out(0), warned) == (set(), [])


def test_swapped_cameras_are_said_once_and_left_out():
    check, [warning] = watched([1, 0, 2, 3])
    assert (check.left_out(0), "cam0 and cam1 are swapped" in warning) == ({0, 1}, True)


def test_it_ends_if_too_few_are_left():
    with pytest.raises(KinevoxError, match=r"Too few cameras agree.*swapped"):
        watched([1, 0, 2])
