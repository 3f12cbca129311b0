"""Where live frames come from, and the rig that fits them."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Protocol, cast

from kinevox.core.frame import Frame
from kinevox.core.rig import Rig
from kinevox.formats.calibrations import CalibrationFile
from kinevox.formats.recording.default_cameras import UNKNOWN_ALONE, assumed_entry
from kinevox.formats.recording.image_size import fit_to_footage
from kinevox.formats.video.conversion import Decoded
from kinevox.formats.video.source import ImageSource


@dataclass(frozen=True, eq=False)
class Arrival:
    """A frame. One with no image at all says only that time has passed."""

    frame: Frame
    arrived: float  # on the monotonic clock: when the first of its images came in


class FrameSource(Protocol):
    """Cameras, or files that stand in for them."""

    rig: Rig
    fps: float

    def frames(self, *, paced: bool) -> Generator[Arrival, None, None]:
        """On a clock that starts now, less those that the caller is too slow for.

        Unless `paced`, files hurry.
        """

    def close(self) -> None: ...


def fitted_rig(calibration: CalibrationFile | None, images: Mapping[str, ImageSource]) -> Rig:
    """The named cameras at the size of their images, or a stand-in for a lone one."""
    if calibration is None:
        [(name, own)] = images.items()
        return Rig((assumed_entry(name, None, None, own.size).camera,), unknown=UNKNOWN_ALONE)
    fitted = [fit_to_footage(calibration.entries[n], own, None)[0] for n, own in images.items()]
    return replace(calibration.rig, cameras=tuple(fitted))


def stream_images(label: str, first: Decoded) -> ImageSource:
    """As much of an image source as `fitted_rig` reads."""
    sizes = {"size": first.size, "stored_size": first.stored_size}
    turns = first.presentation.quarter_turns
    return cast(ImageSource, SimpleNamespace(path=label, quarter_turns=turns, **sizes))
