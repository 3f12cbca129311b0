"""`kinevox calibrate`."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kinevox.cli import options
from kinevox.cli.console import console, progress_bar
from kinevox.cli.startup import importing
from kinevox.core.errors import KinevoxError

_SIDES_PX = range(16, 32_769)


def calibrate(
    recording: Annotated[Path, Argument(help="A folder with each camera's footage or keypoints.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The calibration, .toml.", show_default="NAME.toml"),
    ] = None,
    intrinsics: Annotated[
        Path | None, Option(help="Take the intrinsics from this calibration, and ignore the rest.")
    ] = None,
    image_size: Annotated[
        str | None,
        Option(metavar="WxH", help="Of the images that keypoint files were made from."),
    ] = None,
    height: Annotated[
        float | None,
        Option(metavar="M", help="The tallest person's height.", show_default="average adults"),
    ] = None,
    board: Annotated[
        str | None,
        Option(help='Calibrate from a board: "charuco 7x5 40mm" or "chessboard 10x7 25mm".'),
    ] = None,
    cameras: options.CamerasOption = None,
    frames: options.FramesOption = None,
    detector: options.DetectorOption = None,
    skeleton: options.SkeletonOption = None,
    take: options.TakeOption = None,
    weights: options.WeightsOption = None,
    device: options.DeviceOption = "cpu",
    fps: options.FpsOption = None,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Find the cameras' intrinsics, extrinsics and time offsets, from people or a board."""
    with importing():
        from kinevox.calibration import solving
        from kinevox.formats.exports.overwriting import require_replaceable
        from kinevox.formats.recording import open_recording

    span, size = options.frame_span(frames), _size(image_size)
    pattern = None if board is None else solving.Board.parse(board)
    if pattern and height is not None:
        raise KinevoxError("The board gives the scale. Leave --height out, or else --board.")
    output = output or options.default_output(recording, ".toml")
    _check_name(output, intrinsics)
    opened = open_recording(
        recording,
        cameras=options.camera_names(cameras),
        fps=fps,
        prefer_images=detector is not None or pattern is not None,
        skeleton=skeleton,
        take=take,
        uncalibrated=True,
        image_size=size,
        lenses=intrinsics,
    )
    if not (intrinsics or size or opened.has_images):
        raise KinevoxError(
            f"{recording} holds only keypoints, which do not say how large the images were. "
            "Give --image-size, such as 1920x1080, or --intrinsics."
        )
    require_replaceable(output, overwrite)
    console.print(f"{recording}: cameras {', '.join(opened.rig.names)}.")
    with progress_bar(None, "Frames") as update:

        def progress(done: int, total: int) -> None:
            update(done, "Frames" if done < total else "Solving", total)

        if pattern:
            found = solving.calibrate_from_board(opened, pattern, frames=span, progress=progress)
        else:
            found = solving.calibrate(
                opened,
                height=height,
                frames=span,
                detector=detector,
                weights=weights,
                device=device,
                progress=progress,
            )
    console.print(found.quality.describe())
    found.save(output, overwrite=overwrite)
    console.print(f"Wrote {output}")


def _size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    sides = re.fullmatch(r"\s*(\d{1,5})\s*[xX*,\N{MULTIPLICATION SIGN}]\s*(\d{1,5})\s*", text)
    if not sides or not all(int(side) in _SIDES_PX for side in sides.groups()):
        raise KinevoxError(f"--image-size {text} is not a size in pixels. Write it as 1920x1080.")
    return int(sides[1]), int(sides[2])


def _check_name(output: Path, intrinsics: Path | None) -> None:
    if output.suffix.lower() != ".toml":
        raise KinevoxError(f"{output} is not a calibration's name. End it in .toml.")
    if intrinsics and intrinsics.exists() and output.exists() and output.samefile(intrinsics):
        raise KinevoxError(
            f"{output} holds the intrinsics that are read. Give the output another name."
        )
