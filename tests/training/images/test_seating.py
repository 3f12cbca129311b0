import numpy as np
from studio import walk

from kinevox.core.skeleton import (
    ANKLES,
    BIG_TOES,
    EARS,
    HIPS,
    KNEES,
    LEFT_HIP,
    LIMB_BONES,
    RIGHT_HIP,
    SHOULDERS,
    root,
)
from kinevox.training.images.seating import seat

STANDING = np.repeat(walk(1, heading=1.0), 300, 0)
LIMBS = np.array([HIPS, SHOULDERS, EARS, *LIMB_BONES])


def lengths(poses):
    return np.linalg.norm(poses[:, LIMBS[:, 0]] - poses[:, LIMBS[:, 1]], axis=-1)


def test_some_sit_or_lie_on_the_floor_with_their_own_limbs():
    poses = seat(np.random.default_rng(0), STANDING)
    np.testing.assert_allclose(lengths(poses), lengths(STANDING), atol=1e-6)
    assert np.abs(poses[..., 2].min(1)).max() < 0.1
    assert 0.1 < (root(poses)[:, 2] < 0.62).mean() < 0.35
    assert 0.01 < (poses[:, SHOULDERS, 2].mean(1) < 0.4).mean() < 0.1


def test_knees_bend_backwards_and_toes_point_forwards():
    poses = seat(np.random.default_rng(1), STANDING)
    poses = poses[(poses != STANDING).any((1, 2))]
    left = poses[:, LEFT_HIP] - poses[:, RIGHT_HIP]
    for hip, knee, ankle, toe in np.column_stack([HIPS, KNEES, ANKLES, BIG_TOES]):
        thigh, shin, foot = np.diff(poses[:, [hip, knee, ankle, toe]], axis=1).swapaxes(0, 1)
        assert (np.vecdot(np.cross(thigh, shin), left) > -1e-9).mean() > 0.9
        assert (np.vecdot(np.cross(foot, shin), left) > 0).mean() > 0.9
