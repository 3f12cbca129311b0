"""Why footage gives no rig, and what to film instead."""

from collections.abc import Sequence

from kinevox.core.errors import KinevoxError, listed

_WHAT_TO_FILM = (
    "Film 20 seconds or more of someone, seen from head to foot by all the cameras, who walks "
    "all over the area, turns and waves their arms."
)


class NotCalibrated(KinevoxError):
    """The footage does not settle the rig or its clocks. `cameras` names those at fault."""

    def __init__(self, cameras: Sequence[str], cause: str, remedy: str = _WHAT_TO_FILM) -> None:
        self.cameras = tuple(cameras)
        subject = "Camera" if len(cameras) == 1 else "Cameras"
        super().__init__(f"{subject} {listed(cameras)}: {cause}. {remedy}")


def nobody(cameras: Sequence[str]) -> NotCalibrated:
    return NotCalibrated(cameras, "nobody is seen whole, or for too short a time")


def no_movement(cameras: Sequence[str]) -> NotCalibrated:
    return NotCalibrated(cameras, "there is too little movement to calibrate from")


def no_overlap(cameras: Sequence[str], others: Sequence[str]) -> NotCalibrated:
    return NotCalibrated(
        cameras,
        f"too little of what is seen matches {listed(others)}",
        "Check that the files are of one take, at its true speed and not mirrored, and that no "
        f"camera moved or zoomed. {_WHAT_TO_FILM} Or leave cameras out with --cameras.",
    )


def moved(cameras: Sequence[str]) -> NotCalibrated:
    return NotCalibrated(
        cameras,
        "what is seen matches the others for only a part of the take, so something moved, zoomed "
        "or ran at another speed",
        "Film with every camera fixed, or choose a steady part with --frames.",
    )


def repeats(cameras: Sequence[str], other: str, offsets_s: tuple[float, float]) -> NotCalibrated:
    first, second = sorted(offsets_s)
    return NotCalibrated(
        cameras,
        f"the movement is so alike throughout that {first:.2f} s and {second:.2f} s fit equally "
        f"well as the offset from {other}",
        "Film something that happens only once, such as a jump and a walk around the area, or "
        "clap your hands while all the cameras record sound.",
    )


def uncertain_rotation(cameras: Sequence[str], degrees: float) -> NotCalibrated:
    return NotCalibrated(
        cameras,
        f"the people cover so little space that the rotation is uncertain by {degrees:.0f} degrees",
    )


def unknown_lens(cameras: Sequence[str]) -> NotCalibrated:
    return NotCalibrated(
        cameras,
        "a lens distorts in a way that the people do not settle",
        "Give the lenses with --intrinsics, or calibrate from a board.",
    )


def no_board(cameras: Sequence[str], board: str) -> NotCalibrated:
    return NotCalibrated(
        cameras,
        f"a {board} is not seen, or in too few images",
        "Check the count of squares, and hold the board nearer, steady and well lit.",
    )


def flat_board(cameras: Sequence[str]) -> NotCalibrated:
    return NotCalibrated(
        cameras,
        "the board is seen too small or from too few angles to measure the intrinsics",
        "Bring it close, tilt it every way and into the image's corners, or give --intrinsics.",
    )


def no_shared_board(cameras: Sequence[str]) -> NotCalibrated:
    return NotCalibrated(
        cameras,
        "the board is too seldom seen together with another camera",
        "Move it slowly, for some seconds, wherever two cameras both see its face.",
    )
