from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from studio import ring, walk

from kinevox.core.labelled import LabelledImage
from kinevox.core.skeleton import WRISTS, bone_lengths
from kinevox.training.images.batches import mixed, prepare
from kinevox.training.images.photographed import PhotoSource
from kinevox.training.images.rendered import RenderSource
from kinevox.training.motions import MotionBank

CPU = torch.device("cpu")
CAMERA = ring(1, distance=3).cameras[0]
PERSON = walk(1, start=(0.3, 0.9))


def dotted():
    """A black image with a red dot on the left wrist and a green one on the right."""
    keypoints, image = CAMERA.project(PERSON), np.zeros((960, 1280, 3), np.uint8)
    for joint, colour in ((9, (255, 0, 0)), (10, (0, 255, 0))):
        cv2.circle(image, (16 * keypoints[0, joint]).round().astype(int), 160, colour, -1, shift=4)
    box = np.concatenate([keypoints.min(1), keypoints.max(1)], 1)
    local = PERSON @ CAMERA.rotation.T + CAMERA.translation
    return LabelledImage(lambda: image, keypoints, box, local, CAMERA.matrix)


PHOTOS = PhotoSource("dots", [dotted()])


def draw(source, whole, rng, count):
    if whole:
        return source.windows(rng, count, (160, 192), (320, 240))
    return source.crops(rng, count, (96, 160))


@pytest.fixture(scope="module")
def renders(motions):
    return RenderSource(MotionBank.load(motions, "train"))


@settings(max_examples=12)
@given(st.integers(0, 2**32 - 1), st.booleans(), st.booleans())
def test_joints_project_onto_their_keypoints_and_keep_their_handedness(renders, seed, whole, real):
    cuts = draw(PHOTOS if real else renders, whole, np.random.default_rng(seed), 4)
    seen = cuts.joints @ cuts.matrix[:, None].mT
    known = np.isfinite(seen).all((2, 3))
    np.testing.assert_allclose(
        (seen[..., :2] / seen[..., 2:])[known], cuts.keypoints[known], atol=0.01
    )
    joints = cuts.joints[known]
    to_left, up, ahead = (
        joints[:, 3] - joints[:, 4],
        joints[:, 1] - joints[:, 0],
        joints[:, 0] - joints[:, 3],
    )
    assert (np.vecdot(np.cross(ahead, to_left), up) > 0).all()
    if real:
        assert bone_lengths(joints).sum(1) == pytest.approx(bone_lengths(PERSON).sum())


@pytest.mark.parametrize("whole", [False, True])
def test_keypoints_follow_the_image_through_cutting_and_mirroring(whole):
    cuts, sides = draw(PHOTOS, whole, np.random.default_rng(1), 12), set()
    for image, [keypoints] in zip(cuts.make(CPU).numpy(), cuts.keypoints, strict=True):
        red = image[0]
        if red.any() and red[2:-2, 2:-2].sum() == pytest.approx(red.sum()):
            dot = np.indices(red.shape)[::-1].reshape(2, -1) @ red.ravel() / red.sum()
            errors = np.linalg.norm(keypoints[WRISTS] - dot, axis=1)
            assert errors.min() < 0.25
            sides.add(errors.argmin())
    assert sides == {0, 1}


def test_a_batch_is_half_3d_and_half_2d_however_many_sources_there_are(renders):
    flat = PhotoSource("flat", [replace(dotted(), joints=None, matrix=None)] * 10_000)
    rng = np.random.default_rng(0)
    batch = mixed(rng, [PHOTOS, flat, PHOTOS], 8, lambda source, n: draw(source, False, rng, n))
    images, keypoints, _, joints, _ = prepare(batch, CPU)
    assert images.shape == (8, 3, 160, 96)
    assert keypoints.isfinite().all()
    assert joints.isfinite().flatten(1).all(1).tolist() == [True] * 2 + [False] * 4 + [True] * 2


def test_a_few_photos_have_a_smaller_share_of_a_batch():
    few = PhotoSource("few", [replace(dotted(), joints=None, matrix=None)] * 100)
    counts, _ = mixed(np.random.default_rng(0), [PHOTOS, few], 44, lambda _, count: count)
    assert counts == [40, 4]


def test_renders_depend_only_on_their_seeds(renders):
    first, again, other = (
        prepare(([draw(source, False, np.random.default_rng(3), 4)], 0), CPU)[0]
        for source in (renders, renders, replace(renders, texture_seed=1))
    )
    assert torch.equal(first, again)
    assert (first - other).abs().mean() > 0.05
