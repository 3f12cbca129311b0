"""Whole runs on keypoints of the model in known motion."""

from dataclasses import replace

import numpy as np
import pytest
from bodies import (
    FPS,
    bend,
    fitted_degrees,
    keypoints,
    soles,
    squatting,
    standing,
    true_degrees,
    walking,
)
from scipy.spatial.transform import Rotation
from studio import CLEAN, capture, error_mm, film, ring

from kinevox import Frame, Pipeline, Rig, Settings, Sightings, analyse_gait
from kinevox.body.model import shape_basis
from kinevox.core.camera import aimed_camera
from kinevox.core.skeleton import (
    ANKLES,
    BODY,
    FEET,
    HEELS,
    HIPS,
    KNEES,
    LEFT_WRIST,
    LEGS,
    MIRROR,
    root,
)
from kinevox.training.detector_errors import SimulatedDetector

NOISY = replace(CLEAN, noise_m=0.012, outliers=0.02)
THREE = ring(3)
SIDE = Rig(
    (aimed_camera("side", np.array([0, 4.5, 1.3]), np.array([0, 0, 0.9]), 1.1, (1280, 960)),)
)


def run(rig, poses, faults=NOISY, **settings):
    return capture(rig, film(rig, [poses], faults), **settings)


def speeds(points):
    return FPS * np.linalg.norm(np.diff(points, axis=0), axis=-1)


@pytest.mark.parametrize(("rig", "limit"), [(THREE, 3.5), (SIDE, 6)])
def test_a_walk_gives_its_joint_angles_on_rigid_segments(rig, limit):
    motion = walking(90)
    result = run(rig, keypoints(motion))
    for name in ("left_shank_flexion", "right_shank_flexion", "left_thigh_flexion"):
        assert np.abs(fitted_degrees(result, name) - true_degrees(motion, name)).mean() < limit
    shanks = np.linalg.norm(result.joints[:, KNEES] - result.joints[:, ANKLES], axis=-1)
    assert np.ptp(shanks) < 1e-5
    assert shanks[0, 0] == pytest.approx(0.425, abs=0.02)


@pytest.mark.parametrize(("rig", "kept"), [(THREE, 17), (SIDE, 12)])
def test_a_limp_of_twenty_degrees_is_not_hidden(rig, kept):
    result = run(rig, keypoints(walking(100, left_knee=2 / 3)))
    knees = [fitted_degrees(result, f"{side}_shank_flexion") for side in ("left", "right")]
    left, right = np.percentile(knees, 97, axis=1)
    assert kept < right - left < 26


@pytest.mark.parametrize("rig", [THREE, SIDE])
def test_planted_feet_stay_put_and_above_the_floor(rig):
    result = run(rig, keypoints(squatting(np.sin(np.linspace(0, 2 * np.pi, 120)) ** 2)))
    assert speeds(result.joints[:, ANKLES]).mean() < 0.02
    assert result.contact.mean() > 0.8
    assert result.joints[..., 2].min() > -0.01


def test_contacts_follow_the_steps():
    motion = walking(90)
    contact = run(THREE, keypoints(motion)).contact[1:]
    pace = speeds(soles(motion))
    assert contact[pace < 0.05].mean() > 0.7
    assert contact[pace > 1].mean() < 0.05


@pytest.mark.parametrize("rig", [THREE, SIDE])
def test_a_jump_leaves_the_floor(rig):
    time = np.arange(90) / FPS - 1.5
    motion = squatting(0.6 * np.exp(-(((np.abs(time) - 0.5) / 0.15) ** 2)))
    motion.position[:, 2] += np.maximum(0.35 - 9.81 / 2 * time**2, 0)
    result = run(rig, keypoints(motion))
    heels = result.joints[:, HEELS, 2].mean(1)
    assert heels[45] - heels[0] == pytest.approx(0.35, abs=0.05)
    assert result.contact[45].max() < 0.3


