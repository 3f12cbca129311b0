"""2D keypoints from other detectors. A new format is a module here and a line in `FORMATS`."""

from kinevox.formats.keypoints import coco, deeplabcut, mmpose, openpose

# Where a camera has several, the earlier format wins.
FORMATS = (
    openpose.FORMAT,
    openpose.EASYMOCAP,
    mmpose.FOLDER,
    mmpose.FORMAT,
    coco.FORMAT,
    deeplabcut.FORMAT,
)
