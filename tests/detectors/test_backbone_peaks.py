import numpy as np
from studio import walk

from kinevox.core.skeleton import JOINTS, MIRROR, root
from kinevox.detectors.backbone_peaks import Peaks, distinct_roots

CELL_M = 0.05
STRIDING = max(walk(20, heading=0.0), key=lambda pose: np.ptp(pose[15:17, 0]))[:, ::2] / CELL_M


def shared_out(places, heights, people):
    boxes = np.concatenate([people.min(1) - 3, people.max(1) + 3], 1)
    return Peaks(places, heights).share_out(root(people), boxes, np.full(len(people), CELL_M))


def test_legs_part_though_both_heatmaps_favour_one():
    heights = np.tile([0.6, 0.0], (JOINTS, 1))
    heights[16] = 0.3, 0.5
    points, _ = shared_out(np.stack([STRIDING, STRIDING[MIRROR]], 1), heights, STRIDING[None])
    np.testing.assert_allclose(points[0], STRIDING)


def test_a_stronger_peak_beyond_a_limbs_reach_is_passed_over():
    heights = np.tile([0.4, 0.0], (JOINTS, 1))
    heights[9, 1] = 0.9
    places = np.stack([STRIDING, STRIDING[[15] * JOINTS]], 1)
    points, confidence = shared_out(places, heights, STRIDING[None])
    np.testing.assert_allclose(points[0], STRIDING)
    np.testing.assert_allclose(confidence, 0.4)


def test_a_hidden_elbow_does_not_cost_the_wrist():
    heights = np.full((JOINTS, 1), 0.5)
    heights[7] = 0
    _, confidence = shared_out(STRIDING[:, None], heights, STRIDING[None])
    assert np.flatnonzero(confidence[0] == 0).tolist() == [7]


def test_two_peaks_on_one_pelvis_are_one_person():
    assert distinct_roots(np.array([(10, 10), (12, 11), (20, 10)]), np.full(3, CELL_M)) == [0, 2]
