"""Tidy tables of joints and of joint angles. They hold no text from users' files."""

from pathlib import Path

import numpy as np

from kinevox.core.anatomy import joint_angles
from kinevox.core.result import Result
from kinevox.core.skeleton import JOINT_NAMES, JOINTS
from kinevox.formats.atomic import replacing
from kinevox.formats.exports.people import upright_joints
from kinevox.formats.exports.table import rows_as_text


def write_joints(result: Result, path: Path) -> None:
    """A row for one joint of one person in one frame, in metres on the result's own axes."""
    columns = {name: np.repeat(column, JOINTS) for name, column in _keys(result).items()}
    columns["joint"] = np.tile(np.array(JOINT_NAMES, object), len(result))
    columns |= dict(zip("xyz", result.joints.reshape(-1, 3).T, strict=True))
    columns |= {"confidence": result.confidence.ravel(), "views": result.views.ravel()}
    _write(path, "%d,%.6f,%d,%s,%.6f,%.6f,%.6f,%.4f,%d", columns)


def write_angles(result: Result, path: Path) -> None:
    """A row for one person in one frame, in degrees."""
    angles = joint_angles(upright_joints(result))
    _write(path, "%d,%.6f,%d" + ",%.2f" * len(angles), _keys(result) | angles)


def _keys(result: Result) -> dict[str, np.ndarray]:
    # A table has no place to say that its times are only assumed, so it then states none.
    time = np.full(len(result), np.nan) if result.metadata.fps_assumed else result.time
    return {"frame": result.frame, "time": time, "track": result.track}


def _write(path: Path, template: str, columns: dict[str, np.ndarray]) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="ascii", newline="\n") as file:
        file.write(",".join(columns) + "\n")
        file.writelines(rows_as_text(template, *columns.values()))
