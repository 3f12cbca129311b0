"""The GPU's decoding from images to sightings, against the CPU's."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from studio import ring
from torch import nn
from torch.nn.functional import avg_pool2d

from kinevox import Rig
from kinevox.core.image_presets import BACKBONE_PRESETS, STRIDE
from kinevox.core.skeleton import JOINT_NAMES, JOINTS
from kinevox.detectors import backbone
from kinevox.detectors.registry import open_detector
from kinevox.inference.weights import BACKBONE, Model, Weights

DISTORTION = np.array([-0.15, 0.03, 0, 0, 0])
FIRST, SECOND, THIRD = (replace(camera, distortion=DISTORTION) for camera in ring(3).cameras)
# Larger than the networks' input by an odd factor, portrait, and smaller.
RIG = Rig(
    (
        FIRST.resized((300, 225), 300 / 1280, 300 / 1280),
        SECOND.resized((256, 192), 0.2, 0.2).rotated(1),
        THIRD.resized((96, 72), 0.075, 0.075),
    )
)


class Dots(nn.Module):
    """Takes each red dot for a root, and each green one for every joint."""

    def __init__(self, name):
        super().__init__()
        self.name, self.extractor = name, nn.Identity()

    def forward(self, images):
        red, green, blue = avg_pool2d(images, STRIDE).split(1, 1)
        if self.name == "depth-estimator":
            return (0.02 + 0.02 * blue[:, 0],)
        joints = green * torch.linspace(0.5, 1, JOINTS)[:, None, None]
        return torch.cat([joints, red], 1), blue + torch.tensor([3, 4, 5, 6])[:, None, None]

    def run(self, image):
        return [part[0].numpy() for part in self(torch.tensor(image.copy())[None])]


@pytest.fixture
def detectors(on_cpu, monkeypatch):
    """The CPU's and the GPU's, for a rig."""
    monkeypatch.setattr(backbone, "Network", lambda path, *_: Dots(path.stem))
    monkeypatch.setattr("kinevox.gpu.backbone.load", lambda model, name, device: Dots(name))

    def opened(rig, mirrored_too=False):
        preset = replace(BACKBONE_PRESETS["paper"], picture=(128, 96), mirrored_too=mirrored_too)
        validation = {"joints": JOINT_NAMES[:17], "root_depth_sigma": 0.05}
        own = {"backbone": Model(BACKBONE, Path(), preset, {}, validation)}
        return [open_detector("backbone", rig, Weights(Path(), own, d)) for d in ("cpu", "cuda")]

    return opened


def dotted(camera, seed):
    """Two people. The array is read-only and strided, as a decoder's may be."""
    rng, at = np.random.default_rng(seed), np.indices(camera.size).T / camera.size
    roots = rng.uniform([(0.2, 0.3), (0.7, 0.3)], [(0.3, 0.7), (0.8, 0.7)])
    red, green = (
        (np.exp(-((at[..., None, :] - dots) ** 2).sum(-1) / 0.005) * [0.9, 0.7]).max(-1)
        for dots in (roots, roots + 0.05)
    )
    image = (255 * np.dstack([at[..., 0], green, red])).astype(np.uint8)
    image.flags.writeable = False
    return image[..., ::-1]


@pytest.mark.parametrize("mirrored_too", [False, True])
def test_both_runners_give_the_same_sightings(detectors, mirrored_too):
    images = [dotted(camera, seed) for seed, camera in enumerate(RIG.cameras)]
    plain, ours = (detector.detect(images, []) for detector in detectors(RIG, mirrored_too))
    assert ours.view.tolist() == plain.view.tolist() == [0, 0, 1, 1, 2, 2]
    seen = plain.confidence > 0
    assert seen[:, :17].any(1).all() and not seen[:, 17:].any()
    np.testing.assert_allclose(ours.confidence, plain.confidence, atol=0.01)
    np.testing.assert_allclose(ours.keypoints[seen], plain.keypoints[seen], atol=0.3)
    for row, expected in zip(ours.heatmaps, plain.heatmaps, strict=True):
        assert row.values.dtype == torch.float16
        np.testing.assert_allclose(row.values, expected.values, atol=0.01)
        np.testing.assert_allclose(row.box, expected.box, atol=0.02)
        assert row.root_depth == pytest.approx(expected.root_depth, rel=0.01)


def test_the_next_frame_leaves_heatmaps_alone_and_an_absent_view_sees_nobody(detectors):
    _, detector = detectors(RIG)
    first = detector.detect([dotted(camera, 0) for camera in RIG.cameras], [])
    before = first.heatmaps[0].values.clone()
    assert detector.detect([dotted(RIG.cameras[0], 1), None, None], []).view.tolist() == [0, 0]
    assert torch.equal(first.heatmaps[0].values, before)
    empty = [np.zeros((*camera.size[::-1], 3), np.uint8) for camera in RIG.cameras]
    assert len(detector.detect(empty, [])) == len(detector.detect([None] * 3, [])) == 0


def test_equal_neighbours_are_one_person(detectors):
    rig = Rig((ring(1).cameras[0].resized((128, 96), 0.1, 0.1),))
    image = cv2.rectangle(np.zeros((96, 128, 3), np.uint8), (38, 38), (49, 49), (200, 200, 0), -1)
    for detector in detectors(rig):
        np.testing.assert_allclose(
            detector.detect([image], []).keypoints[:, 0], [[43.5, 43.5]], atol=0.01
        )
