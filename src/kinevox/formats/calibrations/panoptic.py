"""CMU Panoptic's JSON: RX + t in centimetres, with Y pointing down."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from kinevox.core.camera import Camera
from kinevox.formats.calibrations.checks import checked_camera, numbers
from kinevox.formats.calibrations.listing import CalibrationFormat, Entry, Listing, capped, marked
from kinevox.formats.reading import read_text

FROM_Y_DOWN = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def _read(path: Path) -> Listing:
    entries = [Entry(_camera(entry)) for entry in capped(json.loads(read_text(path))["cameras"])]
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
