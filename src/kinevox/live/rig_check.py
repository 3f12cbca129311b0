"""Finds a live rig's world and checks its cameras, from the first people whom it sees."""

import math
from collections.abc import Iterable, Iterator

from kinevox.calibration.rig_check import RigCheck, looks_ordinary
from kinevox.calibration.sampling import Sample, Sampler, keypoints_only
from kinevox.core.errors import KinevoxError, listed
from kinevox.core.frame import Frame
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.runner.context import RunContext

# Frames closer than this tell the same, and this many with people tell all that there is to know.
_APART_S, _ENOUGH_FRAMES = 0.25, 12
_PAIRING = "Check that each source is the camera that it is paired with."


class RigChecker:
    """A calibration that looks ordinary is used at once, and checked when people come."""

    def __init__(self, rig: Rig, run: RunContext) -> None:
        self.latest = RigCheck(rig)
        self._rig, self._run = rig, run
        self._sample: dict[int, Sightings] = {}
        self._time = -math.inf  # of the latest frame in the sample

    def start(self, frames: Iterable[Frame]) -> None:
        """Before the loop. If the calibration states no unit or up, this waits for someone."""
        self.latest = self._checked(self._samples(frames))
        if self._rig.unknown and not self.latest.world:
            raise KinevoxError(
                "Nobody was seen well enough to tell the world's unit and up direction. Start "
                f"again with someone in view{self._of_whom()}."
            )
        self._sample, self._time = {}, -math.inf

    def check(self, frame: Frame, seen: Sightings) -> None:
        """In the loop, with each frame's sightings. It acts once, if `start` saw nobody."""
        if self.latest.world or self._is_full or len(self._rig) == 1:
            return
        if frame.time - self._time >= _APART_S and len(set(seen.view)) > 1:
            self._sample[frame.number], self._time = keypoints_only(seen), frame.time
        if self._is_full:
            found = self._checked([self._sample])
            # The world stays: listeners have been told of it.
            self.latest = RigCheck(self._rig, None, found.faults)
            if found.world and not found.world.as_stated:
                self._run.say("This run took it as stated. Start again with someone in view.", True)

    @property
    def _is_full(self) -> bool:
        return len(self._sample) >= _ENOUGH_FRAMES

    def _samples(self, frames: Iterable[Frame]) -> Iterator[Sample]:
        detector, weights = self._run.detector, self._run.networks.weights
        sampler, has_asked = Sampler(self._rig, detector, weights), False
        for frame in frames:
            if frame.time - self._time < _APART_S:
                continue
            seen, self._time = sampler.find(frame), frame.time
            if len(set(seen.view)) >= min(len(self._rig), 2):
                self._sample[frame.number] = seen
                yield dict(self._sample)
            elif looks_ordinary(self._rig):
                return
            elif not has_asked:
                has_asked = True
                self._run.say(f"Waiting for someone to stand in view{self._of_whom()}.", False)
            if self._is_full:
                return

    def _checked(self, samples: Iterable[Sample]) -> RigCheck:
        found = self._run.check_rig(self._rig, samples)
        messages = [fault.message for fault in found.faults]
        if not found.is_usable:
            raise KinevoxError(" ".join(["Too few cameras agree.", *messages, _PAIRING]))
        if found.world:
            self._run.say(found.world.conclusion, False)
        elif self._is_full:
            self._run.say(f"Cameras {listed(self._rig.names)} agree on nobody. {_PAIRING}", True)
        for fault in found.faults:
            left_out = "" if fault.usable else " This run leaves that footage out."
            self._run.say(f"{fault.message} {_PAIRING}{left_out}", True)
        return found

    def _of_whom(self) -> str:
        return " of two cameras" if len(self._rig) > 1 else ""
