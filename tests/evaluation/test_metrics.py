"""Each metric on cases worked out by hand."""

import json

import numpy as np
import pytest
from studio import capture, film, ring, walk

from kinevox import KinevoxError
from kinevox.evaluation.panoptic import as_body, read_bodies
from kinevox.evaluation.pcp import as_actor, read_actors, score_pcp
from kinevox.evaluation.precision import score_precision
from kinevox.evaluation.protocols import evaluate_panoptic
from kinevox.evaluation.skeletons import Skeletons
from kinevox.evaluation.tracks import score_tracks


def points(*rows):
    """One-joint people from (frame, identity, x in metres)."""
    frame, identity, x = np.array(rows, float).reshape(-1, 3).T
    return Skeletons(frame.astype(int), identity.astype(int), x[:, None, None] * [1, 0, 0])


def test_average_precision_recall_and_error():
    truth = points((0, 0, 0), (0, 1, 5), (1, 0, 0), (1, 1, 5))
    # From the surest: 10 mm off, a ghost, 40 mm off, a double of the first, 120 mm off.
    found = points((0, 0, 0.01), (0, 9, 9), (0, 1, 5.04), (0, 8, 0.02), (1, 0, 0.12))
    scores = score_precision(truth, found, np.array([0.9, 0.8, 0.7, 0.6, 0.5]))
    assert scores.ap == pytest.approx(
        {25: 25, 50: 25 * (1 + 2 / 3), 100: 25 * (1 + 2 / 3), 150: 25 * (1 + 2 / 3 + 3 / 5)}
    )
    assert scores.recall_500mm == 75
    assert scores.mpjpe_mm == pytest.approx(170 / 3)


def test_false_people_doubles_and_switches():
    truth = points((0, 0, 0), (1, 0, 0), (2, 0, 0), (3, 0, 0), (20, 0, 0))
    found = points((0, 7, 0.02), (0, 5, 3), (1, 7, 0.2), (2, 8, 0.04), (2, 7, 0.1), (20, 9, 0.06))
    scores = score_tracks(truth, found)
    assert (scores.recall, scores.precision) == (60, 50)
    assert scores.error_mm == pytest.approx(80)
    assert (scores.false_people, scores.doubles, scores.identity_switches) == (2, 1, 1)


def test_finding_nobody_scores_zero():
    truth, nobody = points((0, 0, 0)), points()
    assert score_tracks(truth, nobody).recall == 0
    assert score_precision(truth, nobody, np.zeros(0)).ap[150] == 0


def test_pcp_counts_parts_and_a_missed_frame_as_wrong():
    actor = as_actor(walk(1), "campus")[0]
    near, far = actor.copy(), actor.copy()
    near[6, 0] += 0.24  # the forearm is 250 mm long, and its ends are then 120 mm off on average
    far[6, 0] += 0.26
    truth = Skeletons(np.arange(3), np.zeros(3, int), np.array([actor] * 3))
    found = Skeletons(np.array([0, 0, 1]), np.arange(3), np.array([actor + 3, near, far]))
    assert score_pcp(truth, found).pcp == pytest.approx((100 + 90 + 0) / 3)


def test_panoptic_truth_is_read_in_its_own_order_unit_and_confidence(tmp_path):
    rig, person = ring(3), walk(4)
    for frame, pose in enumerate(person):
        left, right = pose[[5, 7, 9, 11, 13, 15]], pose[[6, 8, 10, 12, 14, 16]]
        native = np.vstack(
            [pose[5:7].mean(0), pose[0], pose[11:13].mean(0), left, right, pose[[1, 3, 2, 4]]]
        )
        joints = np.column_stack([100 * native, np.ones(19)])
        joints[8] = 0, 0, 0, -1
        body = {"id": 3, "joints19": joints.ravel().tolist()}
        (tmp_path / f"body3DScene_{frame:08}.json").write_text(json.dumps({"bodies": [body]}))
    expected = as_body(person)
    expected[:, 8] = np.nan
    np.testing.assert_allclose(read_bodies(tmp_path).joints, expected)
    scores = evaluate_panoptic(capture(rig, film(rig, [person])[:3]), tmp_path)
    assert scores["ap"][25] == scores["recall_500mm"] == 100


def test_real_panoptic_truth_has_three_people_of_human_size(data):
    bodies = read_bodies(data / "panoptic" / "160906_band1")
    assert len(bodies) == 60
    trunks = np.linalg.norm(bodies.joints[:, 0] - bodies.joints[:, 2], axis=1)
    assert np.nanmedian(trunks) == pytest.approx(0.48, abs=0.06)


def test_a_file_that_is_not_the_truth_is_explained(tmp_path):
    (tmp_path / "actorsGT.mat").write_text("not a matrix")
    with pytest.raises(KinevoxError, match=r"actorsGT\.mat is not the truth of shelf"):
        read_actors(tmp_path / "actorsGT.mat", "shelf")
