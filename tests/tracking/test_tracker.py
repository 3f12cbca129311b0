from dataclasses import replace

import numpy as np
import pytest
from studio import film, ring, walk

from kinevox.tracking.tracker import Tracker
from kinevox.voxel.stage import VoxelStage


@pytest.mark.parametrize(
    ("metres", "vetoed", "recognised"), [(1.5, False, True), (1.5, True, False), (0.2, True, True)]
)
def test_a_vague_detection_takes_over_a_lost_identity_unless_vetoed_and_far(
    networks, metres, vetoed, recognised
):
    rig, tracker = ring(3), Tracker()
    [person] = VoxelStage(rig, networks).find(film(rig, [walk(1)])[0].sightings)
    for frame in range(5):
        [track] = tracker.update(frame / 30, [person])
    moved = person.joints + np.array([metres, 0, 0])
    vague = replace(person, joints=moved, root_covariance=np.diag([1, 1e-3, 1e-3]), vetoed=vetoed)
    assert (tracker.update(0.45, [vague]) == [track]) == recognised


def test_a_stream_follows_people_however_slow_its_frames(networks):
    [person] = VoxelStage(ring(3), networks).find(film(ring(3), [walk(1)])[0].sightings)
    for cuts, followed in ((True, 0), (False, 1)):
        tracker = Tracker(cuts)
        tracker.update(0.0, [person])
        assert len(tracker.predict(0.5)) == followed
        tracker.predict(2.0)
        assert tracker.frames == followed


@pytest.mark.parametrize(("agreed", "refuted"), [(0, True), (5, False)])
def test_a_veto_refutes_only_a_track_that_is_not_believable(networks, agreed, refuted):
    [person] = VoxelStage(ring(3), networks).find(film(ring(3), [walk(1)])[0].sightings)
    tracker = Tracker()
    for frame, each in enumerate([person] * agreed + [replace(person, vetoed=True)]):
        tracker.update(frame / 30, [each])
    assert [known.refuted for known in tracker.predict(0.2)] == [refuted]
