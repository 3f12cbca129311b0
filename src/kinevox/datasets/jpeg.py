"""Frames kept as JPEG, which is a tenth of their size and quick to decode in any order."""

from collections.abc import Mapping

import numpy as np

from kinevox.core.arrays import Image

_QUALITY = 92  # loses less than the video's own compression has


def encode(image: Image) -> bytes:
    import cv2

    blue_first = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", blue_first, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()


def decode(jpegs: Mapping[int, bytes], frame: int) -> Image:
    """One of the frames that are held in memory."""
    import cv2

    image = cv2.imdecode(np.frombuffer(jpegs[frame], np.uint8), cv2.IMREAD_COLOR)
    return np.ascontiguousarray(np.asarray(image)[..., ::-1])
