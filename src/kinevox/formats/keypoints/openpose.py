"""OpenPose's layout, which Pose2Sim also writes: a folder with a JSON file for each frame."""

from collections.abc import Sequence
from pathlib import Path

from kinevox.core.arrays import Floats
from kinevox.formats.footage import FootageFormat, files_in
from kinevox.formats.keypoints.source import KeypointSource, as_people
from kinevox.formats.names import numbered
from kinevox.formats.reading import parse_json, read_head, read_text, reading

_LIMIT_MB = 20  # a person with face and hands takes 0.005
_SNIFFED_FILES = 3  # so that one stray or broken file does not hide the folder


class OpenPoseFolder:
    """Reads each frame's file when it is asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._files = numbered(path, files_in(path, [".json"]))
        self.numbers: Sequence[int] = list(self._files)

    def people(self, number: int) -> Floats | None:
        path = self._files.get(number)
        if path is None:
            return None
        with reading(path, "an OpenPose frame", "Restore it, or delete it to skip that frame."):
            people = parse_json(read_text(path, _LIMIT_MB))["people"]
            # Pose2Sim keeps a person's place in the list with an empty entry.
            rows = [person["pose_keypoints_2d"] for person in people if person]
            return as_people([row for row in rows if row])


def _recognises(path: Path) -> bool:
    return any('"people"' in read_head(file) for file in files_in(path, [".json"])[:_SNIFFED_FILES])


FORMAT: FootageFormat[KeypointSource] = FootageFormat(_recognises, OpenPoseFolder)
