"""The clip that `kinevox demo` runs on: Pose2Sim's multi-person demo (BSD-3-Clause)."""

from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.inference.download_sources import Wheel
from kinevox.inference.downloads import Asset, fetch

_WHEEL = Wheel(
    "pose2sim-0.10.49-py3-none-any.whl",
    "403e0dc4065898ba6a595e72a8970950310979253d60e24c2e00b16b36bf21e1",
)
_DEMO = "Pose2Sim/Demo_MultiPerson"
_CALIBRATION = Asset(
    "lab/Calib.qca.txt",
    "fd90e4bbae3278ef1dc0cdd42a34ee06bf88286f628a02c00a29407aa39e34c5",
    _WHEEL,
    f"{_DEMO}/calibration/Calib.qca.txt",
)
_VIDEOS = [
    Asset(f"lab/videos/{name}", sha256, _WHEEL, f"{_DEMO}/videos/{name}")
    for name, sha256 in {
        "cam01.mp4": "543cee6a4c2c2b52dc9eac9137ee63d14f1f84e706a9a7264769edcb11e5ea53",
        "cam02.mp4": "8895092a7cf26359205a427b7ac2f4a935c2e0bd36d9b7a5140cb33faa468a6b",
        "cam03.mp4": "d3daf48cdf9f5603868ddb99166ddaf9b12279e7ce968922926560d5fd3f0c99",
        "cam04.mp4": "1490149dc40e7301fa5ceae23862b044ba5c398a8b2a40df21ed894702728c09",
    }.items()
]
ASSETS = (_CALIBRATION, *_VIDEOS)


def sample_recording() -> Path:
    """A recording folder with four videos and their calibration, downloaded on first use."""
    calibration, *videos = fetch(ASSETS)
    if strays := [video for video in videos if calibration.parent not in video.parents]:
        raise KinevoxError(
            f"The sample is in two places: {calibration} and {strays[0]}. "
            "Supply all five of its files by hand, or none."
        )
    return calibration.parent
