"""Synthetic takes of any size, in memory and on disk."""

import numpy as np
from from_tests import tool_files

import kinevox
from kinevox.core.result import Metadata
from kinevox.core.skeleton import COCO_JOINTS, root
from kinevox.evaluation.synthetic_takes import SyntheticTake
from kinevox.formats.calibrations.pose2sim import write_calibration
from kinevox.training.bodies import rebuild
from kinevox.training.faults import Faults, observe
from kinevox.training.motions import FPS
from kinevox.training.rigs import ring_rig

_FAULTS = Faults(noise_m=0.015, people_hide=True)
_CLIP_FRAMES = 40


def crowd(bank, cameras, people, frames=_CLIP_FRAMES, *, apart_m=2.0):
    """People on a grid, each with a movement of their own, inside a ring of cameras."""
    rng, side = np.random.default_rng(0), int(np.ceil(people**0.5))
    clips = [clip for clip in bank.clips if clip.stop - clip.start >= frames]
    poses = np.stack([bank.joints[clips[i % len(clips)]][:frames] for i in range(people)], 1)
    poses = rebuild(rng, poses, np.ones(people))
    positions = apart_m * (np.column_stack(np.divmod(np.arange(people), side)) - (side - 1) / 2)
    poses[..., :2] += positions[:, None] - root(poses)[..., None, :2]
    rig = ring_rig(rng, cameras, 0.6 * apart_m * side)
    filmed = [
        kinevox.Frame(number, number / FPS, sightings=observe(rng, rig, moment, _FAULTS)[0])
        for number, moment in enumerate(poses)
    ]
    return SyntheticTake(rig, filmed, poses)


def to_and_fro(length, frames):
    """Indices that play a clip forwards and backwards, with no jump, for that many frames."""
    return np.abs((np.arange(frames) + length - 1) % (2 * length - 2) - length + 1)


def keypoints(take, view, frames=None):
    """One camera's people (P, 17, 3) by frame, rounded as detectors write them."""
    own = (frame.sightings[frame.sightings.view == view] for frame in take.frames)
    people = [
        np.dstack([seen.keypoints, seen.confidence])[:, :COCO_JOINTS].round(2) for seen in own
    ]
    return {n: people[at] for n, at in enumerate(to_and_fro(len(people), frames or len(people)))}


def write_take(folder, take, frames=None):
    """A calibration and COCO results."""
    write_calibration(folder / "calibration.toml", take.rig)
    for view, name in enumerate(take.rig.names):
        tool_files.coco(folder, name, keypoints(take, view, frames))
    return folder


def result_of(take, frames):
    """The take's truth as a result of that length."""
    poses = take.people.astype(np.float32)[to_and_fro(len(take.people), frames)]
    frame, track = np.indices(poses.shape[:2]).reshape(2, -1)
    rig = take.rig
    return kinevox.Result(
        frame=frame,
        time=frame / FPS,
        track=track,
        joints=poses.reshape(-1, *poses.shape[2:]),
        confidence=np.full((len(frame), poses.shape[2]), 0.8, np.float32),
        views=np.full((len(frame), poses.shape[2]), len(rig), np.uint8),
        error_px=np.ones(len(frame), np.float32),
        processed_frames=np.arange(frames),
        metadata=Metadata(FPS, False, rig, {}, "keypoints", "shipped", {}, {}),
    )
