"""All that a result holds as JSON, frame by frame."""

from pathlib import Path

import numpy as np
import orjson

from kinevox.core.hand import HAND_BONES, HAND_POINT_NAMES
from kinevox.core.result import Result
from kinevox.core.skeleton import BONES, JOINT_NAMES, SEGMENT_NAMES
from kinevox.formats.results.npz import FORMAT_VERSION, metadata_to_json
from kinevox.storage.signature import BLANK, signing

_FRAME_KEYS = ("frame", "time")


def write_json(result: Result, path: Path) -> None:
    """Every frame that was processed is listed, also with nobody in it. NaN becomes null."""
    header = {
        "format_version": FORMAT_VERSION,
        "signature": BLANK,
        "unit": "m",
        "joint_names": JOINT_NAMES,
        "bones": BONES,
        "segment_names": SEGMENT_NAMES,
        "metadata": orjson.Fragment(metadata_to_json(result.metadata, path)),
    }
    if result.hands is not None:
        header |= {"hand_point_names": HAND_POINT_NAMES, "hand_bones": HAND_BONES}
    keys = [key for key in result.columns if key not in _FRAME_KEYS]
    # Plain views, since orjson knows no memory maps.
    columns = {key: np.asarray(getattr(result, key)) for key in keys}
    numbers = result.processed_frames
    starts, stops = (np.searchsorted(result.frame, numbers, side) for side in ("left", "right"))
    with signing(path) as temporary, temporary.open("wb") as file:
        # A frame at a time, and each on its own line.
        file.write(_dumps(header)[:-1] + b',"frames":[')
        for index, (number, start, stop) in enumerate(zip(numbers, starts, stops, strict=True)):
            frame = {
                "frame": number,
                "time": result.time[start] if stop > start else number / result.metadata.fps,
                "people": [
                    {key: column[row] for key, column in columns.items()}
                    for row in range(start, stop)
                ],
            }
            file.write((b",\n" if index else b"\n") + _dumps(frame))
        file.write(b"\n]}\n")


def _dumps(value: object) -> bytes:
    return orjson.dumps(value, np.ndarray.tolist, orjson.OPT_SERIALIZE_NUMPY)
