"""What can be wrong with a camera, and how that is put to the user."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from kinevox.core.errors import listed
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
    corrected: bool = False  # the run puts it right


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


def out_of_sync(camera: str, frames: float, fps: float) -> Fault:
    """`frames` is what the camera's numbers lack of the others'."""
    message = (
        f"Camera {camera} is out of sync: it started {_duration(frames, fps)} "
        f"{'after' if frames > 0 else 'before'} the others. Trim its footage, or add "
        f"{frames / fps:.3f} to its time_offset in a TOML calibration."
    )
    return Fault((camera,), "out of sync", message, usable=True, corrected=True)


def skipped(camera: str, frames: float, fps: float, later: range) -> Fault:
    message = (
        f"Camera {camera} is out of sync: {_when(later)}it {'dropped' if frames > 0 else 'gained'} "
        f"{_duration(frames, fps)}. Check its footage, and what it was recorded on."
    )
    return Fault((camera,), "out of sync", message, later, usable=True, corrected=True)


def displaced(camera: str, amount: str, frames: range, other: str | None) -> Fault:
    """With one `other` camera alone, a rotation about their baseline could be of either."""
    doubt = f" With two cameras, some or all of that may be camera {other}'s." if other else ""
    message = (
        f"Camera {camera} was moved: {_when(frames)}it is off by {amount}.{doubt} "
        "Calibrate again with `kinevox calibrate`."
    )
    return Fault((camera,), "moved", message, frames, usable=True, corrected=True)


def disagree(cameras: tuple[str, ...], residual_m: float, frames: range, *, usable: bool) -> Fault:
    message = (
        f"Cameras {listed(cameras)} disagree: {_when(frames)}their residual at the people is "
        f"{_length(residual_m)}. One or more was moved, or the calibration is rough or another "
        "take's. Calibrate again with `kinevox calibrate`, or use one camera with --cameras."
    )
    return Fault(cameras, "disagree", message, frames, usable)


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


def _duration(frames: float, fps: float) -> str:
    return f"{abs(frames):.1f} frames ({abs(frames) / fps:.3f} s)"


def _length(metres: float) -> str:
    return f"{100 * metres:.0f} cm" if metres < 0.25 else "25 cm or more"


def _when(frames: range) -> str:
    if frames.start:
        return f"after frame {frames.start - 1} "
    return "" if frames == ALWAYS else f"before frame {frames.stop} "
