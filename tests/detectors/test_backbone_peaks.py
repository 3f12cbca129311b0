import numpy as np
from studio import walk

from kinevox.core.skeleton import (
    ANKLES,
    JOINTS,
    LEFT_ANKLE,
    LEFT_ELBOW,
    LEFT_WRIST,
    MIRROR,
    RIGHT_ANKLE,
    root,
)
from kinevox.detectors.backbone_peaks import Peaks, suppress_roots

CELL_M = 0.05
STRIDING = max(walk(20, heading=0.0), key=lambda pose: np.ptp(pose[ANKLES, 0]))[:, ::2] / CELL_M


def grouped(positions, scores, people):
    boxes = np.concatenate([people.min(1) - 3, people.max(1) + 3], 1)
    return Peaks(positions, scores).group(root(people), boxes, np.full(len(people), CELL_M))


def test_legs_part_though_both_heatmaps_favour_one():
    scores = np.tile([0.6, 0.0], (JOINTS, 1))
    scores[RIGHT_ANKLE] = 0.3, 0.5
    points, _ = grouped(np.stack([STRIDING, STRIDING[MIRROR]], 1), scores, STRIDING[None])
    np.testing.assert_allclose(points[0], STRIDING)


def test_a_stronger_peak_beyond_a_limbs_length_is_ignored():
    scores = np.tile([0.4, 0.0], (JOINTS, 1))
    scores[LEFT_WRIST, 1] = 0.9
    positions = np.stack([STRIDING, STRIDING[[LEFT_ANKLE] * JOINTS]], 1)
    points, confidence = grouped(positions, scores, STRIDING[None])
    np.testing.assert_allclose(points[0], STRIDING)
    np.testing.assert_allclose(confidence, 0.4)


def test_the_wrist_is_found_past_an_occluded_elbow():
    scores = np.full((JOINTS, 1), 0.5)
    scores[LEFT_ELBOW] = 0
    _, confidence = grouped(STRIDING[:, None], scores, STRIDING[None])
    assert np.flatnonzero(confidence[0] == 0).tolist() == [LEFT_ELBOW]


def test_two_peaks_on_one_pelvis_are_one_person():
    assert suppress_roots(np.array([(10, 10), (12, 11), (20, 10)]), np.full(3, CELL_M)) == [0, 2]
