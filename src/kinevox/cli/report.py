"""What `kinevox check` prints."""

from pathlib import Path

from kinevox.calibration.consistency import OUTLIER_M
from kinevox.calibration.diagnostics.health import CameraResidual
from kinevox.calibration.world.levelling import field_of_view_degrees
from kinevox.cli.console import aligned
from kinevox.cli.summary import error_words, head_count
from kinevox.core.result import Result
from kinevox.display.rig import FloorPlan
from kinevox.runner.camera_notes import blind_spots
from kinevox.runner.passes import Capture

_HEADINGS = ("Camera", "Source", "Image", "FOV", "Height", "Reprojection", "Against the others")


def report(captured: Capture, result: Result | None, plan: FloorPlan) -> str:
    recording, check = captured.recording, captured.check
    count, cameras = recording.count(), min(len(recording.rig), 2)
    lines = [
        f"{'Images' if recording.joints is None else 'Keypoints'}: "
        f"{'an unstated number of' if count is None else count} "
        f"frame{'s' * (count != 1)} at {recording.fps:g} fps.",
        check.world.conclusion if check.world else "The world could not be checked.",
        f"{'Two or more cameras cover' if cameras > 1 else 'The camera covers'} "
        f"{plan.area(cameras):.0f} square metres of the floor plan.",
        *([f"Found {head_count(result)}"] if result else []),
        "",
        *aligned([_HEADINGS, *_rows(captured, result)]),
        "",
        *(fault.message for fault in check.faults),
        *check.remarks,
    ]
    if result is not None and not result:
        lines.append(result.metadata.notes[-1])
    elif not check.faults:
        unchecked = [name for name in recording.rig.names if name not in check.residuals]
        lines.append("Nothing was found wrong.")
        if unchecked and cameras > 1:
            lines.append(f"No other camera saw enough of the people in {', '.join(unchecked)}.")
    return "\n".join([*lines, *blind_spots(check)])


def _rows(captured: Capture, result: Result | None) -> list[tuple[str, ...]]:
    check = captured.check
    errors = result.metadata.camera_error_px if result is not None else {}
    return [
        (
            camera.name,
            Path(captured.recording.sources[camera.name]).name,
            "{}x{}".format(*camera.size),
            f"{field_of_view_degrees(camera):.0f} degrees",
            f"{camera.centre[2]:.2f} m",
            "left out"
            if camera.name in check.unusable and errors.get(camera.name) is None
            else error_words(errors.get(camera.name)),
            _residual_words(check.residuals.get(camera.name)),
        )
        for camera in check.rig.upright().cameras
    ]


def _residual_words(residual: CameraResidual | None) -> str:
    if residual is None:
        return "-"
    over = "over " * (residual.metres >= OUTLIER_M)
    return f"{over}{residual.pixels:.1f} px, {100 * residual.metres:.1f} cm"
