"""`kinevox check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from kinevox.cli import options
from kinevox.cli.console import console, progress_bar
from kinevox.core.errors import KinevoxError
from kinevox.core.settings import Settings

_PICTURES = (".png", ".jpg", ".jpeg")


def check(
    recording: Annotated[Path, Argument(help="A recording, as for `kinevox run`.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The floor plan, .png or .jpg.", show_default="NAME-rig.png"),
    ] = None,
    calibration: options.Calibration = None,
    cameras: options.Cameras = None,
    frames: options.Frames = None,
    detector: options.Detector = None,
    skeleton: options.Skeleton = None,
    take: options.Take = None,
    weights: options.Weights = None,
    device: options.Device = "cpu",
    fps: options.Fps = None,
    height: options.Height = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Say what was understood of a recording, and what is wrong with its cameras."""
    from kinevox.calibration.sampling import stretches
    from kinevox.cli.report import report
    from kinevox.cli.summary import introduction
    from kinevox.display.rig import FloorPlan
    from kinevox.formats.recording.opener import Opener
    from kinevox.outputs import check_output
    from kinevox.runner.loop import Job
    from kinevox.runner.passes import capture

    span, settings = options.frame_span(frames), Settings(height=height)
    opener = Opener(
        recording,
        calibration=calibration,
        cameras=options.camera_names(cameras),
        fps=fps,
        prefer_images=detector is not None,
        skeleton=skeleton,
        take=take,
    )
    opened = opener()
    output = output or options.default_output(recording, "-rig.png")
    if output.suffix.lower() not in _PICTURES:
        raise KinevoxError(f"{output} is not a picture's name. End it in .png or .jpg.")
    check_output(output, opened, overwrite)
    print(introduction(recording, opened))
    spans = stretches(opened, span)
    with progress_bar(sum(opened.count(*s) or 0 for s in spans) or None, "Frames") as progress:
        job = Job(settings, spans, detector, weights, progress, device=device)
        captured = capture(opened, job, opener)
    result, survey = captured.result, captured.survey
    plan = FloorPlan(survey.rig, result, survey.unusable)
    print(report(captured, plan))
    plan.save(output)
    console.print(f"Wrote {output}")
    if survey.faults or not result:
        raise Exit(1)
