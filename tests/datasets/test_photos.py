import json

import numpy as np
import pytest
from scipy.io import savemat

from kinevox import JOINT_NAMES, KinevoxError
from kinevox.core.skeleton import COCO_JOINTS
from kinevox.datasets import open_dataset

BODY = np.column_stack([20.0 + 4 * np.arange(23), 100.0 - 3 * np.arange(23)])
MPII = (
    "R_ankle R_knee R_hip L_hip L_knee L_ankle - - - - "
    "R_wrist R_elbow R_shoulder L_shoulder L_elbow L_wrist"
)


def write_coco(
    file, images, marks, names=JOINT_NAMES[:COCO_JOINTS], order=slice(17), encoding="utf-8"
):
    flags = np.full((23, 1), 2)
    flags[3], flags[4] = 0, 1
    keypoints = np.hstack([BODY * (flags > 0), flags])[order].ravel().tolist()
    person = {"category_id": 1, "iscrowd": 0, "bbox": [10, 20, 100, 90], "keypoints": keypoints}
    blank = person | {"keypoints": [0] * 51}
    content = {
        "images": [{"id": n, "file_name": f"{n}.jpg"} for n in (7, 8, 9)],
        "annotations": [
            person | {"image_id": 7, "iscrowd": "0"},
            blank | {"image_id": 8},
            blank | {"image_id": 7},
            person | {"image_id": 7, "iscrowd": 1},
            {"image_id": 7, "category_id": 2, "bbox": [0, 0, 5, 5]},
        ],
        "categories": [{"id": 1, "keypoints": list(names)}, {"id": 2, "name": "dog"}],
    }
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(content), encoding)
    marks.photo(images / "7.jpg", (160, 120), BODY[marks.joint])


def test_coco_keeps_hidden_joints_and_boxes_people_without_labels(tmp_path, marks):
    write_coco(tmp_path / "annotations/person_keypoints_val2017.json", tmp_path / "val2017", marks)
    (tmp_path / "annotations/captions_val2017.json").write_text('{"images": []}')
    dataset = open_dataset(tmp_path, "test")
    [image] = dataset.images
    expected = np.full((3, 23, 2), np.nan)
    expected[0, :COCO_JOINTS], expected[0, 3] = BODY[:COCO_JOINTS], np.nan
    np.testing.assert_array_equal(image.keypoints, expected)
    assert image.boxes.tolist() == [[10, 20, 110, 110]] * 3
    assert (dataset.scored, image.joints, image.matrix) == ((), None, None)
    marks.check(dataset)
    with pytest.raises(KinevoxError, match="lacks annotations/person_keypoints_train2017"):
        open_dataset(tmp_path, "train")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_in_coco_format_is_read_by_its_own_names(tmp_path, marks, encoding):
    names = [name.replace("_", " ").title() for name in JOINT_NAMES[16::-1]]
    write_coco(tmp_path / "mine.json", tmp_path, marks, names, slice(16, None, -1), encoding)
    marks.check(open_dataset(tmp_path, "train"))
    marks.check(open_dataset(tmp_path / "mine.json", "test"))


def test_changing_a_sample_leaves_the_data_set_alone(tmp_path, marks):
    write_coco(tmp_path / "mine.json", tmp_path, marks)
    dataset = open_dataset(tmp_path, "train")
    dataset.images[0].keypoints[:] = 0
    marks.check(dataset)


def test_coco_that_cannot_be_used_is_refused_with_the_cause(tmp_path, marks):
    write_coco(tmp_path / "a.json", tmp_path / "elsewhere", marks)
    with pytest.raises(KinevoxError, match=r"none of the labelled images, such as .*7\.jpg"):
        open_dataset(tmp_path, "train")
    write_coco(tmp_path / "b.json", tmp_path, marks, names=map(str, range(17)))
    with pytest.raises(KinevoxError, match=r"several COCO files: a\.json, b\.json"):
        open_dataset(tmp_path, "train")
    with pytest.raises(KinevoxError, match=r"b\.json .* names such as left_shoulder"):
        open_dataset(tmp_path / "b.json", "train")


def test_real_coco_opens_as_it_is(data):
    images = open_dataset(data / "coco", "train").images
    assert [len(image.boxes) for image in images] == [1, 3, 5, 5]
    assert sum(np.isfinite(p.keypoints).any((1, 2)).sum() for p in images) == 12
    assert images[0].read().shape == (425, 640, 3)


def structs(*rows):
    return np.array([[tuple(row.values()) for row in rows]], [(key, object) for key in rows[0]])


def test_mpii_is_read_through_its_empty_and_absent_fields(tmp_path, marks, in_order):
    points = [{"x": x + 1, "y": y + 1, "id": n} for n, (x, y) in enumerate(in_order(BODY, MPII))]
    place, empty = {"scale": 0.5, "objpos": {"x": 61, "y": 71}}, np.zeros((0, 0))
    labelled = {"annopoints": {"point": structs(*points[:0:-1])}} | place
    people = [
        structs(labelled, {"annopoints": empty} | place, dict.fromkeys(labelled, empty)),
        structs({"annopoints": {"point": structs(points[15], points[13])}}),
        structs({"x1": 1}),
        empty,
        structs(place),
    ]
    entries = [{"image": {"name": f"{n}.jpg"}, "annorect": p} for n, p in enumerate(people)]
    file = tmp_path / "mpii_human_pose_v1_u12_2" / "mpii_human_pose_v1_u12_1.mat"
    file.parent.mkdir()
    savemat(file, {"RELEASE": {"annolist": structs(*entries), "img_train": [1, 1, 1, 1, 0]}})
    for name in ("0.jpg", "1.jpg"):
        marks.photo(tmp_path / "images" / name, (160, 120), BODY[marks.joint])
    dataset = open_dataset(tmp_path, "train")
    first, _ = dataset.images
    expected = np.full((2, 23, 2), np.nan)
    expected[0, 5:16] = BODY[5:16]
    np.testing.assert_array_equal(first.keypoints, expected)
    assert first.boxes[1].tolist() == [10, 20, 110, 120]
    marks.check(dataset)
    with pytest.raises(KinevoxError, match="withholds the test labels"):
        open_dataset(tmp_path, "test")
    whole = file.read_bytes()
    for broken in (whole[:2000], b"", b"<html>Not found</html>" * 20):
        file.write_bytes(broken)
        with pytest.raises(KinevoxError, match=r"u12_1\.mat is not MPII's labels"):
            open_dataset(tmp_path, "train")


def test_a_folder_that_is_no_data_set_is_told_what_was_looked_for(tmp_path):
    (tmp_path / "calibration.json").write_text('{"cameras": []}')
    with pytest.raises(KinevoxError, match=r"no labels of a known data set.*hdPose3d.*MPII"):
        open_dataset(tmp_path, "train")
    with pytest.raises(KinevoxError, match="does not exist"):
        open_dataset(tmp_path / "typo", "train")
