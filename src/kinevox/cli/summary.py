"""The lines that close a run."""

import numpy as np

from kinevox.core.result import Result


def summary(result: Result, seconds: float) -> str:
    frames, people = len(result.processed_frames), len(np.unique(result.track))
    lines = [
        f"{people} {'person' if people == 1 else 'people'} in {frames} "
        f"frame{'' if frames == 1 else 's'}, {len(result) / frames:.1f} a frame. "
        f"That took {seconds:.1f} s, or {frames / seconds:.1f} frames a second."
    ]
    if not people:
        lines.append(
            "Nobody was found. If there are people, the cameras do not agree on where they are: "
            "check that the calibration is this recording's, and that each file has its "
            "camera's name."
        )
        return "\n".join(lines)
    lines.append("Median reprojection error:")
    errors = result.metadata.camera_error_px
    width = max(map(len, errors))
    for name, error in errors.items():
        lines.append(
            f"  {name:<{width}}  {'matched nobody' if error is None else f'{error:.1f} px'}"
        )
    return "\n".join(lines)
