from functools import partial

import numpy as np
import pytest
from bodies import FPS, keypoints, walking

from kinevox.body.evidence import Evidence
from kinevox.body.model import MIRROR_SIGNS, OPPOSITE_CONTACTS, OPPOSITE_COORDINATES
from kinevox.body.prior import FEATURES, REACH_FRAMES, PriorInput, symmetric
from kinevox.core.arrays import unit
from kinevox.core.skeleton import MIRROR


def test_the_prior_of_a_frame_depends_only_on_the_frames_within_its_reach(networks):
    features = np.random.default_rng(0).normal(0, 0.3, (400, FEATURES)).astype(np.float32)
    features[:, -1] = 1
    network, middle = networks.prior, slice(REACH_FRAMES, -REACH_FRAMES)
    for whole, part in zip(network(features), network(features[100:230]), strict=True):
        assert part[middle] == pytest.approx(whole[100:230][middle], rel=1e-3, abs=1e-4)


def test_the_prior_of_a_mirror_image_is_the_mirror_image_of_the_prior(networks):
    poses, priors = keypoints(walking(40, left_knee=0.7)), []
    for joints, y in ((poses, 1), (poses[:, MIRROR] * [1, -1, 1], -1)):
        origin = np.tile([4, 2 * y, 1.3], (40, 1))
        rays = unit(joints - origin[:, None])
        seen = origin, rays, np.ones((40, 23)), np.full((40, 23), np.nan)
        evidence = Evidence(np.arange(40) / FPS, joints, np.arange(40), np.zeros(40, int), *seen)
        network = partial(symmetric, networks.prior)
        priors.append(PriorInput.of(evidence, 1).prior(network, level=True, temporal=True))
    own, other = priors
    assert other.keypoints[:, MIRROR] * [1, -1, 1] == pytest.approx(own.keypoints, abs=1e-4)
    assert other.angles[:, OPPOSITE_COORDINATES] * MIRROR_SIGNS == pytest.approx(
        own.angles, abs=1e-4
    )
    assert other.contact[:, OPPOSITE_CONTACTS] == pytest.approx(own.contact, abs=1e-4)
