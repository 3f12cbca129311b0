"""From noisy sightings of known hands to fitted ones."""

from dataclasses import replace

import numpy as np
import pytest
from fingers import with_hands
from results import dancer, result_with
from scipy.spatial.transform import Rotation
from studio import FPS, error_mm, ring

from kinevox import Pose
from kinevox.body.kinematics import Motion, angles_of
from kinevox.body.model import COORDINATE_NAMES, segment_indices
from kinevox.core.hand import HAND_BONES
from kinevox.core.result import COLUMNS, ROW
from kinevox.core.skeleton import ARMS, WRISTS, bone_lengths
from kinevox.formats.exports.bodies import body_of
from kinevox.hands import offline
from kinevox.hands.causal import CausalHands
from kinevox.hands.model import hand_pose
from kinevox.hands.sightings import HAND_SIGHTING, arm_size, owners
from kinevox.storage.checkpoint import Work
from kinevox.storage.table import Table

FRAMES, HANDS = 60, segment_indices("hand")


def person(seed=0, elbow_error=0.0):
    """The truth, and the body as a run has it: with no idea of the wrists' rotations."""
    body = dancer(FRAMES, seed, reach=0.4)
    motion = replace(body.motion, orientation=body.motion.orientation[[0] * FRAMES])
    known = [not ("hand" in name or "pronation" in name) for name in COORDINATE_NAMES]
    elbows = np.array(["forearm_flexion" in name for name in COORDINATE_NAMES])
    guess = Motion(
        motion.position, motion.orientation, motion.angles * known + elbow_error * elbows
    )
    return replace(body, motion=motion), replace(body, motion=guess)


def scene(*people):
    true, guessed = zip(*people, strict=True)
    return with_hands(result_with(true), size=1.08), result_with(guessed)


def cameras_of(result, views):
    to_own = np.linalg.inv(result.metadata.rig.to_upright)
    return tuple(camera.moved(to_own) for camera in ring(views, 4.0, (0.3, 1)).cameras)


def sighted(truth, cameras, noise_m=0.003):
    rng, records = np.random.default_rng(0), []
    for row, view, side in np.ndindex(len(truth), len(cameras), 2):
        camera, points = cameras[view], truth.hands[row, side].astype(float)
        pixels = camera.project(points + rng.normal(0, noise_m, (21, 3)))
        ranges = np.linalg.norm(points - camera.centre, axis=1) + rng.normal(0, 3 * noise_m, 21)
        depths = (ranges - ranges[0]) / arm_size(truth.joints[row])
        slopes = camera.normalised(pixels)
        records.append((truth.frame[row], view, slopes, depths, 0.99, 0.99 if side else 0.01))
    return np.array(records, HAND_SIGHTING)


def fitted(bodies, cameras, sightings):
    rows, table, log = np.zeros(len(bodies), ROW), Table(ROW), Table(HAND_SIGHTING)
    for key in COLUMNS:
        rows[key] = getattr(bodies, key)
    table.append(rows)
    log.append(sightings)
    stored = offline.StoredBodies(table, replace(bodies.metadata.rig, cameras=cameras), None)
    rows = offline.fit_hands(stored, log, FPS, 6.0, Work()).read()
    return replace(bodies, **{key: rows[key].copy() for key in ("joints", "rotations", "hands")})


def degrees(first, second):
    turns = [Rotation.from_quat(each.reshape(-1, 4)) for each in (first, second)]
    return np.degrees((turns[0].inv() * turns[1]).magnitude())


TRUTH, BODIES = scene(person())
CAMERAS = cameras_of(TRUTH, 3)
SIGHTINGS = sighted(TRUTH, CAMERAS)


@pytest.mark.parametrize(("views", "most_mm", "most_degrees"), [(3, 4, 3), (1, 10, 6)])
def test_everyones_fingers_are_rigid_and_near_the_truth(views, most_mm, most_degrees):
    truth, bodies = scene(person(), person(1))
    cameras = cameras_of(truth, views)
    found = fitted(bodies, cameras, sighted(truth, cameras))
    assert error_mm(found.hands, truth.hands) < most_mm
    assert np.allclose(found.hands[:, :, 0], found.joints[:, WRISTS])
    lengths = np.linalg.norm(np.diff(found.hands[::2][:, :, HAND_BONES], axis=3), axis=-1)
    assert np.ptp(lengths, axis=(0, 1)).max() < 1e-6
    posed = segment_indices("forearm", "hand")
    assert degrees(bodies.rotations[:, posed], truth.rotations[:, posed]).mean() > 15
    assert degrees(found.rotations[:, posed], truth.rotations[:, posed]).mean() < most_degrees
    assert degrees(hand_pose(found.hands[:, 1], 1).palm, found.rotations[:, HANDS[1]]).max() < 0.01