@pytest.mark.parametrize(("rig", "limit_mm"), [(THREE, 25), (SIDE, 120)])
def test_feet_go_with_a_treadmills_belt(rig, limit_mm):
    motion = walking(120)
    motion.position[:, 0] -= np.linspace(motion.position[0, 0], motion.position[-1, 0], 120)
    poses = keypoints(motion)
    result = run(rig, poses)
    assert error_mm(result.joints[:, ANKLES], poses[:, ANKLES]) < limit_mm
    assert np.ptp(root(result.joints)[:, 0]) < 0.15


@pytest.mark.parametrize("rig", [THREE, SIDE])
def test_quick_steps_on_a_belt_keep_their_size_and_the_belts_speed(rig):
    motion = walking(120, fps=FPS / 1.9)
    belt = np.linspace(motion.position[0, 0], motion.position[-1, 0], 120)
    motion.position[:, 0] -= belt
    poses = keypoints(motion)
    result = run(rig, poses)
    shank = np.linalg.norm(result.joints[0, KNEES[0]] - result.joints[0, ANKLES[0]])
    assert shank == pytest.approx(0.425, rel=0.03)
    speed = analyse_gait(result).strides["speed_m_s"].mean()
    assert speed == pytest.approx(FPS * (belt[1] - belt[0]), rel=0.04)


def test_someone_who_steps_onto_a_platform_is_not_pulled_down_to_the_floor():
    motion = walking(120)
    motion.position[:, 2] += 0.2 * np.clip(motion.position[:, 0] + 0.5, 0, 1)
    poses = keypoints(motion)
    result = run(THREE, poses)
    for frames in (slice(20), slice(-20, None)):
        assert (result.joints - poses)[frames, :, 2].mean() == pytest.approx(0, abs=0.015)


@pytest.mark.parametrize(("degrees", "height"), [(-90, 0.12), (90, 0.15), (180, 1.1)])
def test_lying_and_hanging_upside_down_are_kept(degrees, height):
    motion = standing(30)
    motion.orientation[:] = Rotation.from_euler("y", degrees, degrees=True).as_matrix()
    motion.position[:, 2] = height
    for side in ("left", "right"):
        bend(motion, f"{side}_foot_dorsiflexion", -50)
    poses = keypoints(motion)
    assert error_mm(run(ring(4), poses).joints, poses) < 25


@pytest.mark.parametrize("exchanged", [np.arange(23), LEGS[2:]], ids=["body", "legs"])
def test_sides_that_one_camera_exchanges_for_a_while_are_put_back(exchanged):
    camera = aimed_camera("", np.array([5, 2.5, 1.4]), np.array([0, 0, 0.9]), 1.1, (1280, 960))
    poses = keypoints(walking(90))
    seen = poses.copy()
    seen[40:55, exchanged] = poses[40:55, MIRROR[exchanged]]
    found, clean = (run(Rig((camera,)), each) for each in (seen, poses))
    assert np.linalg.norm(found.joints - clean.joints, axis=-1)[:, ANKLES].max() < 0.15
    assert np.nanmean(found.error_px[40:55]) < 1.3 * np.nanmean(clean.error_px[40:55])


def test_legs_that_are_exchanged_from_one_crossing_to_the_next_are_put_back():
    poses = keypoints(walking(90))
    first, last = np.flatnonzero(np.diff(np.diff(poses[:, ANKLES, 0])[:, 0] > 0))[2:4] + 1
    seen = poses.copy()
    seen[first:last, LEGS[2:]] = poses[first:last, MIRROR[LEGS[2:]]]
    frames = film(SIDE, [seen], NOISY)
    for frame in frames[first:last]:
        frame.sightings.confidence[:, LEGS[2:]] = 0.3
    result = capture(SIDE, frames)
    assert np.abs(result.joints - poses)[:, ANKLES, 0].max() < 0.12


def test_legs_that_leave_the_image_keep_their_length_and_stay_under_the_body():
    poses = keypoints(walking(90))
    frames = film(SIDE, [poses], NOISY)
    for frame in frames[50:]:
        frame.sightings.confidence[:, [*KNEES, *ANKLES, *FEET]] = 0
    result = capture(SIDE, frames)
    thighs = np.linalg.norm(result.joints[:, HIPS] - result.joints[:, KNEES], axis=-1)
    assert thighs == pytest.approx(0.409, abs=0.03)
    assert error_mm(result.joints[50:, ANKLES], poses[50:, ANKLES]) < 300
    assert result.sigma_m[70:, ANKLES].mean() > 2 * result.sigma_m[10:40, ANKLES].mean()


