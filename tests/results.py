"""Results with known truth, made without a run."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from studio import FPS, ring

from kinevox.body import kinematics, model
from kinevox.cli.app import main
from kinevox.core.result import Metadata, Result
from kinevox.core.skeleton import JOINTS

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


@dataclass
class Body:
    """The model's truth in the upright world."""

    vectors: np.ndarray  # (48, 3)
    motion: kinematics.Motion

    @property
    def places(self):
        """(T, 48, 3): the joints' centres, and then the model's points."""
        places = kinematics.from_pelvis(self.motion.rotations(), self.vectors)
        return self.motion.position[:, None] + places

    @property
    def joints(self):
        return self.motion.points(self.vectors)[:, :JOINTS]


def dancer(frames, seed=0, size=1.0, reach=0.6):
    """Someone of their own build, who tumbles and moves each joint over `reach` of its range."""
    rng, time = np.random.default_rng(seed), np.arange(frames)[:, None] / FPS
    proportions = size * rng.uniform(0.92, 1.08, len(model.PROPORTION_SIGMAS))
    rates, phases = rng.uniform([[1], [0]], [[4], [7]], (2, model.COORDINATES))
    shares = 0.5 + reach / 2 * np.sin(rates * time + phases)
    start, axis = Rotation.random(2, rng)
    motion = kinematics.Motion(
        position=[seed % 5, 0, 1] + time * [0.3, 1, 0],
        orientation=(Rotation.from_rotvec(time * axis.apply([4, 0, 0])) * start).as_matrix(),
        angles=model.LOWEST + shares * (model.HIGHEST - model.LOWEST),
    )
    return Body(np.tensordot(proportions, model.shape_basis(), 1), motion)


def result_with(bodies, people=None, frames=None, **metadata):
    """As a run gives it, with every field of format 2. `people` stand in for the bodies' joints."""
    people = [body.joints for body in bodies] if people is None else people
    result, rng = result_of(people, frames, **metadata), np.random.default_rng(0)
    moment = np.searchsorted(result.processed_frames, result.frame)
    upright = np.array([body.motion.rotations() for body in bodies])[result.track, moment]
    turns = Rotation.from_matrix((TO_UPRIGHT[:3, :3].T @ upright).reshape(-1, 3, 3))
    return replace(
        result,
        rotations=turns.as_quat().reshape(len(result), -1, 4).astype(np.float32),
        contact=rng.random((len(result), 4), np.float32),
        sigma_m=rng.random((len(result), JOINTS), np.float32) / 20,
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
