"""CMU Panoptic (Joo et al. 2015), with the sequences, cameras and steps of Faster VoxelPose."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Floats, Image, Ints
from kinevox.core.camera import Camera
from kinevox.core.errors import KinevoxError
from kinevox.core.rig import Rig
from kinevox.datasets.dataset import Concatenated, Dataset, DatasetFormat, Split, chosen_cameras
from kinevox.datasets.files import first_below, present
from kinevox.datasets.labels import limbs, shared_joints, to_skeleton
from kinevox.datasets.projected import LabelledTake, ProjectedView
from kinevox.datasets.videos import require_image_size, video_view
from kinevox.formats.calibrations import read_calibration
from kinevox.formats.footage import files_in
from kinevox.formats.reading import read_text, reading
from kinevox.formats.video.images import read_image
from kinevox.formats.video.source import size_of
from kinevox.formats.video.videos import Video

_SEQUENCES = {
    "train": (
        *("160422_ultimatum1", "160224_haggling1", "160226_haggling1", "161202_haggling1"),
        *("160906_ian1", "160906_ian2", "160906_ian3", "160906_band1", "160906_band2"),
    ),
    "test": ("160906_pizza1", "160422_haggling1", "160906_ian5", "160906_band4"),
}
_STEP = {"train": 3, "test": 12}
_CAMERAS = ("00_03", "00_06", "00_12", "00_13", "00_23")
_POSES = "hdPose3d_stage1_coco19"
_SIDE = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
POINTS = (
    *("neck", "nose", "mid_hip", *limbs("left", *_SIDE), *limbs("right", *_SIDE)),
    *(*limbs("left", "eye", "ear"), *limbs("right", "eye", "ear")),
)
_MIN_CONFIDENCE = 0.1  # as the papers have it


@dataclass(frozen=True, eq=False)
class Truth:
    """One row is one person in one frame, sorted by frame."""

    frame: Ints  # (N,)
    identity: Ints  # (N,)
    points: Floats  # (N, 19, 3) `POINTS` in metres on the calibration's axes; NaN at low confidence


@dataclass(frozen=True, eq=False)
class PoseClip:
    """One person over consecutive frames. A sequence's clips share a world and a clock."""

    sequence: str
    first_frame: int
    # (frames, 23, 3) metres at 29.97 fps, Z up, floor at zero. NaN for feet and unknown joints.
    joints: Floats


def read_truth(folder: Path, step: int = 1) -> Truth:
    """Every `step`th of the `body3DScene_*.json` in or below `folder`."""
    rows = []
    for path in sorted(folder.rglob("body3DScene_*.json"), key=lambda path: path.name)[::step]:
        with reading(path, "a Panoptic frame", "Download it again."):
            frame = int(path.stem.rpartition("_")[2])
            for body in json.loads(read_text(path))["bodies"]:
                points = np.array(body["joints19"], float).reshape(len(POINTS), 4)
                known = points[:, 3:] > _MIN_CONFIDENCE
                rows.append((frame, int(body["id"]), np.where(known, points[:, :3] / 100, np.nan)))
    if not rows:
        raise KinevoxError(
            f"{folder} holds no people in body3DScene_*.json files. Name a Panoptic sequence with "
            f"its {_POSES} folder unpacked."
        )
    return Truth(*map(np.array, zip(*rows, strict=True)))


def panoptic_poses(path: Path, split: Split) -> list[PoseClip]:
    """Every frame of a split's 3D poses. It needs no images."""
    clips = []
    for sequence in _sequences(path, split):
        truth = read_truth(sequence / _POSES)
        order = np.lexsort((truth.frame, truth.identity))
        breaks = (np.diff(truth.identity[order]) != 0) | (np.diff(truth.frame[order]) != 1)
        joints = to_skeleton(truth.points @ _rig(sequence).to_upright[:3, :3].T, POINTS)
        clips += [
            PoseClip(sequence.name, int(truth.frame[rows[0]]), joints[rows])
            for rows in np.split(order, np.flatnonzero(breaks) + 1)
        ]
    return clips


def _sequences(path: Path, split: Split) -> list[Path]:
    """One sequence's folder may be any sequence but those of the other split."""
    if not any(path.glob(f"{_POSES}*")):
        expected = [path / name / _POSES for name in _SEQUENCES[split]]
        return [poses.parent for poses in present(path, expected, f"Panoptic {split} sequences")]
    other = "test" if split == "train" else "train"
    if path.resolve().name in _SEQUENCES[other]:
        raise KinevoxError(
            f"{path} is in Panoptic's {other} split. For the {split} split, give a folder with "
            f"sequences such as {_SEQUENCES[split][0]}."
        )
    return [path.resolve()]


def _rig(sequence: Path) -> Rig:
    file = first_below(sequence, "calibration_*.json", depth=0)
    if file is None:
        raise KinevoxError(f"{sequence} lacks calibration_{sequence.name}.json. Download it.")
    return read_calibration(file).rig


def _open(path: Path, split: Split, cameras: Sequence[str] | None) -> Dataset:
    sequences = _sequences(path.absolute(), split)
    views = (view for sequence in sequences for view in _views(sequence, _STEP[split], cameras))
    return Dataset("CMU Panoptic", Concatenated(views), shared_joints(POINTS))


def _views(sequence: Path, step: int, cameras: Sequence[str] | None) -> Iterator[ProjectedView]:
    truth = read_truth(sequence / _POSES, step)
    take = LabelledTake(truth.frame, truth.points.astype(np.float32), POINTS)
    rig = _rig(sequence)
    # Only the HD cameras, on panel 00, run on the clock of these poses.
    hd = {camera.name: camera for camera in rig.cameras if camera.name.startswith("00_")}
    for name in chosen_cameras(sequence, cameras, list(hd), _CAMERAS):
        yield _view(sequence, take, hd[name])


def _view(sequence: Path, take: LabelledTake, camera: Camera) -> ProjectedView:
    folder, video = sequence / "hdImgs" / camera.name, sequence / f"hdVideos/hd_{camera.name}.mp4"
    if images := files_in(folder, {".jpg", ".png"}):
        file = partial(_image_file, folder, images[0].suffix)
        frames = {file(frame): frame for frame in take.frames_seen(camera).tolist()}
        found = [frames[path] for path in present(sequence, list(frames), "labelled images")]
        return ProjectedView(take, camera, np.array(found, int), partial(_read_frame, file, camera))
    if not video.exists():
        raise KinevoxError(
            f"{sequence} has 3D poses, but no images from camera {camera.name}. Download "
            f"hdVideos/{video.name}, or unpack its frames into hdImgs/{camera.name}."
        )
    return video_view(take, camera, Video(video))


def _image_file(folder: Path, suffix: str, frame: int) -> Path:
    return folder / f"{folder.name}_{frame:08}{suffix}"


def _read_frame(file: Callable[[int], Path], camera: Camera, frame: int) -> Image:
    image = read_image(file(frame))
    require_image_size(file(frame), size_of(image), camera)
    return image


FORMAT = DatasetFormat(
    f"CMU Panoptic ({_POSES})", lambda path: bool(first_below(path, f"{_POSES}*")), _open
)
