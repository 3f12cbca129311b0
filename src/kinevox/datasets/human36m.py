"""Human3.6M (Ionescu et al. 2014), with the split and steps of Sun et al. (2018)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera
from kinevox.core.errors import KinevoxError
from kinevox.datasets.dataset import Concatenated, Dataset, DatasetFormat, Split, chosen_cameras
from kinevox.datasets.files import first_below, present, read_cdf
from kinevox.datasets.labels import limbs, shared_joints
from kinevox.datasets.projected import LabelledTake, ProjectedView
from kinevox.datasets.videos import video_view
from kinevox.formats.calibrations.checks import numbers, pinhole
from kinevox.formats.footage import files_in
from kinevox.formats.reading import parse_xml, read_text, reading
from kinevox.formats.video.videos import Video

_SUBJECTS = {"train": (1, 5, 6, 7, 8), "test": (9, 11)}
_STEP = {"train": 5, "test": 64}
_ALL_SUBJECTS = 11
# In the order of metadata.xml, which does not give the sizes.
_CAMERAS = {
    "54138969": (1000, 1002),
    "55011271": (1000, 1000),
    "58860488": (1000, 1000),
    "60457274": (1000, 1002),
}
_POSES = "MyPoseFeatures/D3_Positions"
_LEG = ("hip", "knee", "ankle", "foot", "toe")
_ARM = ("clavicle", "shoulder", "elbow", "wrist", "thumb", "thumb_end", "hand", "hand_end")
# Its "head" lies inside the head, and is not the nose that detectors label.
_POINTS = (
    *("pelvis", *limbs("right", *_LEG), *limbs("left", *_LEG)),
    *("lower_spine", "spine", "thorax", "head", "head_top"),
    *(*limbs("left", *_ARM), *limbs("right", *_ARM)),
)
# The subjects' files spell some actions differently.
_ACTIONS = {"TakingPhoto": "Photo", "WalkingDog": "WalkDog"}
_DAMAGED_VIDEOS = {(11, "Directions", "54138969")}
# These takes' poses are offset from their subject. The correction is that of Sárándi's MeTRAbs.
_SHIFTED_TAKES = {(9, "Greeting"), (9, "SittingDown 1"), (9, "Waiting 1")}
_SHIFT_M = (-0.2, 0, 0)


@dataclass(frozen=True, eq=False)
class _Calibration:
    extrinsics: Floats  # (camera, subject, 6): three angles, and the camera's centre in mm
    intrinsics: Floats  # (camera, 9): focal lengths, principal point, 3 radial and 2 tangential

    def camera(self, name: str, subject: int) -> Camera:
        index = list(_CAMERAS).index(name)
        angles, centre = self.extrinsics[index, subject - 1].reshape(2, 3)
        fx, fy, cx, cy, k1, k2, k3, p1, p2 = self.intrinsics[index]
        matrix = pinhole(fx, fy, cx, cy)
        rotation = Rotation.from_euler("XYZ", angles).as_matrix()
        distortion = np.array([k1, k2, p1, p2, k3])
        return Camera(name, _CAMERAS[name], matrix, rotation, -rotation @ centre / 1000, distortion)


def _open(root: Path, split: Split, cameras: Sequence[str] | None) -> Dataset:
    names = chosen_cameras(root, cameras, list(_CAMERAS))
    subjects = {root.absolute() / f"S{number}" / _POSES: number for number in _SUBJECTS[split]}
    folders = present(root, list(subjects), f"Human3.6M {split} subjects' poses")
    calibration = _read_calibration(root)
    views: list[ProjectedView] = []
    for folder in folders:
        rig = [calibration.camera(name, subjects[folder]) for name in names]
        views += _views(folder, subjects[folder], _STEP[split], rig)
    return Dataset("Human3.6M", Concatenated(views), shared_joints(_POINTS))


def _views(poses: Path, subject: int, step: int, cameras: list[Camera]) -> Iterator[ProjectedView]:
    folder = poses.parents[1] / "Videos"
    takes = {
        file.stem: _read_take(file, subject, step) for file in sorted(files_in(poses, {".cdf"}))
    }
    expected = {
        folder / f"{name}.{camera.name}.mp4": (take, camera)
        for name, take in takes.items()
        for camera in cameras
        if (subject, name, camera.name) not in _DAMAGED_VIDEOS
    }
    for path in present(folder.parent, list(expected), "videos"):
        yield video_view(*expected[path], Video(path))


def _read_take(path: Path, subject: int, step: int) -> LabelledTake:
    with reading(path, "a Human3.6M pose file", "Download it again."):
        poses = read_cdf(path, "Pose")
        if poses.shape[-1] != 3 * len(_POINTS):
            raise ValueError(f"a pose has {poses.shape[-1]} numbers and not {3 * len(_POINTS)}")
    points = poses.reshape(-1, len(_POINTS), 3)[::step] / 1000
    if (subject, path.stem) in _SHIFTED_TAKES:
        points += _SHIFT_M
    action = path.stem.split()[0]
    frames = step * np.arange(len(points))
    return LabelledTake(
        frames, points.astype(np.float32), _POINTS, action=_ACTIONS.get(action, action)
    )


def _read_calibration(root: Path) -> _Calibration:
    path = first_below(root, "metadata.xml")
    if path is None:
        raise KinevoxError(
            f"{root} lacks metadata.xml, which holds Human3.6M's cameras. Unpack the publisher's "
            "code archive (Release-v1.2) there."
        )
    with reading(path, "Human3.6M's metadata", "Download it again."):
        text = parse_xml(read_text(path)).findtext("w0", "")
        shape = (len(_CAMERAS), _ALL_SUBJECTS, 6)
        count = int(np.prod(shape))
        values = numbers(
            text.strip().strip("[]").split(), (count + 9 * len(_CAMERAS),), "element w0"
        )
    return _Calibration(values[:count].reshape(shape), values[count:].reshape(-1, 9))


FORMAT = DatasetFormat(
    f"Human3.6M (S1/{_POSES})",
    lambda root: any(root.glob("S*/MyPoseFeatures")) or any(root.glob("S*/Videos")),
    _open,
)