def test_the_arm_reaches_the_hand_and_stays_the_models_own():
    truth, bodies = scene(person(elbow_error=0.15))
    found = fitted(bodies, CAMERAS, SIGHTINGS)
    assert error_mm(bodies.joints[:, WRISTS], truth.joints[:, WRISTS]) > 30
    assert error_mm(found.joints[:, WRISTS], truth.joints[:, WRISTS]) < 10
    assert np.array_equal(np.delete(found.joints, ARMS, 1), np.delete(bodies.joints, ARMS, 1))
    assert np.allclose(bone_lengths(found.joints), bone_lengths(bodies.joints), atol=1e-6)
    # Exports take the rotations as they are only if those carry the joints.
    assert np.array_equal(body_of(found, np.arange(FRAMES)).quaternions, found.rotations)
    matrices = Rotation.from_quat(found.rotations.reshape(-1, 4)).as_matrix().reshape(-1, 21, 3, 3)
    posed = Motion(found.joints[:, 0], matrices[:, 0], angles_of(matrices))
    assert np.allclose(posed.rotations(), matrices, atol=1e-4)


def test_a_short_gap_is_filled_and_a_long_one_is_nan_with_no_jump_in_the_arm():
    lost = np.isin(SIGHTINGS["frame"], [*range(8, 11), *range(20, 50)]) & (SIGHTINGS["right"] > 0.5)
    found = fitted(BODIES, CAMERAS, SIGHTINGS[~lost])
    unseen = np.isnan(found.hands).any((2, 3))
    assert np.argwhere(unseen).tolist() == [[frame, 1] for frame in range(20, 50)]
    assert error_mm(found.hands[8:11], TRUTH.hands[8:11]) < 6
    assert degrees(found.rotations[35, HANDS[1]], BODIES.rotations[35, HANDS[1]]) < 0.01
    true_steps, steps = (
        degrees(r.rotations[1:, HANDS], r.rotations[:-1, HANDS]) for r in (TRUTH, found)
    )
    assert steps.max() < 1.5 * true_steps.max()


def test_a_view_that_has_the_hand_the_wrong_way_up_is_outvoted():
    sightings = SIGHTINGS.copy()
    wrong = (sightings["view"] == 0) & (sightings["frame"] > 20)
    sightings["slopes"][wrong] = 2 * sightings["slopes"][wrong, :1] - sightings["slopes"][wrong]
    assert error_mm(fitted(BODIES, CAMERAS, sightings).hands, TRUTH.hands) < 7


def test_no_finger_bends_backwards_to_follow_a_sighting():
    backwards = replace(TRUTH, hands=with_hands(TRUTH).hands.copy())
    palms = Rotation.from_quat(TRUTH.rotations[:, HANDS[0]]).as_matrix()[:, None, :, 1]
    fingers = backwards.hands[:, 0, 6:9]
    fingers -= 2 * palms * np.vecdot(fingers - backwards.hands[:, 0, 5:6], palms)[..., None]
    found = fitted(BODIES, CAMERAS, sighted(backwards, CAMERAS))
    seen, fit = (
        Rotation.from_quat(hand_pose(r.hands[:, 0], 0).bones[:, 4]) for r in (backwards, found)
    )
    assert seen.as_rotvec(degrees=True)[:, 0].max() > 60
    assert fit.as_rotvec(degrees=True)[:, 0].max() < 5.01


def test_windows_leave_no_seam(monkeypatch):
    whole = fitted(BODIES, CAMERAS, SIGHTINGS)
    monkeypatch.setattr(offline, "_WINDOW_FRAMES", 20)
    assert np.abs(fitted(BODIES, CAMERAS, SIGHTINGS).hands - whole.hands).max() < 5e-4


def test_one_hand_is_never_given_to_two_wrists_nor_to_the_wrong_one():
    joints, (left, right) = TRUTH.joints[:1].copy(), SIGHTINGS[:2]
    assert owners(np.array([right, left]), joints, CAMERAS).tolist() == [1, 0]
    # With the wrists together, both crops hold the left hand, and one takes it for a right hand.
    joints[0, WRISTS[1]] = joints[0, WRISTS[0]] + 0.01
    mistaken = left.copy()
    mistaken["right"] = 0.7
    assert owners(np.array([mistaken, left]), joints, CAMERAS).tolist() == [-1, 0]
    assert owners(np.array([left, left]), joints, CAMERAS).tolist() == [0, -1]
    assert owners(np.array([right]), joints, CAMERAS).tolist() == [-1]


def test_live_hands_are_near_the_truth_and_a_lost_one_is_nan_at_once():
    fit, poses = CausalHands(6.0), []
    for frame in range(30):
        keys = "joints", "confidence", "views", "rotations", "contact", "sigma_m"
        pose = Pose(4, *(getattr(BODIES, key)[frame] for key in keys))
        seen = SIGHTINGS[(SIGHTINGS["frame"] == frame) & (frame < 15)]
        poses += fit.add(frame / FPS, [pose], seen, CAMERAS)
    hands, rotations = np.array([p.hands for p in poses]), np.array([p.rotations for p in poses])
    assert error_mm(hands[:15], TRUTH.hands[:15]) < 6
    assert np.isnan(hands[15:]).all()
    assert degrees(rotations[15, HANDS], TRUTH.rotations[15, HANDS]).max() < 12
    assert degrees(rotations[-1], BODIES.rotations[29]).max() < 0.01
    assert fit.add(1.0, [], SIGHTINGS[:0], CAMERAS) == []
