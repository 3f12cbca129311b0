"""From a journal's records of one person to their fitted body, for recordings and live runs."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from kinevox.body.evidence import Evidence, interpolated
from kinevox.body.fit import SLACKS, Window, fit_subject
from kinevox.body.kinematics import Motion
from kinevox.body.model import CONTACTS
from kinevox.body.offsets import is_measured
from kinevox.body.prior import PriorInput, PriorModel
from kinevox.body.proportions import keypoints
from kinevox.body.sides import with_settled_sides
from kinevox.body.subject import GROUND, Subject
from kinevox.core.arrays import Floats, Ints
from kinevox.core.camera_path import filmed_by
from kinevox.core.rig import Rig
from kinevox.core.settings import Settings
from kinevox.core.skeleton import ANKLES, JOINTS, root
from kinevox.geometry.lifting import MIN_CONFIDENCE
from kinevox.tracking.journal import sighting_rows

# A subject is measured on frames at about this rate.
_SCALING_HZ = 15
# How well a size is known beforehand, as a share of it. One camera cannot tell it from the ground's
# height, so one of the two must be held.
_SIZE_SIGMA, _HELD_SIZE_SIGMA = 0.06, 0.002
_GROUND_M, _HELD_GROUND_M, _HELD_SLOPE = 0.1, 0.003, 1e-4
# The prior's errors about the vertical last for a whole take, so its frames do not average out.
_LEAST_SLOPE_SIGMA = np.radians(0.8)
# People stand on things but not below the ground, so it is a low level of their planted soles.
_GROUND_PERCENTILE, _PLANTED = 30, 0.7
# One camera resizes someone by no more than this factor to stand them on the ground.
_MOST_RESIZING = 1.35
# No number of views tells exactly where a joint's centre lies under its keypoint.
_OFFSET_ERROR_M = 0.012


@dataclass(frozen=True, eq=False)
class Bodies:
    """One person in some frames, in the upright world."""

    joints: Floats  # (T, 23, 3) with the limbs' keypoints at their joints' centres
    keypoints: Floats  # (T, 23, 3) where the detector has them
    rotations: Floats  # (T, 21, 3, 3)
    contact: Floats  # (T, 4)
    sigma_m: Floats  # (T, 23)
    labels: Ints  # (T, 23) the detector's of each joint, which differ where it mistook the sides

    @classmethod
    def of(cls, motion: Motion, subject: Subject, window: Window) -> "Bodies":
        rotations = motion.rotations()
        joints, detected = (
            motion.position[:, None] + keypoints(rotations, vectors)
            for vectors in (subject.anatomy, subject.vectors)
        )
        sigma = np.hypot(window.expected_errors(), _OFFSET_ERROR_M * is_measured(subject.detector))
        return cls(joints, detected, rotations, window.prior.contact, sigma, window.labels)

    def with_joints(self, joints: Floats) -> "Bodies":
        """Raw output has the voxel stage's own."""
        return replace(self, joints=joints, keypoints=joints, labels=np.sort(self.labels))

    def __getitem__(self, frames: slice | Ints) -> "Bodies":
        return Bodies(*(getattr(self, field.name)[frames] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class Fitter:
    """What all of a run's fits have in common."""

    rig: Rig  # upright
    settings: Settings
    model: PriorModel
    detector: str
    floor: float  # its height
    level: bool  # the world's vertical is known, and is not only a lone camera's guess

    def window(
        self, frames: np.ndarray, people: np.ndarray, sightings: np.ndarray, size: float
    ) -> Window:
        """Over one person's records, which index `frames` and `sightings`."""
        frame, counts = people["frame"] - people["frame"][0], people["stop"] - people["first"]
        time = frames["time"][people["frame"][0] : people["frame"][-1] + 1]
        own = sightings[sighting_rows(people)]
        view, direction = own["view"].astype(int), np.empty((len(own), JOINTS, 3))
        rig, by = filmed_by(self.rig, frames[people["frame"].repeat(counts)], view)
        for index in np.unique(by).tolist():
            at = by == index
            direction[at] = rig.cameras[index].directions(own["keypoints"][at].astype(float))
        confidence = own["confidence"].astype(float) * (own["confidence"] >= MIN_CONFIDENCE)
        # What one camera saw is moved to where it would have been placed at this size.
        camera = rig.centres[by[counts.cumsum() - 1], None]
        growth = np.where(counts == 1, size / people["assumed_size"], 1)[:, None, None]
        joints = interpolated(time, time[frame], camera + growth * (people["joints"] - camera))
        observed = view, rig.centres[by], direction, confidence, own["depth"].astype(float)
        evidence = Evidence(time, joints, np.repeat(frame, counts), *observed)
        mirrored = np.zeros(len(time), bool)
        mirrored[frame] = people["mirrored"]
        evidence, labels = with_settled_sides(evidence, mirrored, size)
        temporal = self.settings.cutoff_hz > 0
        prior = PriorInput.of(evidence, size).prior(self.model, level=self.level, temporal=temporal)
        return Window(evidence, prior, labels, size, temporal)

    def measure(
        self,
        windows: Sequence[Window],
        ground: Subject | None = None,
        proportions: Sequence[float] | None = None,
    ) -> Subject:
        """A person's proportions and ground, from some of their frames.

        In a world that is not level, the first to be measured gives all others their `ground`.
        `proportions` that are known are kept.
        """
        size, windows = windows[0].size, [_thinned(window) for window in windows]
        spot = np.append(
            np.vstack([root(w.evidence.joints) for w in windows]).mean(0)[:2], self.floor
        )
        if ground is None and not self.level:
            subject = self._on_unknown_ground(windows, spot)
        elif any((window.evidence.views > 1).any() for window in windows):
            sigmas = np.array([_HELD_SLOPE, _HELD_SLOPE, _GROUND_M])
            subject = Subject.expected(self.detector, size, _SIZE_SIGMA, spot, sigmas)
            subject.mean[GROUND][2] += _sole_level(subject, windows)
        else:
            subject, windows = self._on_known_ground(windows, spot, ground, not proportions)
        if proportions:
            subject = subject.with_proportions(proportions)
        for window in windows:
            subject = fit_subject(window, subject, SLACKS[1:-1])
        return subject

    def measure_further(self, window: Window, subject: Subject) -> Subject:
        return fit_subject(_thinned(window), subject, SLACKS[2:-2])

    def _on_known_ground(
        self, windows: list[Window], spot: Floats, ground: Subject | None, resizable: bool
    ) -> tuple[Subject, list[Window]]:
        """Resized to stand on it. Whoever would need too much of that is on another level."""
        size, camera = windows[0].size, windows[0].evidence.origin[0]
        plane = np.array([0, 0, spot[2]])
        if ground is not None:
            plane = np.append(ground.mean[GROUND][:2], spot[2] - ground.heights(spot))
        sigmas = np.array([_HELD_SLOPE, _HELD_SLOPE, _HELD_GROUND_M])
        subject = Subject.expected(self.detector, size, _SIZE_SIGMA, spot, sigmas)
        subject.mean[GROUND] = plane
        above, level = float(subject.heights(camera)), _sole_level(subject, windows)
        growth = above / (above - level or 1)
        if resizable and 1 / _MOST_RESIZING < growth < _MOST_RESIZING:
            return subject.grown(growth), [window.grown(growth) for window in windows]
        sigmas[2] = _GROUND_M
        subject = Subject.expected(self.detector, size, _HELD_SIZE_SIGMA, spot, sigmas)
        subject.mean[GROUND] = np.add(plane, [0, 0, level])
        return subject, windows

    def _on_unknown_ground(self, windows: Sequence[Window], spot: Floats) -> Subject:
        up = np.vstack([window.prior.up for window in windows])
        sigma = np.vstack([window.prior.up_sigma for window in windows])
        axes = np.vstack([window.prior.axes for window in windows])
        # Each frame's information about the two slopes, from that along the virtual camera's axes.
        information = (axes.mT / sigma[:, None] ** 2 @ axes)[:, :2, :2]
        covariance = np.linalg.inv(information.mean(0))
        slopes = covariance @ np.matvec(information, -up[:, :2] / up[:, 2:]).mean(0)
        sigmas = np.append(np.hypot(np.sqrt(covariance.diagonal()), _LEAST_SLOPE_SIGMA), _GROUND_M)
        subject = Subject.expected(self.detector, windows[0].size, _HELD_SIZE_SIGMA, spot, sigmas)
        subject.mean[GROUND][:2] = slopes
        subject.mean[GROUND][2] += _sole_level(subject, windows)
        return subject


def _thinned(window: Window) -> Window:
    """At the rate that a subject is measured at, from a first frame that was seen."""
    time = window.evidence.time
    step = round((len(time) - 1) / (time[-1] - time[0]) / _SCALING_HZ) if len(time) > 1 else 1
    return window[:: max(step, 1)]


def _sole_level(subject: Subject, windows: Sequence[Window]) -> float:
    """The height of planted or running soles above the subject's ground. Zero if none is seen."""
    heights = []
    for window in windows:
        soles = window.start().points(subject.vectors)[:, CONTACTS]
        seen = np.repeat(window.evidence.keypoint_views[:, ANKLES] > 0, 2, 1)
        heights.append(subject.heights(soles[seen & (window.prior.contact > _PLANTED)]))
        heights.append(subject.heights(soles[window.running & seen.all(1)]).min(1))
    every = np.concatenate(heights)
    return float(np.percentile(every, _GROUND_PERCENTILE)) if len(every) else 0.0
