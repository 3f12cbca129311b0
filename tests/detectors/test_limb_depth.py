"""The shipped limb depth model, which has seen only renders, on real photos."""

import json

import numpy as np
import pytest

import kinevox
from kinevox.core.skeleton import BODY, MIRROR

# A joint is in place within this share of the longer side of its person's box.
IN_PLACE = 0.1


@pytest.mark.parametrize(("photo", "people"), [(785, 1), (40083, 1), (196141, 4), (197388, 2)])
def test_everyone_whom_it_reports_has_most_joints_in_place(data, photo, people):
    result = kinevox.run(data / "coco" / f"{photo:012}.jpg", detector="limb-depth")
    labels = json.loads(next((data / "coco").glob("*.json")).read_bytes())["annotations"]
    labels = [label for label in labels if label["image_id"] == photo and label["num_keypoints"]]
    truth = np.array([label["keypoints"] for label in labels]).reshape(-1, 17, 3)[:, BODY]
    threshold = IN_PLACE * np.array([max(label["bbox"][2:]) for label in labels])[:, None]
    assert len(result) >= people
    for found in result.metadata.rig.cameras[0].project(result.joints):
        # Crossed legs may have their sides exchanged.
        errors = [np.linalg.norm(found[j] - truth[..., :2], axis=-1) for j in (BODY, MIRROR[BODY])]
        labelled = truth[..., 2] > 0
        assert (((np.minimum(*errors) < threshold) & labelled).sum(1) / labelled.sum(1)).max() > 0.5
