"""Swaps a person's left and right over a stretch of frames."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from kinevox.core.anatomy import across, neck
from kinevox.core.arrays import Floats, Ints, Mask, unit
from kinevox.core.errors import KinevoxError
from kinevox.core.quaternions import composed
from kinevox.core.result import POSITION_COLUMNS, Result
from kinevox.core.series import frame_step, unbroken_rows
from kinevox.core.skeleton import (
    BIG_TOES,
    EARS,
    HEELS,
    HIPS,
    MIRROR,
    NOSE,
    SEGMENT_NAMES,
    SHOULDERS,
    root,
)
from kinevox.formats.exports.selection import only_tracks, trim

# For each array that has sides, the order of its second axis once they are swapped.
_SWAPPED = dict.fromkeys(["joints", "confidence", "views", "sigma_m"], MIRROR) | {
    "contact": np.array([2, 3, 0, 1]),
    "hands": np.array([1, 0]),
}
_OTHER_SEGMENT = [
    SEGMENT_NAMES.index(n.replace("left", "right") if "left" in n else n.replace("right", "left"))
    for n in SEGMENT_NAMES
]
# The mirror's plane is smoothed by a Gaussian this wide, which removes the sway of a stride. A
# plane that swayed would make planted feet slide.
_STEADY_S = 0.5
# A person is turned round only if that moves their image by under this share of the alternative.
_TURNING_SHARE, _SAMPLES = 0.5, 50


def swap_sides(
    result: Result, track: int, start: int | str | None = None, stop: int | str | None = None
) -> Result:
    """Each of that person's limbs does what the other did, between bounds as for `trim`.

    Exchanging the labels alone would leave a mirror image, with its left on its right. So unless
    it is one already, the body is also reflected: in its median plane, or in its frontal plane,
    which turns it round, where only that keeps it in its place in the cameras' images.
    """
    frames = trim(only_tracks(result, [track]), start, stop).frame
    if not len(frames):
        raise KinevoxError(f"Track {track} is in none of those frames. Choose others.")
    chosen = (result.track == track) & np.isin(result.frame, frames)
    columns = {name: np.array(getattr(result, name)) for name in result.columns}
    for name in _SWAPPED.keys() & columns.keys():
        columns[name][chosen] = columns[name][chosen][:, _SWAPPED[name]]
    for rows in unbroken_rows(result):
        within = chosen[rows]
        if within.any() and not _is_mirror_image(result.joints[rows[within]].astype(float)):
            _reflect(columns, rows[within], *_mirror(result, rows, within))
    note = f"Track {track}'s left and right were swapped in frames {frames[0]} to {frames[-1]}."
    about = replace(result.metadata, fingerprint="", notes=(*result.metadata.notes, note))
    return replace(result, **columns, metadata=about)


def _is_mirror_image(joints: Floats) -> bool:
    """Whether the face and the feet point against the front that the labels' sides imply."""
    front = np.cross(across(joints, HIPS) + across(joints, SHOULDERS), neck(joints) - root(joints))
    face = joints[:, NOSE] - joints[:, EARS].mean(1)
    feet = (joints[:, BIG_TOES] - joints[:, HEELS]).mean(1)
    return bool(np.nansum(np.vecdot(front, np.array([face, feet]))) < 0)


def _mirror(result: Result, rows: Ints, within: Mask) -> tuple[Floats, Floats]:
    """A point and a level normal, each (T, 3), for those `within` one person's unbroken rows."""
    joints, up = result.joints[rows].astype(float), result.metadata.rig.to_upright[2, :3]
    point, left = root(joints), across(joints, HIPS) + across(joints, SHOULDERS)
    if not np.isfinite(left).all():
        raise KinevoxError(
            f"Track {result.track[rows[0]]} lacks a hip or a shoulder, so it has no sides to swap."
        )
    sigma = _STEADY_S * result.metadata.fps / frame_step(result)
    point, left = gaussian_filter1d(np.array([point, left]), sigma, axis=1)[:, within]
    median, frontal = unit(left - np.outer(left @ up, up)), unit(np.cross(left, up))
    kept, turned = (_shift_px(result, rows[within], point, each) for each in (median, frontal))
    return point, frontal if turned < _TURNING_SHARE * kept else median


def _shift_px(result: Result, rows: Ints, point: Floats, normal: Floats) -> float:
    """How far in all the reflection moves the joints in the images, over a sample of the rows."""
    joints, total = result.joints[rows].astype(float), 0.0
    pairs = np.stack([joints, _reflected(joints, point, normal)], 1)
    for at in range(0, len(rows), max(len(rows) // _SAMPLES, 1)):
        for camera in result.rig_in(int(result.frame[rows[at]])).cameras:
            before, after = camera.project(pairs[at])
            total += np.nansum(np.linalg.norm(after - before, axis=-1))
    return total


def _reflected(places: Floats, point: Floats, normal: Floats) -> Floats:
    """Places (T, ..., 3), each in its frame's plane."""
    points = places.reshape(len(places), -1, 3)
    beyond = np.vecdot(points - point[:, None], normal[:, None])
    return (points - 2 * beyond[..., None] * normal[:, None]).reshape(places.shape)


def _reflect(columns: dict[str, np.ndarray], rows: Ints, point: Floats, normal: Floats) -> None:
    for name in columns.keys() & POSITION_COLUMNS:
        columns[name][rows] = _reflected(columns[name][rows], point, normal)
    # Reflecting both the world and a segment's own Y axis equals a half turn about each normal.
    known = np.isfinite(columns["rotations"][rows]).all((1, 2))
    if known.any():
        world, own = Rotation.from_rotvec(np.pi * normal[known]), Rotation.from_euler("y", np.pi)
        others = columns["rotations"][rows[known]][:, _OTHER_SEGMENT].swapaxes(0, 1)
        turned = [composed(world, Rotation.from_quat(each), own).as_quat() for each in others]
        columns["rotations"][rows[known]] = np.stack(turned, 1)
