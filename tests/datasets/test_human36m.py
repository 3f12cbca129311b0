import shutil

import numpy as np
import pytest
from cdflib.cdfwrite import CDF
from studio import walk

from kinevox import KinevoxError
from kinevox.core.skeleton import COCO_JOINTS, LEFT_SHOULDER
from kinevox.datasets import open_dataset

pytestmark = pytest.mark.filterwarnings("ignore:.*subjects' poses")
ORDER = (
    "- R_hip R_knee R_ankle - - L_hip L_knee L_ankle - - - - - - - "
    "- L_shoulder L_elbow L_wrist - - - - - R_shoulder R_elbow R_wrist - - - -"
)
CAMERA = "55011271"  # the second of four
ANGLES = (1.7, 0.3, -0.2)
LENS = (1150, 1140, 510, 505, -0.2, 0.25, -0.01, -0.001, -0.002)
PERSON = walk(66, start=(1, -1), speed=0.9)


def on_camera(points, subject):
    """Millimetres, with the matrices as the publisher's code writes them out."""
    (cx, cy, cz), (sx, sy, sz) = np.cos(ANGLES), np.sin(ANGLES)
    rx = np.array([[1, 0, 0], [0, cx, -sx], [0, sx, cx]])
    ry = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
    rz = np.array([[cz, -sz, 0], [sz, cz, 0], [0, 0, 1]])
    return (1000 * points - centre(subject)) @ (rx @ ry @ rz).T


def centre(subject):
    return np.array([1500 + 20 * subject, -5000, 1500])


def project(local):
    xy, (p1, p2) = local[:, :2] / local[:, 2:], LENS[7:]
    r2 = (xy**2).sum(1, keepdims=True)
    radial = 1 + LENS[4] * r2 + LENS[5] * r2**2 + LENS[6] * r2**3
    return (xy * (radial + xy @ [[p2], [p1]]) + r2 * [p2, p1]) * LENS[:2] + LENS[2:4]


@pytest.fixture
def write(tmp_path, marks, in_order):
    poses, lenses = np.zeros((4, 11, 6)), np.tile([900.0, 900, 500, 500, 0, 0, 0, 0, 0], (4, 1))
    poses[:], lenses[1] = [(*ANGLES, *centre(subject)) for subject in range(1, 12)], LENS
    poses[[0, 2, 3], :, 3] += 300
    numbers = " ".join(map(str, [*poses.ravel(), *lenses.ravel()]))
    (tmp_path / "Release-v1.2").mkdir()
    (tmp_path / "Release-v1.2/metadata.xml").write_text(f"<H36M><w0>[{numbers}]</w0></H36M>")

    def take(subject, name, frames, filmed=None, shift=0):
        points = 1000 * in_order(PERSON[:frames] + np.array([shift, 0, 0]), ORDER).reshape(
            1, frames, 96
        )
        file = tmp_path / f"S{subject}/MyPoseFeatures/D3_Positions/{name}.cdf"
        file.parent.mkdir(parents=True, exist_ok=True)
        with CDF(file, {"Majority": "row_major"}) as cdf:
            spec = {"Variable": "Pose", "Data_Type": CDF.CDF_DOUBLE, "Num_Elements": 1}
            cdf.write_var(spec | {"Rec_Vary": True, "Dim_Sizes": [frames, 96]}, var_data=points)
        dots = project(on_camera(PERSON[: filmed or frames, marks.joint], subject))
        marks.video(tmp_path / f"S{subject}/Videos/{name}.{CAMERA}.mp4", (1000, 1000), dots)
        return file

    return take


def test_training_takes_every_fifth_frame_that_the_video_has(tmp_path, write, marks):
    write(1, "TakingPhoto 1", 11, filmed=9)
    write(5, "Photo", 6)
    write(9, "Walking", 2)
    dataset = open_dataset(tmp_path, "train", [CAMERA])
    assert [image.action for image in dataset.images] == ["Photo"] * 4
    assert dataset.scored == tuple(range(5, 17))
    expected = np.full((1, 23, 3), np.nan)
    expected[0, LEFT_SHOULDER:COCO_JOINTS] = (
        on_camera(PERSON[5, LEFT_SHOULDER:COCO_JOINTS], 5) / 1000
    )
    np.testing.assert_allclose(dataset.images[3].joints, expected, atol=1e-5)
    marks.check(dataset)


def test_testing_takes_every_64th_frame_and_corrects_the_shifted_takes(tmp_path, write, marks):
    write(9, "Greeting", 66, shift=0.2)
    write(9, "Greeting 1", 2)
    dataset = open_dataset(tmp_path, "test", [CAMERA])
    assert len(dataset.images) == 3
    marks.check(dataset)


def test_only_the_video_that_is_known_to_be_damaged_is_passed_over(tmp_path, write):
    file = write(11, "Directions", 2)
    (tmp_path / "S11/Videos/Directions.54138969.mp4").write_bytes(b"damaged")
    with pytest.warns(UserWarning, match=r"lacks 2 of the 3 videos, such as .*58860488"):
        assert len(open_dataset(tmp_path, "test").images) == 1
    (tmp_path / f"S11/Videos/Directions.{CAMERA}.mp4").write_bytes(b"damaged")
    with pytest.raises(KinevoxError, match="not a readable video"):
        open_dataset(tmp_path, "test", [CAMERA])
    whole = file.read_bytes()
    for broken in (b"<html>Sign in</html>", whole[:400], whole[:-200]):
        file.write_bytes(broken)
        with pytest.raises(KinevoxError, match=r"Directions\.cdf is not a Human3.6M pose file"):
            open_dataset(tmp_path, "test", [CAMERA])


def test_missing_parts_are_named(tmp_path, write):
    write(1, "Eating", 2)
    with pytest.raises(KinevoxError, match=r"none of the Human3.6M test subjects.*S9"):
        open_dataset(tmp_path, "test")
    shutil.rmtree(tmp_path / "Release-v1.2")
    with pytest.raises(KinevoxError, match=r"lacks metadata\.xml"):
        open_dataset(tmp_path, "train")
