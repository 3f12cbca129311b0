from dataclasses import replace

import numpy as np
from studio import film, ring, walk

from kinevox import Frame
from kinevox.runner.backtracking import _ENTRANCE, _step, _Sweep
from kinevox.voxel.stage import VoxelStage


def test_faint_poses_after_a_jump_are_left_out_until_a_clear_one(networks):
    [person] = VoxelStage(ring(3), networks).find(film(ring(3), [walk(1)])[0].sightings)
    there = np.array([(0, person.joints)], [("track", "i8"), ("joints", "f8", (23, 3))])
    nobody, entering = np.zeros(0, [("view", "i2")]), np.array([(9, 0, 1.0)], _ENTRANCE)
    sweep, kept = _Sweep(10), []
    steps = [(0, 0.8), (0, 0.25), (None, 0.25), (0, 0.25), (0, 0.8), (0, 0.25), (None, 0.8)]
    for index, (track, confidence) in enumerate(steps):
        seen = person.sightings
        seen = replace(seen, confidence=np.full_like(seen.confidence, confidence))
        found = [replace(person, track=track, sightings=seen)]
        frame = Frame(9 - index, (9 - index) / 30, images=(None,) * 3)
        arrivals = entering[: index == 0]
        kept.append(len(_step(lambda _, found=found: found, frame, sweep, arrivals, there, nobody)))
    assert kept == [0, 1, 0, 0, 1, 1, 1]
