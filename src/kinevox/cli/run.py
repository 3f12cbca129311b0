"""`kinevox run`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kinevox.cli import options
from kinevox.cli.console import console, progress_bar
from kinevox.cli.startup import compiling_while_downloading, importing, preload_detector
from kinevox.core.settings import DEFAULT_SMOOTH_HZ

_MANY = "Many takes"


def run(
    recordings: Annotated[
        list[Path],
        Argument(
            metavar="INPUT...",
            help="One take or many. Each is a folder with every camera's footage or keypoints, "
            "a video, a photo, or saved .sightings.",
        ),
    ],
    output: Annotated[
        list[str] | None,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A result, an export, a preview or .sightings, by its extension. Repeat for "
            "several. A folder, a bare extension or {name} names files after their take.",
            show_default="NAME.npz",
        ),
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
    people: options.PeopleOption = None,
    smooth: options.SmoothOption = DEFAULT_SMOOTH_HZ,
    hands: options.HandsOption = False,
    raw: Annotated[
        bool,
        Option("--raw", help="The networks' own output: no refinement, no help from other frames."),
    ] = False,
    redo: Annotated[bool, Option("--redo", help="Run finished takes again.")] = False,
    overwrite: options.OverwriteOption = False,
    subject: Annotated[
        Path | None,
        Option(
            metavar="TRIAL",
            help="Measure the subject once, in this take or earlier result, and give track 0 of "
            "every take that body.",
            rich_help_panel=_MANY,
        ),
    ] = None,
    table: Annotated[
        Path | None,
        Option(
            metavar="FILE.csv",
            help="One table with a row of gait and repetition measures for each take.",
            rich_help_panel=_MANY,
        ),
    ] = None,
    jobs: Annotated[
        int | None,
        Option(
            min=1,
            help="How many takes run at once.",
            show_default="1, or with --ray one for each core",
            rich_help_panel=_MANY,
        ),
    ] = None,
    ray: Annotated[
        str | None,
        Option(
            metavar="ADDRESS",
            help="Spread the takes over the Ray cluster at HOST:PORT, or auto.",
            rich_help_panel=_MANY,
        ),
    ] = None,
) -> None:
    """Find every person's 3D skeleton in recordings, videos or photos."""
    with importing():
        if len(recordings) == 1 and detector is None and ray is None:
            preload_detector(recordings[0])
        from kinevox import api
        from kinevox.cli.many import run_batch
        from kinevox.cli.summary import introduction, summary

    template = api.Take.of(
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
        people=people,
        smooth=smooth,
        raw=raw,
        height=height,
        hands=hands,
        redo=redo,
        overwrite=overwrite,
    )
    trials = api.Trials.planned(recordings, output or (), template, subject, table)
    if len(takes := trials.takes) > 1 or ray is not None or table:
        run_batch(trials, jobs, ray)
        return
    with compiling_while_downloading(), progress_bar(None, "Frames") as progress:
        outcome = api.run_take(
            takes[0],
            opened=lambda opened: console.print(introduction(takes[0].opener.path, opened)),
            progress=progress,
        )
    console.print(summary(outcome))
