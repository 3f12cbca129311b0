"""The weights of BlazePose's encoder, on which the compact image networks are built.

They are Google's and stay frozen, so an exported network leaves them out, and takes them as inputs.
"""

from functools import cache

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.inference.folders import supplied_folder

# Where the models' folder holds this, neither OpenVINO nor a download is needed.
SAVED_NAME = "blazepose_trunk.npz"


@cache
def trunk_weights() -> list[Floats]:
    """The kernel and then the bias of each convolution, from the image to the points in metres."""
    if (folder := supplied_folder()) and (saved := folder / SAVED_NAME).is_file():
        return list(np.load(saved).values())
    from kinevox.detectors.blazepose import ASSETS
    from kinevox.inference.downloads import fetch
    from kinevox.inference.runtime import convolutions

    return convolutions(fetch(ASSETS)[1], "Identity_4")
