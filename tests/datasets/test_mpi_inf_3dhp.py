import h5py
import numpy as np
import pytest
from scipy.io import savemat
from studio import walk

from kinevox import KinevoxError
from kinevox.core.camera import aimed_camera
from kinevox.core.skeleton import COCO_JOINTS, LEFT_SHOULDER
from kinevox.datasets import open_dataset

pytestmark = pytest.mark.filterwarnings("ignore:.*MPI-INF-3DHP t.* sequences")
TRAIN_ORDER = (
    "- - - - - - - - - L_shoulder L_elbow L_wrist - - R_shoulder R_elbow R_wrist - "
    "L_hip L_knee L_ankle - - R_hip R_knee R_ankle - -"
)
TEST_ORDER = (
    "- - R_shoulder R_elbow R_wrist L_shoulder L_elbow L_wrist "
    "R_hip R_knee R_ankle L_hip L_knee L_ankle - - -"
)
CAMERAS = [
    aimed_camera(str(n), np.array([3, n / 4, 2]), np.array([0, 0, 1]), 1 + n / 50, (256, 256))
    for n in range(14)
]
PERSON = walk(16, speed=2)


def on_camera(camera):
    return PERSON @ camera.rotation.T + camera.translation


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
def test_training_takes_every_fifth_frame_in_view(tmp_path, marks, in_order, newline, encoding):
    folder, cells = tmp_path / "S3/Seq2", np.empty((14, 1), object)
    lines = ["Skeletool Camera Calibration File V1.0"]
    for index, camera in enumerate(CAMERAS):
        local = on_camera(camera)
        local[5] *= -1  # the subject passes behind the camera
        cells[index, 0] = 1000 * in_order(local, TRAIN_ORDER).reshape(-1, 84)
        intrinsic = np.eye(4)
        intrinsic[:3, :3] = camera.matrix
        lines += [f"name          {index}", "  sensor      10 10", "  size        256 256"]
        lines += ["  animated    0", f"  intrinsic   {' '.join(map(str, intrinsic.ravel()))} "]
        lines += ["  extrinsic   1 0 0 5 0 1 0 6 0 0 1 7 0 0 0 1 ", "  radial      0"]
        dots = camera.project(PERSON[:14, marks.joint])
        marks.video(folder / f"imageSequence/video_{index}.avi", camera.size, dots, fps=25)
    savemat(folder / "annot.mat", {"annot3": cells, "univ_annot3": 2 * cells})
    (folder / "camera.calibration").write_text("\n".join(lines), encoding, newline=newline)
    dataset = open_dataset(tmp_path, "train")
    assert len(dataset.images) == 8 * len([0, 10])
    expected = on_camera(CAMERAS[8])[10, LEFT_SHOULDER:COCO_JOINTS]
    np.testing.assert_allclose(
        dataset.images[-1].joints[0, LEFT_SHOULDER:COCO_JOINTS], expected, atol=1e-5
    )
    marks.check(dataset)
    marks.check(open_dataset(tmp_path, "train", ["13"]))
    with pytest.raises(KinevoxError, match=r"none of the MPI-INF-3DHP test sequences.*TS1"):
        open_dataset(tmp_path, "test")


def test_testing_takes_the_valid_frames_with_their_activities(tmp_path, marks, in_order):
    folder, camera = tmp_path / "mpi_inf_3dhp_test_set/mpi_inf_3dhp_test_set/TS2", CAMERAS[3]
    for frame, dot in enumerate(camera.project(PERSON[:, marks.joint]), 1):
        marks.photo(folder / f"imageSequence/img_{frame:06}.jpg", camera.size, dot)
    activities = np.zeros((16, 1))
    activities[[2, 9]] = [1], [7]
    with h5py.File(folder / "annot_data.mat", "w", userblock_size=512) as file:
        file["annot2"] = camera.project(in_order(PERSON, TEST_ORDER))[:, None]
        file["annot3"] = 1000 * in_order(on_camera(camera), TEST_ORDER)[:, None]
        file["valid_frame"], file["activity_annotation"] = 1.0 * (activities > 0), activities
    dataset = open_dataset(tmp_path, "test")
    assert [image.action for image in dataset.images] == ["Stand/Walk", "Misc."]
    assert dataset.scored == tuple(range(5, 17))
    last = dataset.images[-1]
    np.testing.assert_allclose(
        last.joints[0, LEFT_SHOULDER:COCO_JOINTS],
        on_camera(camera)[9, LEFT_SHOULDER:COCO_JOINTS],
        atol=1e-5,
    )
    np.testing.assert_allclose(last.matrix, camera.matrix, atol=1e-6)
    marks.check(dataset)
    (folder / "annot_data.mat").write_bytes(b"<html>Not found</html>")
    with pytest.raises(KinevoxError, match=r"annot_data\.mat is not MPI-INF-3DHP's test labels"):
        open_dataset(tmp_path, "test")
