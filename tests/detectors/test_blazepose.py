import json
import subprocess
import sys
from itertools import combinations

import cv2
import numpy as np
import pytest

from kinevox.core.errors import KinevoxError
from kinevox.core.prediction import Prediction
from kinevox.core.rig import Rig
from kinevox.core.skeleton import BODY, JOINT_NAMES, body_size, root
from kinevox.detectors.registry import open_detector
from kinevox.formats.recording import open_recording


def triangulate(rig, sightings):
    """The joints (23, 3) nearest to the rays of one person's sightings."""
    normal, target = 0, 0
    for view, points, weights in zip(
        sightings.view, sightings.keypoints, sightings.confidence, strict=True
    ):
        rays = rig.cameras[view].directions(points)
        across = (np.eye(3) - rays[:, :, None] * rays[:, None]) * (weights[:, None, None] + 1e-3)
        normal, target = normal + across, target + across @ rig.centres[view]
    return np.linalg.solve(normal, target[..., None])[..., 0]


def distances(sightings, keypoints):
    """Each sighting's median distance in pixels to the body's joints among `keypoints`."""
    return np.median(np.linalg.norm(sightings.keypoints - keypoints, axis=-1)[:, BODY], axis=1)


def projections(rig, sightings, joints):
    return np.array([rig.cameras[view].project(joints) for view in sightings.view])


@pytest.mark.parametrize("quarters", [0, 1, 2])
def test_a_photo_matches_its_annotation_however_the_camera_is_rolled(data, level_camera, quarters):
    annotations = json.loads((data / "coco/test_coco.json").read_text())["annotations"]
    (skier,) = (entry for entry in annotations if entry["image_id"] == 785)
    truth = np.reshape(skier["keypoints"], (17, 3))[:, :2]
    image = cv2.cvtColor(cv2.imread(str(data / "coco/000000000785.jpg")), cv2.COLOR_BGR2RGB)
    for _ in range(quarters):
        truth = np.column_stack([len(image) - 1 - truth[:, 1], truth[:, 0]])
        image = cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE)
    camera = level_camera(image.shape[1::-1], roll=90 * quarters)
    detector = open_detector("blazepose", Rig((camera,)))

    sightings = detector.detect([image], [])

    assert len(sightings) == 1
    error_px = np.linalg.norm(sightings.keypoints[0, :17] - truth, axis=1)
    assert np.median(error_px) < 0.03 * np.ptp(truth, axis=0).max()
    assert 0.65 < np.median(sightings.confidence[0, :17]) < 0.95
    assert np.array(JOINT_NAMES)[~detector.joints].tolist() == ["left_small_toe", "right_small_toe"]
    assert not sightings.confidence[:, ~detector.joints].any()


@pytest.fixture(scope="module")
def lab(data):
    """The rig, the first two frames' images, and the balancing subject by OpenPose."""
    recording = open_recording(data / "lab")
    rig = recording.rig.upright()
    (frame,) = open_recording(data / "lab-openpose").frames(0, 1)
    seen = frame.sightings
    heights = np.array(
        [np.ptp(k[c > 0, 1]) for k, c in zip(seen.keypoints, seen.confidence, strict=True)]
    )
    tallest = [np.argmax(np.where(seen.view == view, heights, 0)) for view in range(len(rig))]
    frames = [frame.images for frame in recording.frames(0, 2)]
    return rig, frames, triangulate(rig, seen[np.array(tallest)])


def test_the_lab_subject_is_found_and_followed_in_every_view_with_honest_depths(lab):
    rig, frames, truth = lab
    detector, predictions = open_detector("blazepose", rig), []
    for images in frames:
        sightings = detector.detect(images, predictions)
        rows = np.flatnonzero(distances(sightings, projections(rig, sightings, truth)) < 30)
        assert sightings.view[rows].tolist() == [0, 1, 2, 3]
        assert np.bincount(sightings.view).tolist() == [3, 3, 2, 2]
        predictions = [Prediction(0, truth, rows)]

    ranges = np.linalg.norm(truth - rig.centres[:, None], axis=-1)
    depth = ranges - np.linalg.norm(root(truth) - rig.centres, axis=-1, keepdims=True)
    error = (sightings.depth[rows] - depth / body_size(truth))[:, BODY]
    assert np.std(error) < 0.7 * np.std(depth[:, BODY])
    assert 0.5 < np.std(error / sightings.depth_sigma[rows][:, BODY]) < 1.5


def test_everybody_in_the_dome_is_sighted_twice_or_more_and_nobody_else(data):
    recording = open_recording(data / "panoptic/stills")
    rig = recording.rig.upright()
    detector = open_detector("blazepose", rig)
    for frame in recording.frames():
        detector.reset()
        sightings = detector.detect(frame.images, [])
        hips = []
        for pair in map(np.array, combinations(range(len(sightings)), 2)):
            two = sightings[pair]
            if two.view[0] == two.view[1]:
                continue
            joints = triangulate(rig, two)
            agree = distances(two, projections(rig, two, joints)).max() < 12
            is_new = all(np.linalg.norm(root(joints) - other) > 0.3 for other in hips)
            if agree and is_new and 0.8 < body_size(joints) < 1.2:
                hips.append(root(joints))
        assert len(hips) == 3
        assert np.bincount(sightings.view).max() <= 3


def test_an_unknown_detector_lists_the_known_ones():
    with pytest.raises(KinevoxError, match=r"'openpose'.*blazepose, rtmpose"):
        open_detector("openpose", Rig(()))


def test_running_a_network_loads_neither_telemetry_nor_pytorch():
    script = """
import sys
import numpy as np
from kinevox.inference.runtime import Network
from kinevox.detectors import blazepose, rtmpose
from kinevox.inference import downloads
from kinevox.datasets import demo

Network(downloads.fetch(blazepose.ASSETS)[0])(np.zeros((1, 224, 224, 3)))
loaded = [name for name, module in sys.modules.items() if module]
assert "openvino" in loaded
assert not [name for name in loaded if name.startswith(("openvino_telemetry", "torch"))]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
