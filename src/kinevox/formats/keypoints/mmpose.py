"""MMPose's predictions: a JSON file for a video, or a folder with one for each image.

Its inferencer writes a list and counts frames from 0. Its demo scripts wrap that list in an object
that names the points, and count from 1.
"""

import re
from pathlib import Path
from typing import Any

from kinevox.formats.footage import FootageFormat
from kinevox.formats.keypoints.frames import folder_format
from kinevox.formats.keypoints.source import (
    WHOLE_FILE_MB,
    Detections,
    KeypointSource,
    as_people,
    frame_number,
)
from kinevox.formats.reading import parse_json, read_head, read_text, reading

_MARKER = re.compile(r'"(meta_info|instance_info|instances|keypoint_scores)"\s*:')


def _rows(content: Any) -> list[Any]:
    """Each person's x, y and confidence, from one picture's instances."""
    instances = content["instance_info"] if isinstance(content, dict) else content
    return [
        [
            (x, y, score)
            for (x, y), score in zip(person["keypoints"], person["keypoint_scores"], strict=True)
        ]
        for person in instances
    ]


def _open(path: Path) -> KeypointSource:
    with reading(path, "a file of MMPose predictions"):
        frames, names = parse_json(read_text(path, WHOLE_FILE_MB)), []
        from_demo = isinstance(frames, dict)
        if from_demo:
            by_index = frames.get("meta_info", {}).get("keypoint_id2name", {})
            frames, names = (
                frames["instance_info"],
                [str(by_index[i]) for i in sorted(by_index, key=int)],
            )
        if frames and "instances" not in frames[0]:  # of a single image
            return Detections(path, {0: as_people(_rows(frames))}, names)
        people = {
            frame_number(frame["frame_id"]): as_people(_rows(frame["instances"]))
            for frame in frames
        }
        first = 1 if from_demo and 0 not in people else 0
        return Detections(path, {number - first: each for number, each in people.items()}, names)


def _recognises(path: Path) -> bool:
    return (
        path.suffix.lower() == ".json" and path.is_file() and bool(_MARKER.search(read_head(path)))
    )


FORMAT: FootageFormat[KeypointSource] = FootageFormat(_recognises, _open)
FOLDER = folder_format("a frame of MMPose predictions", '"keypoint_scores"', _rows)
