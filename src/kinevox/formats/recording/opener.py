"""Where a recording is and how to read it, as one plain value."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kinevox.formats.recording import Recording, open_recording


@dataclass(frozen=True)
class Opener:
    """The arguments of `open_recording`. Calling it opens the recording, with any changes."""

    path: Path
    calibration: Path | None = None
    cameras: Sequence[str] | None = None
    fps: float | None = None
    prefer_images: bool = False
    skeleton: str | None = None
    take: str | None = None
    uncalibrated: bool = False
    rotate: int = 0

    def __call__(self, **changes: Any) -> Recording:
        return open_recording(**vars(self) | changes)
