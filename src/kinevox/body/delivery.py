"""Bodies as users get them: on the calibration's axes, with only the joints that the input has."""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.body.fitter import Bodies, Fitter
from kinevox.body.normal_equations import one_blas_thread
from kinevox.body.offline import FitProgress, FittedWindow, fitted_windows, subject_notes
from kinevox.body.prior import symmetric
from kinevox.body.reprojection import BINS, median_px, reprojection_errors
from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.camera_path import CAMERA_PATH, camera_in, store_camera
from kinevox.core.person import Person
from kinevox.core.pose import Pose
from kinevox.core.result import ROW, Metadata, narrowed
from kinevox.core.rig import Rig
from kinevox.core.skeleton import SEGMENTS
from kinevox.storage.table import Table
from kinevox.tracking.floor import upright_zero
from kinevox.tracking.journal import Journal
from kinevox.tracking.roster import Roster

_FILLED_GAP_CONFIDENCE = 0.05


@dataclass(eq=False)
class _Delivered:
    """What the windows so far hand on to the next."""

    fit: FitProgress
    errors: Ints  # (V, BINS)


def as_pose(track: int, body: Bodies, person: Person, rig: Rig, has: Mask) -> Pose:
    """From a body in one frame. `has` (23,) is the input's skeleton."""
    [row] = body_rows(body, np.linalg.inv(rig.to_upright), has)
    confidence = (has * person.confidence[body.labels[0]]).astype(np.float32)
    views = person.views[body.labels[0]].astype(np.uint8)
    rest = row["rotations"], row["contact"], row["sigma_m"]
    return Pose(track, narrowed(row["joints"]), confidence, views, *rest)


@one_blas_thread()
def fit_journal(
    journal: Journal, fitter: Fitter, about: Metadata, has: Mask
) -> tuple[Table, Table, Metadata]:
    """A result's rows, its camera's path, and its metadata.

    `about` gains the cameras' reprojection errors, and its rig the floor.
    """
    journal.close()
    fitter = replace(fitter, model=partial(symmetric, fitter.model))
    work, roster = journal.work, Roster(journal, fitter.rig, about.fps, fitter.settings)
    table = work.table(f"{journal.name}-rows", ROW)
    nothing = _Delivered(FitProgress(), np.zeros((len(about.rig), BINS), int))
    done = work.state.setdefault(f"{journal.name}-delivered", nothing)
    to_own = np.linalg.inv(about.rig.to_upright)
    for window in fitted_windows(roster, fitter, about.fps, done.fit):
        if window.stretches:
            table.append(_finished(window, fitter, to_own, has, done))
        if work.is_due:
            work.save()
    rig, to_floor = about.rig, about.rig.to_upright.copy()
    if done.fit.grounds:
        levelling = to_own @ _levelling(done.fit, 0) @ to_floor
        rig = replace(rig, cameras=tuple(camera.moved(levelling) for camera in rig.cameras))
    else:
        to_floor[2, 3] -= upright_zero(fitter.floor)
    errors = dict(zip(rig.names, map(median_px, done.errors), strict=True))
    about = replace(about, rig=replace(rig, to_upright=to_floor), camera_error_px=errors)
    path = _camera_path(journal, fitter.rig, to_own, done.fit)
    notes = about.notes + roster.notes() + subject_notes(roster, fitter)
    return table, path, replace(about, notes=notes)


def body_rows(bodies: Bodies, transform: Floats, has: Mask) -> np.ndarray:
    """A result's rows with their body's fields, moved by a rigid `transform` (4, 4)."""
    turn, rows = transform[:3, :3], np.zeros(len(bodies.joints), ROW)
    rows["joints"] = np.where(has[:, None], bodies.joints @ turn.T + transform[:3, 3], np.nan)
    rotations = Rotation.from_matrix((turn @ bodies.rotations).reshape(-1, 3, 3))
    rows["rotations"] = rotations.as_quat().reshape(-1, SEGMENTS, 4)
    rows["contact"], rows["sigma_m"] = bodies.contact, np.where(has, bodies.sigma_m, np.nan)
    return rows


def _levelling(fit: FitProgress, shot: int) -> Floats:
    """(4, 4): from the upright world that was assumed to one whose floor is the fitted ground."""
    transform = np.eye(4)
    if ground := fit.grounds.get(shot):
        transform[:3, :3] = Rotation.align_vectors([0, 0, 1], ground.up)[0].as_matrix()
        height = ground.heights(np.zeros(3)) - fit.floors[shot]
        transform[2, 3] = height / np.linalg.norm(ground.up)
    return transform


def _camera_path(journal: Journal, rig: Rig, to_own: Floats, fit: FitProgress) -> Table:
    """From the upright `rig`'s world to the result's. Empty unless a lone camera moves or cuts."""
    table = Table(CAMERA_PATH)
    if any(frames["matrix"].any() or frames["shot"].any() for frames in journal.frames.pieces()):
        transform = cache(lambda shot: to_own @ _levelling(fit, shot))
        for frames in journal.frames.pieces():
            path = np.zeros(len(frames), CAMERA_PATH)
            path["frame"], path["shot"] = frames["number"], frames["shot"]
            for record, frame in zip(path, frames, strict=True):
                store_camera(
                    record, camera_in(frame, rig.cameras[0]).moved(transform(frame["shot"]))
                )
            table.append(path)
    return table


def _finished(
    window: FittedWindow,
    fitter: Fitter,
    to_own: Floats,
    has: Mask,
    done: _Delivered,
) -> np.ndarray:
    """The window's rows as a result has them."""
    stretches, people = window.stretches, window.people
    moves = [_levelling(done.fit, window.frames["shot"][each.frames[0]]) for each in stretches]
    rows = np.concatenate(
        [body_rows(s.bodies, to_own @ move, has) for s, move in zip(stretches, moves, strict=True)]
    )
    track = np.concatenate([np.full(len(each.frames), each.track) for each in stretches])
    frame = np.concatenate([each.frames for each in stretches])
    order = np.lexsort((track, frame))
    rows, frames = rows[order], window.frames[frame[order]]
    person = np.concatenate([each.people for each in stretches])[order]
    seen, own = person >= 0, people[person[person >= 0]]
    rows["frame"], rows["time"] = frames["number"], frames["time"]
    rows["track"] = track[order]
    rows["confidence"], rows["error_px"] = has * _FILLED_GAP_CONFIDENCE, np.nan
    labels = np.concatenate([each.bodies.labels for each in stretches])[order[seen]]
    relabelled = np.arange(len(own))[:, None], labels
    rows["confidence"][seen] = has * own["confidence"][relabelled]
    rows["views"][seen] = own["views"][relabelled]
    keypoints = np.concatenate([each.bodies.keypoints for each in stretches])[order[seen]]
    sightings = frames[seen], own["first"], own["stop"], window.sightings
    rows["error_px"][seen] = reprojection_errors(
        keypoints[relabelled], *sightings, fitter.rig, done.errors
    )
    return rows
