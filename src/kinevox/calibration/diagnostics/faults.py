"""What can be wrong with a camera, and how that is put to the user."""

import math
import statistics
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from kinevox.formats.footage import listed
from kinevox.formats.names import LARGEST_FRAME_NUMBER

Cause = Literal["moved", "swapped", "inverted", "out of sync", "disagree", "apart"]
ALWAYS = range(LARGEST_FRAME_NUMBER + 1)


@dataclass(frozen=True)
class Fault:
    """One finding. Its message names the cameras, the cause and the remedy."""

    cameras: tuple[str, ...]
    cause: Cause
    message: str
    seen_in: range = ALWAYS  # the frames that it affects
    usable: bool = False  # those cameras may still be used there
    offset_s: float = 0.0  # what to add to the camera's time offset
    twist: float = 0.0  # radians about their baseline that make two cameras' rays intersect


def moved(camera: str, residual_m: float, frames: range = ALWAYS) -> Fault:
    message = (
        f"Camera {camera} was moved: {_when(frames)}its reprojection error at the people is "
        f"{_length(residual_m)}. Calibrate it again, and check that its footage is of this take."
    )
    return Fault((camera,), "moved", message, frames)


def swapped(first: str, second: str) -> Fault:
    message = (
        f"Cameras {first} and {second} are swapped: each one's footage fits the other's place. "
        "Exchange the names of their files, or their names in the calibration."
    )
    return Fault((first, second), "swapped", message)


def inverted(cameras: tuple[str, ...], how: str) -> Fault:
    whose = f"Camera {cameras[0]} has" if len(cameras) == 1 else f"Cameras {listed(cameras)} have"
    message = (
        f"{whose} inverted extrinsics: the footage fits if {how}. Save the calibration with its "
        "format's own convention."
    )
    return Fault(cameras, "inverted", message)


def out_of_sync(camera: str, frames: int, fps: float) -> Fault:
    """`frames` is how much higher the camera numbers a moment than the others do."""
    message = (
        f"Camera {camera} is out of sync: it started {abs(frames)} frame{'s' * (abs(frames) > 1)} "
        f"({abs(frames) / fps:.3f} s) {'before' if frames > 0 else 'after'} the others. Trim its "
        f"footage, or add {-frames / fps:.3f} to its time_offset in a TOML calibration."
    )
    return Fault((camera,), "out of sync", message, offset_s=-frames / fps)


def sync_faults(offset_s: Mapping[str, float], fps: float) -> list[Fault]:
    """From every camera's time offset, those that differ from the most, or else from the first."""
    frames = {name: round(-seconds * fps) for name, seconds in offset_s.items()}
    clock = statistics.mode(frames.values())
    return [out_of_sync(name, n - clock, fps) for name, n in frames.items() if n != clock]


def disagree(cameras: tuple[str, ...], residual_m: float, frames: range, *, usable: bool) -> Fault:
    message = (
        f"Cameras {listed(cameras)} disagree: {_when(frames)}their residual at the people is "
        f"{_length(residual_m)}. One or more was moved, or the calibration is rough or another "
        "take's. Calibrate again with `kinevox calibrate`, or use one camera with --cameras."
    )
    return Fault(cameras, "disagree", message, frames, usable)


def twisted(cameras: tuple[str, ...], radians: float) -> Fault:
    message = (
        f"Cameras {listed(cameras)} disagree: one of them was moved by about "
        f"{abs(math.degrees(radians)):.1f} degrees, and two cameras cannot tell which. Calibrate "
        "again with `kinevox calibrate`."
    )
    return Fault(cameras, "disagree", message, usable=True, twist=radians)


def apart(camera: str) -> Fault:
    message = (
        f"Camera {camera} sees people, but never one whom another camera sees. Unless it films "
        "another place, it was moved: calibrate it again, or leave it out with --cameras."
    )
    return Fault((camera,), "apart", message, usable=True)


def other_resolution(scales: Mapping[str, float]) -> str:
    """A note on the factors, by camera, that bring keypoints into the calibration's pixels."""
    cameras = defaultdict(list)
    for name, scale in scales.items():
        cameras[f"{1 / scale:.3g}"].append(name)
    sizes = "; ".join(f"{size} times for {listed(names)}" for size, names in cameras.items())
    return (
        f"The keypoints were detected at another resolution than the calibration's: {sizes}. "
        "This run has rescaled them."
    )


def _length(metres: float) -> str:
    return f"{100 * metres:.0f} cm" if metres < 0.25 else "25 cm or more"


def _when(frames: range) -> str:
    if frames.start:
        return f"after frame {frames.start - 1} "
    return "" if frames == ALWAYS else f"before frame {frames.stop} "
