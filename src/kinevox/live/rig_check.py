"""Settles a live rig's world and checks its cameras, from the first people whom it sees."""

import math
from collections.abc import Iterable, Iterator

from kinevox.calibration.rig_check import RigCheck, check_before, looks_ordinary
from kinevox.calibration.sampling import Sample, Sampler, keypoints_only
from kinevox.core.errors import KinevoxError
from kinevox.core.frame import Frame
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.detectors.registry import DEFAULT_DETECTOR
from kinevox.formats.footage import listed
from kinevox.runner.loop import Job

# Frames closer than this tell the same, and this many with people tell all that there is to know.
_APART_S, _ENOUGH_FRAMES = 0.25, 12
_PAIRING = "Check that each source is the camera that it is paired with."


class RigChecker:
    """A calibration that looks ordinary is used at once, and checked when people come."""

    def __init__(self, rig: Rig, job: Job) -> None:
        self.survey = RigCheck(rig)
        self._rig, self._job = rig, job
        self._sample: dict[int, Sightings] = {}
        self._time = -math.inf  # of the latest frame in the sample

    def settle(self, frames: Iterable[Frame]) -> None:
        """Before the loop. If the calibration leaves its world in doubt, this waits for someone."""
        self.survey = self._survey(self._samples(frames))
        if self._rig.unknown and not self.survey.world:
            raise KinevoxError(
                "Nobody was seen well enough to tell the world's unit and up direction. Start "
                f"again with someone in view{self._of_whom()}."
            )
        self._sample, self._time = {}, -math.inf

    def check(self, frame: Frame, seen: Sightings) -> None:
        """In the loop, with each frame's sightings. It acts once, if `settle` saw nobody."""
        if self.survey.world or self._is_full or len(self._rig) == 1:
            return
        if frame.time - self._time >= _APART_S and len(set(seen.view)) > 1:
            self._sample[frame.number], self._time = keypoints_only(seen), frame.time
        if self._is_full:
            found = self._survey([self._sample])
            # The world stays: listeners have been told of it.
            self.survey = RigCheck(self._rig, None, found.faults)
            if found.world and not found.world.as_claimed:
                self._job.say("This run took it as stated. Start again with someone in view.", True)

    @property
    def _is_full(self) -> bool:
        return len(self._sample) >= _ENOUGH_FRAMES

    def _samples(self, frames: Iterable[Frame]) -> Iterator[Sample]:
        detector, weights = self._job.detector or DEFAULT_DETECTOR, self._job.networks.weights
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
                self._job.say(f"Waiting for someone to stand in view{self._of_whom()}.", False)
            if self._is_full:
                return

    def _survey(self, samples: Iterable[Sample]) -> RigCheck:
        job = self._job
        survey = check_before(self._rig, samples, job.networks.depth, job.settings.height)
        messages = [fault.message for fault in survey.faults]
        if not survey.is_usable:
            raise KinevoxError(" ".join(["Too few cameras agree.", *messages, _PAIRING]))
        if survey.world:
            job.say(survey.world.conclusion, False)
        elif self._is_full:
            job.say(f"Cameras {listed(self._rig.names)} agree on nobody. {_PAIRING}", True)
        for fault in survey.faults:
            left_out = "" if fault.usable else " This run leaves that footage out."
            job.say(f"{fault.message} {_PAIRING}{left_out}", True)
        return survey

    def _of_whom(self) -> str:
        return " of two cameras" if len(self._rig) > 1 else ""
