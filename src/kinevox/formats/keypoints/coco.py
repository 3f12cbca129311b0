"""COCO's results, which AlphaPose also writes: a JSON list of one camera's detections."""

from collections import defaultdict
from pathlib import Path

from kinevox.formats.footage import FootageFormat
from kinevox.formats.keypoints.source import (
    WHOLE_FILE_MB,
    Detections,
    KeypointSource,
    as_people,
    frame_number,
)
from kinevox.formats.reading import parse_json, read_head, read_text, reading

_ALPHAPOSE_FILE = "alphapose-results.json"  # in a folder for each video


def _file(path: Path) -> Path:
    return path / _ALPHAPOSE_FILE if path.is_dir() else path


def _open(path: Path) -> KeypointSource:
    file, rows = _file(path), defaultdict(list)
    with reading(file, "a list of COCO keypoint results"):
        for detection in parse_json(read_text(file, WHOLE_FILE_MB)):
            rows[frame_number(detection["image_id"])].append(detection["keypoints"])
        return Detections(file, {number: as_people(people) for number, people in rows.items()})


def _recognises(path: Path) -> bool:
    # An object is a calibration or a video's notes. Anything else is read, if only to be refused.
    file = _file(path)
    is_json = file.suffix.lower() == ".json" and file.is_file()
    return is_json and not read_head(file).lstrip().startswith("{")


FORMAT: FootageFormat[KeypointSource] = FootageFormat(_recognises, _open)
