"""CMU Panoptic's JSON: RX + t in centimetres, with Y pointing down."""

from pathlib import Path
from typing import Any

import numpy as np

from kinevox.core.camera import Camera
from kinevox.formats.calibrations.calibration import (
    CalibrationFormat,
    Entry,
    Listing,
    checked_camera,
    few,
    marked,
    numbers,
    text_of,
)
from kinevox.formats.reading import parse_json

FROM_Y_DOWN = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def _read(path: Path) -> Listing:
    entries = [Entry(_camera(entry)) for entry in few(parse_json(text_of(path))["cameras"])]
    return Listing(entries, to_upright=FROM_Y_DOWN)


def _camera(entry: dict[str, Any]) -> Camera:
    name = str(entry["name"])
    return checked_camera(
        name,
        size=entry["resolution"],
        matrix=entry["K"],
        rotation=entry["R"],
        translation=numbers(entry["t"], (3,), f"t of camera {name}") / 100,
        distortion=entry["distCoef"],
    )


FORMAT = CalibrationFormat("Panoptic JSON", (".json",), marked(r'"distCoef"\s*:'), _read)
