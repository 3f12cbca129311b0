"""VoxelPose's JSON, as for Shelf and Campus: R(X - T) in millimetres, Z up, no image size."""

import json
from pathlib import Path
from typing import Any

from kinevox.core.camera import Camera
from kinevox.formats.calibrations.checks import checked_camera, numbers, pinhole
from kinevox.formats.calibrations.listing import CalibrationFormat, Entry, Listing, capped, marked
from kinevox.formats.reading import read_text


def _read(path: Path) -> Listing:
    tables = capped(json.loads(read_text(path)).items())
    return Listing(
        [
            Entry(_camera(name, table), sized=False)
            for name, table in tables
            if isinstance(table, dict)
        ]
    )


def _camera(name: str, entry: dict[str, Any]) -> Camera:
    fx, fy, cx, cy = (
        float(numbers(entry[key], (), f"{key} of camera {name}"))
        for key in ("fx", "fy", "cx", "cy")
    )
    rotation = numbers(entry["R"], (3, 3), f"R of camera {name}")
    centre_mm = numbers(entry["T"], (3,), f"T of camera {name}")
    k1, k2, k3 = numbers(entry["k"], (3,), f"k of camera {name}")
    p1, p2 = numbers(entry["p"], (2,), f"p of camera {name}")
    return checked_camera(
        name,
        size=[2 * cx, 2 * cy],
        matrix=pinhole(fx, fy, cx, cy),
        rotation=rotation,
        translation=-rotation @ centre_mm / 1000,
        distortion=[k1, k2, p1, p2, k3],
    )


FORMAT = CalibrationFormat("VoxelPose JSON", (".json",), marked(r'"fx"\s*:'), _read)
