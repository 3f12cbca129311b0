"""Saves BlazePose's encoder, to train on a machine that has no network or no OpenVINO.

    python tools/save_trunk.py FOLDER

On that machine, set KINEVOX_MODELS to the folder.
"""

import sys
from pathlib import Path

import numpy as np

from kinevox.detectors.blazepose_trunk import SAVED_NAME, trunk_weights

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / SAVED_NAME, *trunk_weights())
