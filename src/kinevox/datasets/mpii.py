"""MPII Human Pose (Andriluka et al. 2014), from its original MATLAB file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError
from kinevox.datasets.dataset import Dataset, DatasetFormat, Split
from kinevox.datasets.files import first_below, read_mat
from kinevox.datasets.labels import boxes_around, limbs, to_skeleton
from kinevox.datasets.photos import Photos
from kinevox.formats.reading import reading

_LABELS = "mpii_human_pose_v1_u12_1.mat"
_POINTS = (
    *limbs("right", "ankle", "knee", "hip"),
    *limbs("left", "hip", "knee", "ankle"),
    *("pelvis", "thorax", "upper_neck", "head_top"),
    *limbs("right", "wrist", "elbow", "shoulder"),
    *limbs("left", "shoulder", "elbow", "wrist"),
)
_UNIT_HEIGHT_PX = 200  # of a person whose `scale` is 1


def _open(root: Path, split: Split, cameras: Sequence[str] | None) -> Dataset:
    if split == "test":
        raise KinevoxError(
            f"{root} is MPII, whose publisher withholds the test labels. Use it for training only."
        )
    file = first_below(root, _LABELS) or root / _LABELS
    people: dict[str, list[tuple[Floats, Floats]]] = defaultdict(list)
    with reading(file, "MPII's labels", "Download it again."):
        release = read_mat(file, "RELEASE")
        for entry, train in zip(*map(np.ravel, (release.annolist, release.img_train)), strict=True):
            if train:
                people[entry.image.name].extend(_people(entry))
    return Dataset("MPII", Photos.of_people(root / "images", people))


def _people(entry: Any) -> Iterator[tuple[Floats, Floats]]:
    """Any field may be empty or absent, and MATLAB counts pixels from 1."""
    for person in np.ravel(entry.annorect):
        points = np.full((len(_POINTS), 2), np.nan)
        for point in np.ravel(getattr(getattr(person, "annopoints", None), "point", ())):
            points[int(point.id)] = float(point.x) - 1, float(point.y) - 1
        if np.isfinite(points).any():
            yield to_skeleton(points, _POINTS), boxes_around(points)
        elif hasattr(getattr(person, "objpos", None), "x"):
            centre = np.array([person.objpos.x, person.objpos.y], float) - 1
            half = _UNIT_HEIGHT_PX * float(person.scale) / 2
            yield to_skeleton(points, _POINTS), np.r_[centre - half, centre + half]


FORMAT = DatasetFormat(f"MPII ({_LABELS})", lambda root: bool(first_below(root, _LABELS)), _open)
