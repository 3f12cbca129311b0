"""Opens a camera's footage again, on the clock that an earlier run read it by."""

from pathlib import Path

from kinevox.core.result import Metadata
from kinevox.formats.video import FORMATS, LONE_FORMATS
from kinevox.formats.video.rotation import rotated
from kinevox.formats.video.source import ImageSource
from kinevox.formats.video.timestamps import with_logged_times


def reopen(path: Path, metadata: Metadata, camera: str) -> ImageSource | None:
    """None if `path` holds no video or images."""
    for known in (*FORMATS, *LONE_FORMATS):
        if path.exists() and known.recognises(path):
            source = rotated(
                with_logged_times(known.open(path)), metadata.settings.get("rotate", 0)
            )
            rate = metadata.settings.get("video_fps", {}).get(camera)  # `--fps` may have set it
            return source.sped_up(rate / source.fps) if rate and source.fps else source
    return None
