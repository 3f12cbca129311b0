"""The arguments that the commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kinevox.core.errors import KinevoxError

ResultArgument = Annotated[Path, Argument(help="A .npz file from `kinevox run`.")]
FootageOption = Annotated[
    Path | None, Option(help="A result's footage, if it is no longer where the run read it.")
]
CalibrationOption = Annotated[Path | None, Option(help="Use this calibration, not the folder's.")]
CamerasOption = Annotated[str | None, Option(metavar="A,B", help="Use only these cameras.")]
FramesOption = Annotated[
    str | None, Option(metavar="A:B", help="From frame A up to, but without, frame B.")
]
DetectorOption = Annotated[
    str | None, Option(help="blazepose, rtmpose, limb-depth or backbone.", show_default="blazepose")
]
SkeletonOption = Annotated[
    str | None, Option(help="The keypoint files' skeleton, if its points alone do not tell.")
]
TakeOption = Annotated[str | None, Option(help="Part of a take's name, if the folder has several.")]
WeightsOption = Annotated[Path | None, Option(help="A folder from `kinevox train`.")]
DeviceOption = Annotated[
    str, Option(help="cpu, or cuda for an NVIDIA GPU. BlazePose stays on the CPU.")
]
FpsOption = Annotated[
    float | None, Option(help="The rate of filming. It overrides a video's clock.")
]
RotateOption = Annotated[
    int,
    Option(
        metavar="DEG",
        help="Turn footage that plays on its side clockwise, by 90, 180 or 270 degrees.",
        show_default=False,
    ),
]
PeopleOption = Annotated[
    int | None, Option(help="Keep only this many people, the likeliest subjects.")
]
SmoothOption = Annotated[
    float, Option(metavar="HZ", help="The smoothing's cutoff. 0 turns it off.")
]
HeightOption = Annotated[
    float | None,
    Option(metavar="M", help="The tallest person's height, if no calibration gives the scale."),
]
HandsOption = Annotated[bool, Option("--hands", help="Also capture the fingers: 21 points a hand.")]
OverwriteOption = Annotated[
    bool,
    Option("--overwrite", help="Also replace files that are read-only, or not kinevox's own."),
]


def camera_names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def frame_span(text: str | None) -> tuple[int | None, int | None]:
    try:
        start, stop = (int(part) if part.strip() else None for part in (text or ":").split(":"))
    except ValueError:
        start = stop = -1
    if min(start or 0, stop or 0) < 0:
        raise KinevoxError(f"--frames {text} is not a range. Write it as 100:200, 100: or :200.")
    return start, stop


def default_output(recording: Path, ending: str) -> Path:
    """A file in the current folder that is named after the recording, and replaces nothing."""
    from kinevox.runner.batch.inputs import short_name
    from kinevox.storage.locks import free_name

    return free_name(Path(short_name(recording) + ending))
