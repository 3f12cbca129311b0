"""Hands for live use: each is fused over its recent past, of which the newest frame is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kinevox.body.normal_equations import one_blas_thread
from kinevox.core.camera import Camera
from kinevox.core.pose import Pose
from kinevox.core.result import ROW_WITH_HANDS, narrowed
from kinevox.hands.arm import attach
from kinevox.hands.fusion import fuse
from kinevox.hands.inverse_kinematics import FittedHand, fit_hand
from kinevox.hands.shape import HandShape
from kinevox.hands.sightings import arm_size, lifted
from kinevox.tracking.tracker import REMEMBERED_S

_PAST_S = 0.4  # older frames no longer move the newest


@dataclass(eq=False)
class _Hand:
    past: dict[float, np.ndarray] = field(default_factory=dict)  # `LIFTED` sightings, by time
    last: tuple[np.ndarray, FittedHand] | None = None  # with the body's own row in that frame


@dataclass(eq=False)
class _Person:
    time: float
    hands: tuple[_Hand, _Hand] = field(default_factory=lambda: (_Hand(), _Hand()))
    shape: HandShape = field(default_factory=HandShape)


class CausalHands:
    def __init__(self, cutoff_hz: float) -> None:
        self._cutoff_hz = cutoff_hz
        self._people: dict[int, _Person] = {}

    @one_blas_thread()
    def add(
        self, time: float, poses: Sequence[Pose], sightings: np.ndarray, cameras: Sequence[Camera]
    ) -> list[Pose]:
        """The next frame's people with their hands, from its records of `HAND_SIGHTING`."""
        self._people = {
            t: own for t, own in self._people.items() if time - own.time <= REMEMBERED_S
        }
        found = lifted(sightings, np.array([pose.joints for pose in poses]), cameras)
        return [
            self._posed(time, pose, found[found["person"] == i]) for i, pose in enumerate(poses)
        ]

    def _posed(self, time: float, pose: Pose, found: np.ndarray) -> Pose:
        person = self._people.setdefault(pose.track, _Person(time))
        person.time, row = time, np.zeros(1, ROW_WITH_HANDS)
        row["time"], row["hands"] = time, np.nan
        row["joints"], row["rotations"] = pose.joints, pose.rotations
        for side, hand in enumerate(person.hands):
            if len(seen := found[found["side"] == side]):
                hand.past = {t: own for t, own in hand.past.items() if time - t < _PAST_S}
                hand.past[time] = seen
                times, past = np.array([*hand.past]), [*hand.past.values()]
                frames = np.arange(len(past)).repeat([*map(len, past)])
                fused = fuse(times, frames, np.concatenate(past), self._cutoff_hz)[-1:]
                person.shape.add(fused)
                offsets = person.shape.offsets(side, float(arm_size(pose.joints)))
                hand.last = row.copy(), fit_hand(fused, offsets, side)
            if hand.last:  # a hand that is lost still poses its arm for a moment
                rows = row if len(seen) else np.concatenate([hand.last[0], row])
                attach(rows, side, np.zeros(1, int), hand.last[1])
                row = rows[-1:]
        joints, hands = (narrowed(row[key][0]) for key in ("joints", "hands"))
        return replace(pose, joints=joints, rotations=row["rotations"][0], hands=hands)
