"""A day's takes, for the tests of many at once."""

import numpy as np
from mishaps import uneven_ring
from studio import film, walk, write_recording

RIG = uneven_ring(3)
FRAMES = 6


def walker(number):
    """Someone of their own for each take, so that results cannot be mixed up unseen."""
    return walk(FRAMES, start=(0.1 * number - 1, 0), heading=0.3 * number)


def write_takes(folder, names):
    """Take folders that share one calibration, which lies beside them."""
    takes = [folder / name for name in names]
    for number, take in enumerate(takes):
        take.mkdir(parents=True)
        write_recording(take, RIG, film(RIG, [walker(number)], seed=number))
        (take / "calibration.json").replace(folder / "calibration.json")
    return takes


def assert_same_results(first, second):
    with np.load(first) as one, np.load(second) as other:
        assert one.files == other.files
        for key in one.files:
            np.testing.assert_array_equal(one[key], other[key], err_msg=f"{first}: {key}")
