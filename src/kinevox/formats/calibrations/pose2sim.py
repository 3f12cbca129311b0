"""Pose2Sim's TOML: a table for each camera, with a Rodrigues vector; RX + t in metres, Z up."""

import re
import tomllib
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.camera import Camera
from kinevox.formats.calibrations.calibration import CalibrationFormat, checked_camera, numbers

# Anipose and FreeMoCap write the same keys in the board's unit, mostly millimetres. No camera
# films a person from this many metres away, and every rig spans more millimetres.
_FURTHEST_CAMERA_M = 250
_CAMERA_KEYS = {"matrix", "distortions", "rotation", "translation"}


def _parse(text: str) -> list[Camera]:
    return [
        _camera(str(table.get("name") or key), table)
        for key, table in tomllib.loads(text).items()
        if isinstance(table, dict) and _CAMERA_KEYS & table.keys()
    ]


def _camera(name: str, table: dict[str, Any]) -> Camera:
    vector = numbers(table["rotation"], (3,), f"rotation of camera {name}")
    fisheye = table.get("fisheye", False)
    if not isinstance(fisheye, bool):
        raise ValueError(f"fisheye of camera {name} should be true or false, without quotes")
    camera = checked_camera(
        name,
        size=table["size"],
        matrix=table["matrix"],
        rotation=Rotation.from_rotvec(vector).as_matrix(),
        translation=table["translation"],
        distortion=table["distortions"],
        fisheye=fisheye,
    )
    distance = np.linalg.norm(camera.translation)
    if distance > _FURTHEST_CAMERA_M:
        raise ValueError(
            f"camera {name} would stand {distance:.0f} m from the origin, so the translations "
            "are not in metres (divide millimetres by 1000)"
        )
    return camera


FORMAT = CalibrationFormat("Pose2Sim TOML", ".toml", re.compile(r"(?m)^[ \t]*matrix\s*="), _parse)
