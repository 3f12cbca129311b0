"""What `kinevox check` prints."""

from pathlib import Path

import numpy as np

from kinevox.calibration.association import OUTLIER_M
from kinevox.calibration.diagnostics.health import CameraResidual
from kinevox.calibration.world.levelling import field_of_view_degrees
from kinevox.cli.summary import error_words, head_count
from kinevox.display.rig import FloorPlan
from kinevox.runner.passes import Capture

_HEADINGS = ("Camera", "Source", "Picture", "Lens", "Height", "Reprojection", "Against the others")


def report(captured: Capture, plan: FloorPlan) -> str:
    recording, survey, result = captured.recording, captured.survey, captured.result
    count, cameras = recording.count(), min(len(recording.rig), 2)
    lines = [
        f"{'Pictures' if recording.joints is None else 'Keypoints'}: "
        f"{'an unstated number of' if count is None else count} "
        f"frame{'s' * (count != 1)} at {recording.fps:g} fps.",
        survey.world.conclusion if survey.world else "The world could not be checked.",
        f"{'Two or more cameras cover' if cameras > 1 else 'The camera covers'} "
        f"{plan.area(cameras):.0f} square metres of the floor plan.",
        *([f"Found {head_count(result)}"] if result else []),
        "",
        *_aligned([_HEADINGS, *_rows(captured)]),
        "",
        *(fault.message for fault in survey.faults),
    ]
    if result is not None and not result:
        lines.append(result.metadata.notes[-1])
    elif not survey.faults:
        unchecked = [name for name in recording.rig.names if name not in survey.misses]
        lines.append("Nothing was found wrong.")
        if unchecked and cameras > 1:
            lines.append(f"No other camera saw enough of the people in {', '.join(unchecked)}.")
    return "\n".join(lines)


def _rows(captured: Capture) -> list[tuple[str, ...]]:
    survey, result = captured.survey, captured.result
    errors = result.metadata.camera_error_px if result is not None else {}
    return [
        (
            camera.name,
            Path(captured.recording.sources[camera.name]).name,
            "{}x{}".format(*camera.size),
            f"{field_of_view_degrees(camera):.0f} degrees",
            f"{camera.centre[2]:.2f} m",
            "left out"
            if camera.name in survey.unusable and errors.get(camera.name) is None
            else error_words(errors.get(camera.name)),
            _miss_words(survey.misses.get(camera.name)),
        )
        for camera in survey.rig.upright().cameras
    ]


def _miss_words(miss: CameraResidual | None) -> str:
    if miss is None:
        return "-"
    return f"{'over ' * (miss.metres >= OUTLIER_M)}{miss.pixels:.1f} px, {100 * miss.metres:.1f} cm"


def _aligned(rows: list[tuple[str, ...]]) -> list[str]:
    widths = np.max([[len(cell) for cell in row] for row in rows], axis=0).tolist()
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
