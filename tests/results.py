"""Results with known truth, made without a run."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from studio import FPS, ring

from kinevox.cli.app import main
from kinevox.core.result import Metadata, Result

# The calibration's axes are tilted and lie off the floor, so that no export is right by chance.
TO_UPRIGHT = np.eye(4)
TO_UPRIGHT[:3] = np.column_stack([Rotation.from_rotvec([1.3, 0.2, -0.4]).as_matrix(), [1, -2, 0.7]])


def result_of(people, frames=None, **metadata):
    """Of upright people (P, T, 23, 3). Someone is away while all their joints are NaN."""
    people = np.swapaxes(people, 0, 1)
    frames = np.arange(len(people)) if frames is None else np.array(frames)
    moment, track = np.nonzero(np.isfinite(people).any((2, 3)))
    joints = (people[moment, track] - TO_UPRIGHT[:3, 3]) @ TO_UPRIGHT[:3, :3]
    has = np.isfinite(joints).all(-1)
    cameras = tuple(camera.moved(np.linalg.inv(TO_UPRIGHT)) for camera in ring(2).cameras)
    rig = replace(ring(2), cameras=cameras, to_upright=TO_UPRIGHT)
    about = Metadata(FPS, False, rig, {}, "keypoints", "shipped", {}, {})
    return Result(
        frame=frames[moment],
        time=frames[moment] / FPS,
        track=track,
        joints=joints.astype(np.float32),
        confidence=(0.75 * has).astype(np.float32),
        views=(2 * has).astype(np.uint8),
        error_px=np.ones(len(track), np.float32),
        processed_frames=frames,
        metadata=replace(about, **metadata),
    )


def away(person, frames):
    person = person.copy()
    person[frames] = np.nan
    return person


def without(person, joints):
    person = person.copy()
    person[..., joints, :] = np.nan
    return person


def kinevox_says(capsys, *arguments):
    """Runs kinevox, and gives its exit status and all that it printed."""
    with pytest.raises(SystemExit) as stop, warnings.catch_warnings():
        main([str(argument) for argument in arguments])
    return stop.value.code, "".join(capsys.readouterr())
