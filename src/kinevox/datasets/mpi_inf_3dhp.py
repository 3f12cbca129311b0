"""MPI-INF-3DHP (Mehta et al. 2017): its training videos, and its test set's valid frames."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera
from kinevox.datasets.dataset import Concatenated, Dataset, DatasetFormat, Split, chosen_cameras
from kinevox.datasets.files import first_below, present, read_hdf5, read_mat
from kinevox.datasets.labels import boxes_around, limbs, shared_joints, to_skeleton
from kinevox.datasets.photos import Photos
from kinevox.datasets.projected import LabelledTake, ProjectedView
from kinevox.datasets.videos import video_view
from kinevox.formats.calibrations.checks import checked_camera, numbers
from kinevox.formats.reading import read_text, reading
from kinevox.formats.video.videos import Video

_TRAIN = "S[1-8]/Seq[12]/annot.mat"
_TEST = "TS[1-6]/annot_data.mat"
_DEPTH = 2  # the test set unpacks into mpi_inf_3dhp_test_set/mpi_inf_3dhp_test_set
_CAMERAS = ("0", "1", "2", "4", "5", "6", "7", "8")  # those that the publisher's script fetches
_STEP = 5  # the paper states none, so it is Human3.6M's
_ARM, _LEG = ("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle")
_TRAIN_POINTS = (
    *("spine3", "spine4", "spine2", "spine", "pelvis", "neck", "head", "head_top"),
    *(*limbs("left", "clavicle", *_ARM, "hand"), *limbs("right", "clavicle", *_ARM, "hand")),
    *(*limbs("left", *_LEG, "foot", "toe"), *limbs("right", *_LEG, "foot", "toe")),
)
_TEST_POINTS = (
    *("head_top", "neck", *limbs("right", *_ARM), *limbs("left", *_ARM)),
    *(*limbs("right", *_LEG), *limbs("left", *_LEG), "pelvis", "spine", "head"),
)
_ACTIVITIES = dict(
    enumerate(
        ("Stand/Walk", "Exercise", "Sit on Chair", "Reach/Crouch", "On Floor", "Sports", "Misc."), 1
    )
)
_REMEDY = "Download it again."


def _open(root: Path, split: Split, cameras: Sequence[str] | None) -> Dataset:
    root = root.absolute()
    parts: Iterator[ProjectedView | Photos]
    if split == "train":
        top = found.parents[2] if (found := first_below(root, _TRAIN, _DEPTH)) else root
        expected = [top / f"S{s}/Seq{n}/annot.mat" for s in range(1, 9) for n in (1, 2)]
        files = present(root, expected, "MPI-INF-3DHP training sequences")
        parts = (view for file in files for view in _training_views(file, cameras))
    else:
        top = found.parents[1] if (found := first_below(root, _TEST, _DEPTH)) else root
        expected = [top / f"TS{s}/annot_data.mat" for s in range(1, 7)]
        parts = map(_test_sequence, present(root, expected, "MPI-INF-3DHP test sequences"))
    return Dataset("MPI-INF-3DHP", Concatenated(parts), shared_joints(_TEST_POINTS))


def _training_views(file: Path, requested: Sequence[str] | None) -> Iterator[ProjectedView]:
    cameras = _read_cameras(file.with_name("camera.calibration"))
    names = chosen_cameras(file.parent, requested, list(cameras), _CAMERAS)
    videos = {file.parent / f"imageSequence/video_{name}.avi": name for name in names}
    paths = present(file.parent, list(videos), "videos")
    with reading(file, "MPI-INF-3DHP's labels", _REMEDY):
        by_camera = read_mat(file, "annot3")
        poses = [by_camera[int(videos[path])][::_STEP] for path in paths]
        poses = [flat.reshape(len(flat), len(_TRAIN_POINTS), 3) / 1000 for flat in poses]
    for path, points in zip(paths, poses, strict=True):
        take = LabelledTake(
            _STEP * np.arange(len(points)), points.astype(np.float32), _TRAIN_POINTS
        )
        yield video_view(take, cameras[videos[path]], Video(path))


def _read_cameras(path: Path) -> dict[str, Camera]:
    """Each at the origin, as the poses are given on every camera's own axes."""
    cameras = {}
    with reading(path, "a Skeletool calibration", _REMEDY):
        blocks = re.split(r"(?m)^\s*(?=name\s)", read_text(path))[1:]
        for block in blocks:
            fields = {line[0]: line[1:] for line in map(str.split, block.splitlines()) if line}
            [name] = fields["name"]
            cameras[name] = checked_camera(
                name,
                size=fields["size"],
                matrix=numbers(fields["intrinsic"], (4, 4), f"intrinsic of camera {name}")[:3, :3],
                distortion=np.zeros(5),
            )
        if not cameras:
            raise ValueError("it lists no cameras")
    return cameras


def _test_sequence(file: Path) -> Photos:
    folder = file.with_name("imageSequence")
    with reading(file, "MPI-INF-3DHP's test labels", _REMEDY):
        valid = np.flatnonzero(read_hdf5(file, "valid_frame"))
        frames = {folder / f"img_{frame + 1:06}.jpg": frame for frame in valid}
        paths = present(file.parent, list(frames), "images")
        rows = [frames[path] for path in paths]
        pixels = read_hdf5(file, "annot2").reshape(-1, len(_TEST_POINTS), 2)[rows]
        points = read_hdf5(file, "annot3").reshape(-1, len(_TEST_POINTS), 3)[rows] / 1000
        activities = read_hdf5(file, "activity_annotation").ravel()[rows]
        actions = np.array([_ACTIVITIES[int(number)] for number in activities])
        matrix = _fitted_matrix(points.reshape(-1, 3), pixels.reshape(-1, 2))
    return Photos(
        folder,
        np.array([path.name for path in paths]),
        np.arange(len(rows) + 1),
        to_skeleton(pixels, _TEST_POINTS),
        boxes_around(pixels),
        to_skeleton(points, _TEST_POINTS),
        matrix,
        actions,
    )


def _fitted_matrix(points: Floats, pixels: Floats) -> Floats:
    """The intrinsic matrix that maps a sequence's 3D labels to its 2D ones, by least squares."""
    matrix = np.eye(3)
    for axis in (0, 1) if len(points) else ():
        matrix[axis, [axis, 2]] = np.polyfit(points[:, axis] / points[:, 2], pixels[:, axis], 1)
    return matrix


FORMAT = DatasetFormat(
    "MPI-INF-3DHP (S1/Seq1/annot.mat or TS1/annot_data.mat)",
    lambda root: any(first_below(root, pattern, _DEPTH) for pattern in (_TRAIN, _TEST)),
    _open,
)