@pytest.mark.parametrize(
    ("hz", "smooth", "least", "most"),
    [
        (1.5, 6, 0.95, 1.05),
        (6, 6, 0.35, 0.7),
        (6, 15, 0.8, 1.05),
        (6, 2, 0, 0.1),
        (6, 0, 0.85, 1.05),
    ],
)
def test_smooth_is_the_frequency_that_is_halved_without_lag(hz, smooth, least, most):
    motion, wave = standing(60), np.exp(2j * np.pi * hz * np.arange(60) / FPS)
    bend(motion, "left_forearm_flexion", 90 + 3 * wave.real)
    poses = keypoints(motion)
    found = run(THREE, poses, replace(CLEAN, noise_m=0), smooth=smooth).joints
    own, true = ((p[:, LEFT_WRIST, 2] * wave)[10:50].sum() for p in (found, poses))
    assert least < (own / true).real < most
    assert abs((own / true).imag) < 0.1


@pytest.mark.parametrize(("rig", "limit_mm"), [(THREE, 20), (SIDE, 80)])
def test_a_photo_gives_a_body(rig, limit_mm):
    poses = keypoints(squatting(np.array([0.7])))
    result = run(rig, poses, CLEAN)
    assert error_mm(result.joints - root(result.joints), poses - root(poses)) < limit_mm
    assert fitted_degrees(result, "left_shank_flexion") == pytest.approx(70, abs=10)


def test_stepping_gives_bodies_at_once_that_beat_the_single_frames():
    motion = walking(60)
    poses, errors = keypoints(motion), []
    frames = film(THREE, [poses], NOISY)
    for settings in (Settings(raw=True), Settings()):
        pipeline = Pipeline(THREE, settings)
        stepped = [pipeline.step(frame)[0] for frame in frames]
        errors.append(error_mm(np.array([pose.joints for pose in stepped]), poses))
    assert errors[1] < 0.85 * errors[0]
    rotations = Rotation.from_quat([pose.rotations[0] for pose in stepped])
    assert np.degrees(rotations.magnitude()).mean() < 8


@pytest.mark.parametrize("rig", [ring(4), ring(2), SIDE])
def test_most_joints_but_not_all_lie_within_twice_their_expected_error(rig):
    rng, motion = np.random.default_rng(0), walking(90)
    poses, detector = keypoints(motion), SimulatedDetector.random(rng, blazepose=True)
    seen = motion.points(shape_basis(detector.offsets).sum(0))[:, :23]
    by_view = [detector.detect(rng, c, seen, motion.rotations(), FPS) for c in rig.cameras]
    frames = [
        Frame(
            n,
            n / FPS,
            sightings=Sightings.join(
                [replace(s[[n]], view=np.array([v])) for v, s in enumerate(by_view)]
            ),
        )
        for n in range(90)
    ]
    pipeline = Pipeline(rig, source="blazepose")
    result = pipeline.result([pipeline.observe(frame) for frame in frames], FPS)
    errors = result.joints - poses[result.frame]
    ratios = (np.linalg.norm(errors - root(errors)[:, None], axis=-1) / result.sigma_m)[:, BODY]
    assert (ratios < 2).mean() > 0.85
    assert 0.4 < np.median(ratios) < 1.3


def test_one_uncalibrated_camera_puts_the_floor_under_the_lowest_people():
    roof, street = keypoints(standing(60)) + np.array([0, 0, 1.6]), keypoints(walking(60))
    street[40:] = np.nan
    pipeline = Pipeline(SIDE, level=False)
    frames = film(SIDE, [roof, street + np.array([0, 0.5, 0])], CLEAN)
    result = pipeline.result([pipeline.observe(frame) for frame in frames], FPS)
    upright = result.metadata.rig.to_upright
    heights = result.joints[:, HEELS] @ upright[2, :3] + upright[2, 3]
    low, high = sorted(np.median(heights[result.track == track]) for track in (0, 1))
    assert low == pytest.approx(0.05, abs=0.15)
    assert high > 1.2
