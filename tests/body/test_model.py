import numpy as np
import pytest
from bodies import bend, keypoints, soles, standing
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.spatial.transform import Rotation

from kinevox.body.kinematics import Motion, angles_of, exp, from_pelvis, log
from kinevox.body.model import HIGHEST, LOWEST, NEUTRAL, POINTS, shape_basis
from kinevox.body.normal_equations import FITTED, UNKNOWNS, Factorisation, System
from kinevox.body.offsets import keypoint_offsets
from kinevox.core.skeleton import JOINT_NAMES, MIRROR, SEGMENTS, body_size

SEEDS = st.integers(0, 2**32 - 1)


def anyhow(rng, frames):
    angles = rng.uniform(0.8 * LOWEST, 0.8 * HIGHEST, (frames, len(LOWEST)))
    turned = Rotation.random(frames, rng).as_matrix()
    return Motion(rng.normal(size=(frames, 3)), turned, angles)


def test_in_neutral_standing_all_segments_have_the_worlds_axes_and_the_soles_are_flat():
    motion = standing(1)
    assert motion.rotations() == pytest.approx(np.tile(np.eye(3), (1, SEGMENTS, 1, 1)), abs=1e-6)
    assert soles(motion)[..., 2] == pytest.approx(0, abs=1e-6)
    assert keypoints(motion)[:, MIRROR] * [1, -1, 1] == pytest.approx(keypoints(motion), abs=1e-6)
    assert body_size(keypoints(motion)) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    ("coordinate", "joint", "way"),
    [
        ("thigh_flexion", "knee", (1, 0, 0)),
        ("thigh_abduction", "knee", (0, 1, 0)),
        ("thigh_rotation", "big_toe", (0, 1, 0)),
        ("shank_flexion", "ankle", (-1, 0, 0)),
        ("foot_dorsiflexion", "big_toe", (0, 0, 1)),
        ("toes_extension", "big_toe", (0, 0, 1)),
        ("clavicle_elevation", "shoulder", (0, 0, 1)),
        ("upper_arm_flexion", "elbow", (1, 0, 0)),
        ("upper_arm_abduction", "elbow", (0, 1, 0)),
        ("forearm_flexion", "wrist", (1, 0, 0)),
    ],
)
def test_a_coordinate_moves_the_limb_as_its_name_says(side, coordinate, joint, way):
    motion = standing(2)
    bend(motion, f"{side}_{coordinate}", np.array([0, 5]))
    [step] = np.diff(keypoints(motion)[:, JOINT_NAMES.index(f"{side}_{joint}")], axis=0)
    outward = np.multiply(way, [1, 1 if side == "left" else -1, 1])
    assert step @ outward > 0.9 * np.linalg.norm(step)


@given(SEEDS)
def test_coordinates_are_recovered_from_the_segments_orientations(seed):
    motion = anyhow(np.random.default_rng(seed), 3)
    assert angles_of(motion.rotations()) == pytest.approx(motion.angles, abs=1e-5)
    assert exp(log(motion.orientation)) == pytest.approx(motion.orientation, abs=1e-6)


def test_the_proportions_add_up_to_the_average_body_and_offsets_move_only_keypoints():
    assert shape_basis().sum(0) == pytest.approx(NEUTRAL)
    moved = shape_basis(keypoint_offsets("blazepose")).sum(0) - NEUTRAL
    assert not moved[:SEGMENTS].any()
    assert moved[SEGMENTS + JOINT_NAMES.index("right_ankle"), 2] > 0.02


@given(SEEDS, st.integers(3, 5))
def test_the_banded_kernels_solve_the_dense_normal_equations(seed, frames):
    rng = np.random.default_rng(seed)
    motion, system = anyhow(rng, frames), System.zeros(frames)
    roots = rng.normal(size=system.absolute.shape)
    system.absolute[:] = roots @ roots.mT
    system.unknowns.bands[0] += 0.1
    stencil, weight = rng.normal(size=(3, frames - 2)), rng.random((frames - 2, POINTS))
    system.points.add_difference(stencil, weight, np.zeros((frames - 2, POINTS, 3)))

    def points_after(step):
        step, angles = np.tile(step, (frames, 1)), motion.angles.copy()
        angles[:, FITTED] += step[:, 6:]
        turned = motion.orientation @ exp(step[:, 3:6])
        return Motion(motion.position + step[:, :3], turned, angles).points(NEUTRAL)

    slopes = [(points_after(s) - points_after(-s)) / 2e-6 for s in 1e-6 * np.eye(UNKNOWNS)]
    jacobian = block_diag(*np.stack(slopes, -1).reshape(frames, -1, UNKNOWNS))
    second = sum(np.eye(frames - 2, frames, lag) * stencil[lag, :, None] for lag in range(3))
    second = np.kron(second, np.eye(3 * POINTS))
    on_points = block_diag(*system.absolute.reshape(-1, 3, 3))
    on_points += second.T * np.repeat(weight, 3) @ second
    dense = jacobian.T @ on_points @ jacobian + 0.1 * np.eye(frames * UNKNOWNS)

    rotations, axes = motion.rotations_and_axes()
    axes = np.hstack([motion.orientation.mT, axes[:, FITTED]])
    banded = Factorisation.of(system, from_pelvis(rotations, NEUTRAL), axes)
    pull = rng.normal(size=(frames, POINTS, 3, 1))
    expected = np.linalg.solve(dense, jacobian.T @ pull.ravel())
    solved = banded.back(banded.forward(banded.on_unknowns(pull))[:, 0])
    assert solved.ravel() == pytest.approx(expected, abs=1e-4)
