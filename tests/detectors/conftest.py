import numpy as np
import pytest

from kinevox.core.camera import Camera


@pytest.fixture(scope="session")
def level_camera():
    """Makes a camera 4 m from the origin and 1 m up that faces it, rolled by `roll` degrees."""

    def make(size, bearing=0.0, roll=0.0):
        c, s = np.cos(np.radians(bearing)), np.sin(np.radians(bearing))
        level = np.array([[c, s, 0], [0, 0, -1], [-s, c, 0]])
        c, s = np.cos(np.radians(roll)), np.sin(np.radians(roll))
        rotation = np.array([[c, -s, 0], [s, c, 0], [0, 0, 1]]) @ level
        centre = [0, 0, 1] - 4 * level[2]
        matrix = np.array([[min(size), 0, size[0] / 2], [0, min(size), size[1] / 2], [0, 0, 1]])
        return Camera(f"at_{bearing}", size, matrix, rotation, -rotation @ centre)

    return make
