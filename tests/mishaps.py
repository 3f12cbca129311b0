"""Calibrations as users really save them, and what goes wrong with cameras."""

from contextlib import closing
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation
from studio import FPS, ring, walk

from kinevox import Frame, Rig, Sightings
from kinevox.calibration.refinement.findings import Clocks
from kinevox.calibration.rig_check import RigCheck, check_after
from kinevox.formats.results.sighting_log import SightingLog
from kinevox.storage.checkpoint import Work


def strollers(frames):
    return [
        walk(frames, start=(0.6, -1.2), speed=0.8),
        walk(frames, start=(-1.2, 0.9), heading=-2.2, speed=0.6, size=0.95),
    ]


def uneven_ring(views):
    """On a perfect ring, one swap of two cameras looks just like another."""
    return Rig(tuple(ring(views, 4.5 + 0.5 * view).cameras[view] for view in range(views)))


def transform(degrees=(0, 0, 0), shift=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_euler("xyz", degrees, True).as_matrix(), shift
    return matrix


def resaved(rig, to_file, per_metre=1, unknown=()):
    """The rig in another world, with no word of where up is."""
    moved = (camera.moved(to_file) for camera in rig.cameras)
    cameras = tuple(replace(c, translation=per_metre * c.translation) for c in moved)
    return Rig(cameras, unknown=frozenset(unknown))


def with_camera(rig, view, change):
    cameras = (change(c) if index == view else c for index, c in enumerate(rig.cameras))
    return replace(rig, cameras=tuple(cameras))


def turned(camera, degrees):
    """About its own centre and axes."""
    turn = transform(degrees)[:3, :3]
    return replace(camera, rotation=turn @ camera.rotation, translation=turn @ camera.translation)


def inverted(camera):
    return replace(camera, rotation=camera.rotation.T, translation=camera.centre)


def by_number(frames):
    return {frame.number: frame.sightings for frame in frames}


def checked(rig, sample, networks, so_far=None, fps=FPS):
    """As a run checks a rig after its pass."""
    work, zeros = Work(), np.zeros(len(rig))
    log = SightingLog(work, "pass", len(rig))
    for number, seen in sorted(sample.items()):
        log.add(Frame(number, number / fps), seen)
    log.flush()
    with closing(work):
        clocks = Clocks(fps, zeros, zeros)
        return check_after(so_far or RigCheck(rig), log, networks.depth, None, clocks)


def swapped(sample, first, second):
    other = {first: second, second: first}
    return {
        number: Sightings.join([replace(s, view=np.array([other.get(v, v) for v in s.view], int))])
        for number, s in sample.items()
    }


def started_early(sample, frames_by_view):
    """Those cameras number each moment that much higher."""
    views = {view for seen in sample.values() for view in seen.view.tolist()}
    return {
        number: Sightings.join(
            [
                seen[seen.view == view]
                for view in views
                if (seen := sample.get(number - frames_by_view.get(view, 0)))
            ]
        )
        for number in sample
    }
