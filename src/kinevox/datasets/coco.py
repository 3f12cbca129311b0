"""COCO's person keypoints (Lin et al. 2014), and other data sets in its format."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError, listed
from kinevox.datasets.dataset import Dataset, DatasetFormat, Split
from kinevox.datasets.labels import shared_joints, to_skeleton
from kinevox.datasets.photos import Photos
from kinevox.formats.footage import files_in
from kinevox.formats.names import words
from kinevox.formats.reading import read_head, read_text, reading

# The labels of COCO's test images are withheld, so papers score on its validation images.
_SPLITS = {"train": "train", "test": "val"}
_MARKER = re.compile(r'"(annotations|categories|images|licenses)"\s*:\s*\[')
_LIMIT_MB = 2000  # train2017 takes 240


def _label_files(path: Path) -> list[Path]:
    if path.is_file():
        files = [path]
    else:
        files = files_in(path / "annotations", {".json"}) or files_in(path, {".json"})
    return sorted(file for file in files if _MARKER.search(read_head(file)))


def _open(path: Path, split: Split, cameras: Sequence[str] | None) -> Dataset:
    file = _file_of(path, split)
    with reading(
        file, "a COCO keypoint file", "Give a file such as person_keypoints_val2017.json."
    ):
        people = _people(json.loads(read_text(file, _LIMIT_MB), object_hook=_without_segmentation))
    root = file.parent.parent if file.parent.name == "annotations" else file.parent
    part = file.stem.rpartition("_")[2]
    folders = [root / part, root / "images" / part, root / "images", root]
    candidates = (folder for folder in folders if any((folder / name).exists() for name in people))
    return Dataset("COCO", Photos.of_people(next(candidates, folders[0]), people))


def _file_of(path: Path, split: Split) -> Path:
    """The newest year of the publisher's files. A lone file of another name is either split."""
    files = _label_files(path)
    if path.is_dir() and any(file.name.startswith("person_keypoints_") for file in files):
        wanted = f"person_keypoints_{_SPLITS[split]}"
        files = [file for file in files if file.name.startswith(wanted)][-1:]
        if not files:
            raise KinevoxError(f"{path} lacks annotations/{wanted}2017.json. Download it.")
    if len(files) > 1:
        raise KinevoxError(
            f"{path} holds several COCO files: {listed([file.name for file in files])}. "
            "Give the path of the one with the keypoints to use."
        )
    return files[0]


def _without_segmentation(entry: dict[str, Any]) -> dict[str, Any]:
    """Segmentations are most of the file, and would take gigabytes as Python lists."""
    entry.pop("segmentation", None)
    return entry


def _people(content: dict[str, Any]) -> dict[str, list[tuple[Floats, Floats]]]:
    skeletons = {
        category["id"]: ["_".join(map(str, words(name))) for name in category.get("keypoints", ())]
        for category in content["categories"]
    }
    skeletons = {key: names for key, names in skeletons.items() if shared_joints(names)}
    if not skeletons:
        raise ValueError("no category has keypoints with names such as left_shoulder")
    files = {image["id"]: image["file_name"] for image in content["images"]}
    people = defaultdict(list)
    for person in content["annotations"]:
        if names := skeletons.get(person["category_id"]):
            given = person.get("keypoints") or [0, 0, 0] * len(names)
            points = np.array(given, float).reshape(len(names), 3)
            # A flag of 1 is an occluded joint, whose position is known.
            labelled = (points[:, 2:] > 0) & (not int(person.get("iscrowd") or 0))
            keypoints = to_skeleton(np.where(labelled, points[:, :2], np.nan), names)
            corner, size = np.array(person["bbox"], float).reshape(2, 2)
            people[files[person["image_id"]]].append((keypoints, np.r_[corner, corner + size]))
    return people


FORMAT = DatasetFormat(
    "COCO (annotations/person_keypoints_*.json)", lambda path: bool(_label_files(path)), _open
)
