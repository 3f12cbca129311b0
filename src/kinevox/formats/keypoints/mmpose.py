"""MMPose's predictions: a JSON file for a video, or a folder with one for each image.

Its inferencer writes a list and counts frames from 0. Its demo scripts wrap that list in an object
that names the points, and count from 1.
"""

import re
from functools import partial
from pathlib import Path
from typing import Any

from kinevox.formats.footage import FootageFormat
from kinevox.formats.keypoints.frames import folder_format
from kinevox.formats.keypoints.single_file import Detections, json_items
from kinevox.formats.keypoints.source import KeypointSource, as_people, frame_number
from kinevox.formats.reading import read_head, reading

_MARKER = re.compile(r'"(meta_info|instance_info|instances|keypoint_scores)"\s*:')


def _rows(content: Any) -> list[Any]:
    """Each person's x, y and confidence, from one image's instances."""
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
        from_demo, names = read_head(path).lstrip().startswith("{"), []
        if from_demo:
            about: dict[str, Any] = next(json_items(path, "meta_info"), {})
            by_index = about.get("keypoint_id2name", {})
            names = [str(by_index[i]) for i in sorted(by_index, key=int)]
        frames = partial(json_items, path, "instance_info.item" if from_demo else "item")
        first = next(frames(), None)
        if first is None and from_demo and next(json_items(path, "instance_info"), None) != []:
            raise KeyError("instance_info")
        if first is not None and "instances" not in first:  # of a single image
            return Detections(path, [(0, as_people(_rows(list(frames()))))], names)
        start = 1 if from_demo and first and frame_number(first["frame_id"]) else 0
        parts = (
            (frame_number(frame["frame_id"]) - start, as_people(_rows(frame["instances"])))
            for frame in frames()
        )
        return Detections(path, parts, names, repeats=False)


def _recognises(path: Path) -> bool:
    return (
        path.suffix.lower() == ".json" and path.is_file() and bool(_MARKER.search(read_head(path)))
    )


FORMAT: FootageFormat[KeypointSource] = FootageFormat(_recognises, _open)
FOLDER = folder_format("a frame of MMPose predictions", '"keypoint_scores"', _rows)
