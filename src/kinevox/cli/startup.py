"""What shortens a command's start: quick imports, and independent work that runs side by side."""

import gc
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from threading import Thread

from kinevox.core.errors import KinevoxError

# So many names tell videos from keypoint files, of which a take may have a million.
_SAMPLED_NAMES = 200


@contextmanager
def importing() -> Iterator[None]:
    """For large imports. What they make is never garbage, so the collector is kept off it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def compiling_while_downloading() -> AbstractContextManager[None]:
    """A first run has both to do."""
    with importing():
        from kinevox.inference.downloads import while_downloading
        from kinevox.runner.context import RunContext
        from kinevox.runner.options import Take
        from kinevox.runner.warm_up import warm_up

    return while_downloading(lambda: warm_up(RunContext(Take.of())))


def preload_detector(recording: Path) -> None:
    """If the recording seems to hold videos, have an idle core load the default detector.

    It is only a head start: it downloads nothing, and leaves every error for the run to find.
    The thread imports nothing, as two threads that import one package can see half of it.
    """
    from kinevox.core.threads import CORES

    if CORES == 1 or not _shows_videos(recording):
        return
    import cv2
    import numpy as np

    from kinevox.detectors.blazepose import ASSETS, BlazePose
    from kinevox.inference.downloads import fetch, missing
    from kinevox.inference.folders import cache_folder
    from kinevox.inference.runtime import openvino

    openvino(), cache_folder()  # for what they import

    def load() -> None:
        with suppress(KinevoxError, OSError):
            if not missing(ASSETS):
                BlazePose(*fetch(ASSETS)).preload()
        # For people's appearance. OpenCV builds its Lab tables on first use, in 0.1 s.
        cv2.cvtColor(np.zeros((1, 1, 3), np.float32), cv2.COLOR_RGB2Lab)

    Thread(target=load).start()


def _shows_videos(recording: Path) -> bool:
    from kinevox.formats.video.videos import SUFFIXES

    below = (Path(name) for _, _, names in os.walk(recording) for name in names)
    sample = islice(chain([recording], below), _SAMPLED_NAMES)
    return any(path.suffix.lower() in SUFFIXES for path in sample)
