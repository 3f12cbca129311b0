"""The whole way from pictures to tracks, on rendered people whose joints are known."""

import numpy as np
import pytest
from studio import FPS, error_mm, ring, walk

from kinevox import Frame, Pipeline
from kinevox.core.skeleton import BODY, root
from kinevox.evaluation.monocular import score_poses
from kinevox.training.rendering.filming import Studio

WALKERS = np.stack([walk(6, (-0.7, -0.3), 0.3), walk(6, (0.8, 0.2), 3.5)], 1)


def captured(views, detector, people=WALKERS):
    """Each track's joints and the truth, both (frames, people, 23, 3)."""
    rig = ring(views, distance=4)
    studio = Studio.random(np.random.default_rng(0), rig, people.shape[1], texture_seed=3)
    pipeline = Pipeline(rig, detector=detector)
    frames = (Frame(n, n / FPS, studio.film(poses)) for n, poses in enumerate(people))
    result = pipeline.result([pipeline.observe(frame) for frame in frames], FPS)
    assert result.track.tolist() == list(range(people.shape[1])) * len(people)
    found = result.joints.reshape(people.shape)
    return found[:, np.argsort(root(found[0])[:, 0])], np.array(list(map(studio.joints, people)))


# BlazePose has its own idea of where hips and shoulders are.
@pytest.mark.parametrize(("detector", "limit_mm"), [("blazepose", 55), ("limb-depth", 45)])
def test_four_cameras_give_both_people(detector, limit_mm):
    found, truth = captured(4, detector)
    assert error_mm(found[:, :, BODY], truth[:, :, BODY]) < limit_mm


def test_the_limb_depth_model_gives_a_pose_from_one_camera():
    towards_the_camera = walk(6, heading=-0.8)[:, None]
    found, truth = (poses[:, 0] for poses in captured(1, "limb-depth", towards_the_camera))
    assert score_poses(found, truth, BODY).p_mpjpe_mm < 70
