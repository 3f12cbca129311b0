"""The whole way from pictures to tracks, on rendered people whose joints are known."""

import numpy as np
import pytest
from studio import FPS, error_mm, ring, walk

from kinevox import Frame, Pipeline
from kinevox.core.skeleton import BODY, root
from kinevox.evaluation.monocular import score_poses
from kinevox.rendering.filming import Studio

WALKERS = np.stack([walk(6, (-0.7, -0.3), 0.3), walk(6, (0.8, 0.2), 3.5)], 1)


def captured(views, detector):
    """Each track's joints and the truth, both (frames, people, 23, 3)."""
    rig = ring(views, distance=4)
    studio = Studio.random(np.random.default_rng(0), rig, 2, texture_seed=3)
    pipeline = Pipeline(rig, detector=detector)
    frames = (Frame(n, n / FPS, studio.film(poses)) for n, poses in enumerate(WALKERS))
    result = pipeline.result([pipeline.observe(frame) for frame in frames], FPS)
    assert result.track.tolist() == [0, 1] * len(WALKERS)
    found = result.joints.reshape(WALKERS.shape)
    return found[:, np.argsort(root(found[0])[:, 0])], np.array(list(map(studio.joints, WALKERS)))


# BlazePose has its own idea of where hips and shoulders are.
@pytest.mark.parametrize(("detector", "limit_mm"), [("blazepose", 55), ("limb-depth", 45)])
def test_four_cameras_give_both_people(detector, limit_mm):
    found, truth = captured(4, detector)
    assert error_mm(found[:, :, BODY], truth[:, :, BODY]) < limit_mm


def test_the_limb_depth_model_gives_both_poses_from_one_camera():
    found, truth = (poses.reshape(-1, 23, 3) for poses in captured(1, "limb-depth"))
    assert score_poses(found, truth, BODY).p_mpjpe_mm < 70
