"""What a refinement found, and a take's frames with it applied."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from kinevox.calibration.refinement.interpolation import interpolated
from kinevox.core.arrays import Mask
from kinevox.core.camera import Camera
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.formats.results.sighting_log import SightingLog


@dataclass(frozen=True, eq=False)
class Correction:
    """A camera as it really was in some of its frames. A view's corrections follow each other."""

    view: int
    frames: range  # as the recording numbered them
    lag: float  # what those numbers lack of the common clock's
    camera: Camera | None = None  # in the calibration's units. None if it is as stated


def corrected_rig(rig: Rig, corrections: Sequence[Correction], scale: float = 1.0) -> Rig:
    """With the cameras as they were at first. `scale` is the rig's units in a calibration's."""
    cameras = list(rig.cameras)
    for first in corrections:
        if first.camera and not first.frames.start:
            cameras[first.view] = replace(
                first.camera, translation=scale * first.camera.translation
            )
    return replace(rig, cameras=tuple(cameras))


class CorrectedFrames:
    """Sightings on the common clock, as the cameras of `corrected_rig` would have had them."""

    def __init__(
        self, logs: Sequence[SightingLog], rig: Rig, corrections: Sequence[Correction]
    ) -> None:
        """The `logs` hold different frames of one take."""
        numbers = np.concatenate([log.numbers for log in logs])

        @lru_cache(2 * len(corrections) + 2)
        def read(number: int) -> tuple[Sightings, Mask] | None:
            return next(filter(None, (log.at(number) for log in logs)), None)

        self._read = read
        self._cameras, self._corrections = corrected_rig(rig, corrections).cameras, corrections
        self._changed = {correction.view for correction in corrections}
        present = ~np.concatenate([log.absent for log in logs])
        parts = [numbers[np.delete(present, [*self._changed], 1).any(1)]]
        for own in corrections:
            inside = (own.frames.start <= numbers) & (numbers < own.frames.stop)
            parts.append(numbers[inside & present[:, own.view]] + round(own.lag))
        every = np.unique(np.concatenate(parts))
        self.numbers = every[every >= 0]

    def at(self, number: int) -> tuple[Sightings, frozenset[int]]:
        """A frame's sightings, and its absent views."""
        parts, absent = [], set(range(len(self._cameras)))
        if frame := self._read(number):
            parts.append(frame[0][~np.isin(frame[0].view, [*self._changed])])
            absent = {*np.flatnonzero(frame[1]).tolist()} | self._changed
        for own in self._corrections:
            nearest, past = number - round(own.lag), round(own.lag) - own.lag
            if own.view in absent and (seen := self._own(own, nearest)) is not None:
                if past and (other := self._own(own, nearest + int(np.sign(past)))):
                    seen = interpolated(seen, other, abs(past))
                parts.append(self._stabilised(seen, own))
                absent.remove(own.view)
        return Sightings.join(parts), frozenset(absent)

    def _own(self, correction: Correction, number: int) -> Sightings | None:
        frame = self._read(number) if number in correction.frames else None
        if not frame or frame[1][correction.view]:
            return None
        return frame[0][frame[0].view == correction.view]

    def _stabilised(self, seen: Sightings, correction: Correction) -> Sightings:
        """Through the homography of a camera that has rotated since the take began."""
        if not (correction.camera and correction.frames.start and len(seen)):
            return seen
        first = self._cameras[correction.view]
        pixels = first.project(first.centre + correction.camera.directions(seen.keypoints))
        return replace(seen, keypoints=np.nan_to_num(pixels))
