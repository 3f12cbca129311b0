"""A lone camera that moves or cuts, as a record for each frame."""

from dataclasses import replace

import numpy as np

from kinevox.core.arrays import Ints
from kinevox.core.camera import Camera
from kinevox.core.rig import Rig

# What may change of a `Camera`. In a journal, all are zero where it is the rig's own.
CAMERA_FIELDS: list[tuple] = [
    ("matrix", "f8", (3, 3)),
    ("rotation", "f8", (3, 3)),
    ("translation", "f8", (3,)),
]
# Shots count from 0, and each has a world of its own.
CAMERA_PATH = np.dtype([("frame", "i8"), ("shot", "i8"), *CAMERA_FIELDS])


def camera_in(record: np.void, camera: Camera) -> Camera:
    """The rig's `camera` as it was in the frame of a record with the `CAMERA_FIELDS`."""
    if not record["matrix"].any():
        return camera
    return replace(camera, **{name: record[name] for name, *_ in CAMERA_FIELDS})


def store_camera(record: np.void, camera: Camera) -> None:
    for name, *_ in CAMERA_FIELDS:
        record[name] = getattr(camera, name)


def filmed_by(rig: Rig, frames: np.ndarray, view: Ints) -> tuple[Rig, Ints]:
    """Every distinct camera behind some sightings, and each sighting's index (S,) among them.

    `frames` (S,) are the records of the sightings' frames, and `view` (S,) their views.
    """
    if not frames["matrix"].any():
        return rig, view
    _, first, index = np.unique(frames["time"], return_index=True, return_inverse=True)
    return Rig(tuple(camera_in(record, rig.cameras[0]) for record in frames[first])), index
