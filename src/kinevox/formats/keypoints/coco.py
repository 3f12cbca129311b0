"""COCO's results, which AlphaPose also writes: a JSON list of one camera's detections."""

from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path

from kinevox.core.arrays import Floats
from kinevox.formats.footage import FootageFormat
from kinevox.formats.keypoints.single_file import Detections, json_items
from kinevox.formats.keypoints.source import MAX_PEOPLE, KeypointSource, as_people, frame_number
from kinevox.formats.reading import read_head, reading

_ALPHAPOSE_FILE = "alphapose-results.json"  # in a folder for each video


def _file(path: Path) -> Path:
    return path / _ALPHAPOSE_FILE if path.is_dir() else path


def _open(path: Path) -> KeypointSource:
    file = _file(path)
    with reading(file, "a list of COCO keypoint results"):
        return Detections(file, _parts(file))


def _parts(file: Path) -> Iterator[tuple[int, Floats]]:
    if not read_head(file).lstrip().startswith("["):
        raise ValueError("it holds no list")
    detections = json_items(file, "item")
    for number, run in groupby(detections, lambda each: frame_number(each["image_id"])):
        yield number, as_people([each["keypoints"] for each in islice(run, MAX_PEOPLE + 1)])


def _recognises(path: Path) -> bool:
    # An object is a calibration or a video's notes. Anything else is read, if only to be refused.
    file = _file(path)
    is_json = file.suffix.lower() == ".json" and file.is_file()
    return is_json and not read_head(file).lstrip().startswith("{")


FORMAT: FootageFormat[KeypointSource] = FootageFormat(_recognises, _open)
