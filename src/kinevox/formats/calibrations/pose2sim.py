"""The TOML of Pose2Sim, Anipose and FreeMoCap: a table for each camera, with RX + t.

Pose2Sim's is in metres with Z up. The other two write the same keys in their board's unit, on the
axes of a camera or of the board.
"""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from scipy.spatial.transform import Rotation

from kinevox.core.camera import Camera
from kinevox.core.rig import Rig, Unknown
from kinevox.formats.calibrations.checks import as_matrix, checked_camera, numbers
from kinevox.formats.calibrations.listing import CalibrationFormat, Entry, Listing, capped, marked
from kinevox.formats.clock import LARGEST_OFFSET_S
from kinevox.formats.names import pose2sim_order
from kinevox.formats.reading import read_text
from kinevox.storage.signature import BLANK, signing

_CAMERA_KEYS = {"matrix", "distortions", "rotation", "translation"}
_METADATA = "metadata"
# Offsets that were found in footage with no clock are counts of frames, at this rate.
ASSUMED_FPS_NOTE = "assumed_fps"
# What kinevox adds to the metadata, since the layout alone does not settle the world.
_WORLD = {"unit": "m", "up": "+Z"}
_WORLD_KEYS: tuple[Unknown, ...] = ("unit", "up")


def write_calibration(
    path: Path,
    rig: Rig,
    offsets: Sequence[float] | None = None,
    notes: Mapping[str, Any] | None = None,
) -> None:
    """The rig with Z up, as Pose2Sim reads it, with each view's offset. `notes` become metadata."""
    import tomli_w  # here, as machines that only train read calibrations and lack it

    tables: dict[str, Any] = {}
    # Pose2Sim ignores the names, and gives the first table to the first of its sorted footage.
    views = sorted(enumerate(rig.upright().cameras), key=lambda each: pose2sim_order(each[1].name))
    for number, (view, camera) in enumerate(views, 1):
        timing = (
            {"time_offset": float(offsets[view])} if offsets is not None and offsets[view] else {}
        )
        # Anipose sorts the tables by key and skips "metadata", which may be a camera's name too.
        tables[f"cam_{number:02}"] = _table(camera) | timing
    world = {key: _WORLD[key] for key in _WORLD_KEYS if key not in rig.unknown}
    tables[_METADATA] = {**(notes or {}), **world, "signature": BLANK}
    with signing(Path(path)) as temporary:
        temporary.write_text(tomli_w.dumps(tables), "utf-8")


def _table(camera: Camera) -> dict[str, Any]:
    return {
        "name": camera.name,
        "size": list(map(int, camera.size)),
        "matrix": camera.matrix.astype(float).tolist(),
        "distortions": camera.distortion.astype(float).tolist(),
        "rotation": Rotation.from_matrix(camera.rotation).as_rotvec().tolist(),
        "translation": camera.translation.astype(float).tolist(),
        "fisheye": camera.fisheye,
    }


def _read(path: Path) -> Listing:
    document = tomllib.loads(read_text(path))
    tables = capped(
        (str(table.get("name") or key), table)
        for key, table in document.items()
        if isinstance(table, dict) and _CAMERA_KEYS & table.keys()
    )
    entries = [table_entry(name, table) for name, table in tables]
    stated = document.get(_METADATA, {})
    if ASSUMED_FPS_NOTE in stated:
        fps = float(numbers(stated[ASSUMED_FPS_NOTE], (), ASSUMED_FPS_NOTE))
        if fps <= 0:
            raise ValueError(f"{ASSUMED_FPS_NOTE} is not above zero")
        entries = [replace(entry, assumed_fps=fps) for entry in entries]
    unknown = frozenset(key for key in _WORLD_KEYS if stated.get(key) != _WORLD[key])
    return Listing(entries, unknown, order=tuple(name for name, _ in tables))


def table_entry(name: str, table: dict[str, Any]) -> Entry:
    """The camera in a table. Its rotation is a Rodrigues vector or a matrix."""
    fisheye = table.get("fisheye", False)
    if not isinstance(fisheye, bool):
        raise ValueError(f"fisheye of camera {name} should be true or false, without quotes")
    pose = {}
    if "rotation" in table or "translation" in table:
        pose = {"rotation": as_matrix(table["rotation"], name), "translation": table["translation"]}
    camera = checked_camera(
        name,
        size=table["size"],
        matrix=table["matrix"],
        distortion=table["distortions"],
        fisheye=fisheye,
        **pose,
    )
    offset = numbers(table.get("time_offset", 0), (), f"time_offset of camera {name}")
    if abs(offset) > LARGEST_OFFSET_S:
        raise ValueError(f"camera {name} has a time offset of {offset} s, which is over a day")
    return Entry(camera, posed=bool(pose), offset_s=float(offset))


FORMAT = CalibrationFormat(
    "Pose2Sim, Anipose or FreeMoCap TOML", (".toml",), marked(r"^[ \t]*matrix\s*="), _read
)
