"""COCO's results format: one JSON list of a camera's detections, whose `image_id` is the frame."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from kinevox.core.arrays import Floats
from kinevox.formats.footage import FootageFormat
from kinevox.formats.keypoints.source import KeypointSource, as_people
from kinevox.formats.names import LARGEST_FRAME_NUMBER, last_number
from kinevox.formats.reading import parse_json, read_head, read_text, reading

_LIMIT_MB = 1000  # an hour of five people at 60 fps takes 400


class CocoResults:
    """The file lists only detections, so an unlisted frame between two listed ones is empty."""

    def __init__(self, path: Path) -> None:
        self.path = path
        rows = defaultdict(list)
        with reading(path, "a list of COCO keypoint results"):
            for detection in parse_json(read_text(path, _LIMIT_MB)):
                rows[_frame(detection["image_id"])].append(detection["keypoints"])
            self._people = {number: as_people(people) for number, people in rows.items()}
        self.numbers: Sequence[int] = sorted(rows)

    def people(self, number: int) -> Floats | None:
        if number in self._people:
            return self._people[number]
        running = self.numbers and self.numbers[0] < number < self.numbers[-1]
        return as_people([]) if running else None


def _frame(image_id: float | str) -> int:
    # AlphaPose gives the image's file name.
    number = last_number(image_id) if isinstance(image_id, str) else image_id
    if number is None or number % 1 or not 0 <= number <= LARGEST_FRAME_NUMBER:
        raise ValueError(f"the image_id {image_id!r} is not a frame number")
    return int(number)


def _recognises(path: Path) -> bool:
    # An object is a calibration or a video's notes. Anything else is read, if only to be refused.
    is_json = path.suffix.lower() == ".json" and path.is_file()
    return is_json and not read_head(path).lstrip().startswith("{")


FORMAT: FootageFormat[KeypointSource] = FootageFormat(_recognises, CocoResults)
