"""`kinevox check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from kinevox.cli import options
from kinevox.cli.console import console, progress_bar
from kinevox.cli.startup import importing
from kinevox.core.errors import KinevoxError

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")


def check(
    recording: Annotated[Path, Argument(help="A recording, as for `kinevox run`.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The floor plan, .png or .jpg.", show_default="NAME-rig.png"),
    ] = None,
    calibration: options.CalibrationOption = None,
    cameras: options.CamerasOption = None,
    frames: options.FramesOption = None,
    detector: options.DetectorOption = None,
    skeleton: options.SkeletonOption = None,
    take: options.TakeOption = None,
    weights: options.WeightsOption = None,
    device: options.DeviceOption = "cpu",
    fps: options.FpsOption = None,
    rotate: options.RotateOption = 0,
    height: options.HeightOption = None,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Say what was understood of a recording, and what is wrong with its cameras."""
    with importing():
        from kinevox.calibration.sampling import stretches
        from kinevox.cli.report import report
        from kinevox.cli.summary import introduction
        from kinevox.display.rig import FloorPlan
        from kinevox.outputs import check_output
        from kinevox.runner.context import RunContext
        from kinevox.runner.options import Take
        from kinevox.runner.passes import capture

    asked = Take.of(
        recording,
        calibration=calibration,
        cameras=options.camera_names(cameras),
        fps=fps,
        skeleton=skeleton,
        take=take,
        rotate=rotate,
        frames=options.frame_span(frames),
        detector=detector,
        weights=weights,
        device=device,
        height=height,
    )
    opened = asked.opener()
    output = output or options.default_output(recording, "-rig.png")
    if output.suffix.lower() not in _IMAGE_SUFFIXES:
        raise KinevoxError(f"{output} is not an image's name. End it in .png or .jpg.")
    check_output(output, opened, overwrite)
    print(introduction(recording, opened))
    spans = stretches(opened, asked.frames)
    with progress_bar(sum(opened.count(*s) or 0 for s in spans) or None, "Frames") as progress:
        captured = capture(
            opened, RunContext(asked, progress=progress, excerpts=spans), asked.opener
        )
    result = None if captured.stored is None else captured.stored.load()
    plan = FloorPlan(captured.check.rig, result, captured.check.unusable)
    print(report(captured, result, plan))
    plan.save(output)
    console.print(f"Wrote {output}")
    if captured.check.faults or not result:
        raise Exit(1)
