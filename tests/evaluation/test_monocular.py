from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from kinevox.evaluation.monocular import score_by_action, score_poses

pytestmark = pytest.mark.filterwarnings("error")
seeds = st.integers(0, 10_000)


def poses(count, seed=0):
    return np.random.default_rng(seed).normal(0, 0.3, (count, 23, 3))


def test_known_errors_by_axis_and_threshold():
    truth = poses(2)
    predicted = truth.copy()
    predicted[:, 9] += 0.018, 0.024, 0.072  # 78 mm: correct at 15 of the 31 thresholds
    predicted[:, 10] += 0, 0, -0.2
    scores = score_poses(predicted + np.array([1, 2, 3]), truth, joints=[9, 10])
    assert scores.poses == 2
    assert (scores.mpjpe_mm, scores.mpjpe_xy_mm, scores.mpjpe_z_mm) == pytest.approx((139, 15, 136))
    assert (scores.pck, scores.auc, scores.missed) == pytest.approx((50, 100 * 15 / 62, 0))


def test_a_perfect_pose_is_not_below_the_threshold_of_zero():
    scores = score_poses(poses(3), poses(3))
    assert (scores.mpjpe_mm, scores.pck, scores.auc) == pytest.approx((0, 100, 100 * 30 / 31))


def test_each_pose_counts_once_however_many_joints_it_has():
    truth, predicted = poses(2), poses(2)
    predicted[0, 0, 0] += 0.1
    truth[0, 1:11] = np.nan
    assert score_poses(predicted, truth, range(11)).mpjpe_mm == pytest.approx(50)


def test_a_person_who_was_not_found_is_wrong_and_reported():
    truth, predicted = poses(4), poses(4)
    predicted[0] = np.nan
    scores = score_poses(predicted, truth)
    assert (scores.poses, scores.missed, scores.pck, scores.mpjpe_mm) == (4, 25, 75, 0)


def test_truth_without_a_hip_cannot_be_centred_and_is_left_out():
    truth, predicted = poses(2), poses(2)
    truth[0, 11], predicted[0] = np.nan, 0
    scores = score_poses(predicted, truth)
    assert (scores.poses, scores.pck, scores.mpjpe_mm) == (1, 100, 0)


@pytest.mark.parametrize(("count", "joints"), [(0, None), (2, [])])
def test_nothing_to_score_is_not_a_number(count, joints):
    found, *rest = astuple(score_poses(poses(count), poses(count), joints))
    assert found == 0
    assert np.isnan(rest).all()


def test_unpaired_arrays_are_refused():
    with pytest.raises(ValueError, match="do not pair"):
        score_poses(poses(1), poses(2))


def test_alignment_forgives_neither_a_mirror_image_nor_a_point():
    assert score_poses(poses(5) * [1, 1, -1], poses(5)).p_mpjpe_mm > 200
    assert score_poses(0 * poses(5), poses(5)).p_mpjpe_mm > 400


def test_actions_are_scored_apart():
    truth, predicted = poses(3), poses(3)
    predicted[1, 0, 2] += 0.23
    scores = score_by_action(predicted, truth, ["Walking", "Eating", "Walking"])
    assert [(name, s.poses, round(s.mpjpe_mm)) for name, s in scores.items()] == [
        ("Eating", 1, 10),
        ("Walking", 2, 0),
    ]


@given(seeds, st.floats(0.2, 5))
def test_alignment_undoes_any_similarity(seed, scale):
    truth, predicted = poses(3, seed), poses(3, seed) + 0.1 * poses(3, seed + 1)
    moved = scale * predicted @ Rotation.random(None, seed).as_matrix() + 7
    expected = score_poses(predicted, truth).p_mpjpe_mm
    assert score_poses(moved, truth).p_mpjpe_mm == pytest.approx(expected)


@given(seeds)
def test_alignment_agrees_with_a_numerical_fit(seed):
    truth, predicted = poses(1, seed), poses(1, seed) + 0.3 * poses(1, seed + 1)

    def offsets(x):
        return (x[0] * Rotation.from_rotvec(x[1:4]).apply(predicted[0]) + x[4:] - truth[0]).ravel()

    fit = least_squares(offsets, [1, 0, 0, 0, 0, 0, 0])
    expected = 1000 * np.linalg.norm(fit.fun.reshape(-1, 3), axis=1).mean()
    assert score_poses(predicted, truth).p_mpjpe_mm == pytest.approx(expected, rel=1e-4)


@given(seeds, st.sets(st.integers(0, 10), max_size=10))
def test_an_unlabelled_joint_is_as_if_it_were_not_scored(seed, unlabelled):
    truth, predicted = poses(4, seed), poses(4, seed) + 0.3 * poses(4, seed + 1)
    expected = score_poses(predicted, truth, sorted(set(range(23)) - unlabelled))
    truth[:, sorted(unlabelled)] = np.nan
    scores = score_poses(predicted, truth)
    assert astuple(scores) == pytest.approx(astuple(expected))
    assert max(scores.mpjpe_xy_mm, scores.mpjpe_z_mm) <= scores.mpjpe_mm
    assert scores.mpjpe_mm <= scores.mpjpe_xy_mm + scores.mpjpe_z_mm
    assert scores.auc <= scores.pck
